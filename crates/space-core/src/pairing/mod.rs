//! Two Views that behave as one memory, which is what a `DualView` is built on.
//!
//! A [`Link`] joins the two, and marks the side that has changes. It is listed in the record of each
//! side, so every operation finds it, whichever handle or graph the operation has come through. The
//! operation takes a [`Turn`] on the links that it touches. In that turn it brings the sides that it
//! uses up to date, takes its hold, and marks the sides that it writes.
//!
//! # Locks
//!
//! A thread takes the turns of all its links at once, in the order of their addresses, and before it
//! holds any memory. A thread that holds memory for an operation never asks for a turn, and neither
//! does a kernel or a tool's hook. No other lock is taken while a link's marks or a record's list of
//! links is locked.

mod group;
mod link;
mod marks;
mod region;
mod tie;
mod turn;

pub(crate) use self::group::Group;
pub(crate) use self::link::Link;
pub(crate) use self::marks::Purpose;
pub use self::marks::Side;
pub(crate) use self::tie::{Role, Tie};
pub(crate) use self::turn::{Notices, Turn, has_turn};
