//! Keeps the operations on overlapping parts of an allocation in program order.
//!
//! Each record has a [`Ledger`](crate::ledger::Ledger), which lists the bytes that are in use now
//! and the queued work that may still use them. An operation takes a [`Hold`], which is a lock on
//! all the bytes that it uses. It then orders itself after the conflicting work, runs or is queued,
//! and enters its work in the ledgers as it releases the hold. To every other thread, these steps
//! are therefore atomic.
//!
//! [`overtaking`] adds the check for operations that run while a graph is being recorded.

mod hold;
mod overtaking;

pub(crate) use self::hold::Hold;
pub(crate) use self::overtaking::{Outstanding, current_recording, refuse_overtaking};
