//! The host's thread pool and its memory.
//!
//! - [`workers`] is the pool, which hands jobs to its threads through a [`mailbox`].
//! - [`memory`] allocates, copies and zeroes host memory.
//! - [`unwinding`] catches the panics of kernels, and finds their source lines and work items.

mod mailbox;
mod memory;
mod unwinding;
mod workers;

pub(crate) use self::memory::{MECHANISM, allocate, copy, deallocate, zero};
pub(crate) use self::unwinding::{Unwound, catch, note_position, watch_panics};
pub(crate) use self::workers::Workers;
