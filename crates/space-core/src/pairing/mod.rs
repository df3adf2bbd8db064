//! Makes two Views behave as one memory, which is what a `DualView` needs.
//!
//! A [`Link`] joins the two Views, called its *sides*, and flags the side that has changes. To
//! *sync* a side is to copy the other side's changes into it. The records of both sides list the
//! link, so every operation finds it, through whichever handle or graph the operation comes. The
//! operation takes a [`Turn`] on the links that it touches. In that turn it syncs the sides that it
//! uses, takes its hold, and flags the sides that it writes.
//!
//! [`marks`] has the modification flags, and [`tie`] decides how long a link lasts. [`group`] and
//! [`region`] handle links that share memory with each other. The interface for `DualView` is
//! [`Pairing`](crate::dual::Pairing).
//!
//! # Locks
//!
//! A thread takes the turns of all its links at once, in the order of their addresses, and before
//! it takes any hold. A thread that has a hold for an operation never waits for a turn, and neither
//! does a kernel or a tool's hook. No other lock is taken while a link's flags or a record's list
//! of links is locked.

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
