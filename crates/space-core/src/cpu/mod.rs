//! The host's thread pool and its memory.

mod mailbox;
mod memory;
mod unwinding;
mod workers;

pub(crate) use self::memory::{MECHANISM, allocate, copy, deallocate, zero};
pub(crate) use self::unwinding::{Unwound, catch, note_position, watch_panics};
pub(crate) use self::workers::Workers;
