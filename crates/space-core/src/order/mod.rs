//! Program order for the operations on overlapping parts of an allocation.
//!
//! Each record has a [`Ledger`] of who holds which bytes now, and which queued work may still use
//! them. An operation takes a [`Hold`] on all that it uses, puts itself after the conflicting work,
//! runs or is queued, and writes itself in before it lets go. So checking, queueing and recording
//! are one step to every other thread.

mod footprint;
mod hold;
mod lease;
mod ledger;
mod loan;
#[cfg(test)]
mod tests;
mod use_map;

// Under loom, `Mutex` and `Condvar` are loom's types.
use parking_lot::{Condvar, Mutex};

pub(crate) use footprint::Footprint;
pub(crate) use hold::{Claim, Hold};
pub use lease::Lease;
pub use ledger::Pending;
pub(crate) use ledger::{Holder, Ledger};
pub use loan::Loan;
pub(crate) use use_map::UseMap;
