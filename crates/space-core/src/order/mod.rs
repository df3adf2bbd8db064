//! Program order for the operations on overlapping parts of an allocation.
//!
//! Each record has a [`Ledger`] of who holds which bytes now, and which queued work may still use
//! them. An operation takes a [`Hold`] on all that it uses, puts itself after the conflicting work,
//! runs or is queued, and writes itself in before it lets go. So checking, queueing and recording
//! are one step to every other thread.

mod hold;
mod overtaking;

pub(crate) use self::hold::Hold;
pub(crate) use self::overtaking::{Outstanding, current_recording, refuse_overtaking};
