//! The slot through which a caller hands a job to one helper thread of the pool. `tests/models`
//! checks it with loom.

use std::ptr;

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicPtr, AtomicU8};

const EMPTY: u8 = 0;
const POSTED: u8 = 1;
const TAKEN: u8 = 2;

/// A slot for one job. The alignment gives each mailbox its own cache lines, so that spinning
/// helpers cause no false sharing.
#[repr(align(128))]
pub(super) struct Mailbox {
    state: AtomicU8,
    job: AtomicPtr<()>,
}

impl Mailbox {
    pub(super) fn new() -> Self {
        Self { state: AtomicU8::new(EMPTY), job: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Offers a job to the helper. The mailbox must be empty, and must have one caller at a time.
    pub(super) fn post(&self, job: *const ()) {
        self.job.store(job.cast_mut(), Relaxed);
        self.state.store(POSTED, Release);
    }

    /// Takes the job back unless the helper has started it, and returns whether it did so.
    pub(super) fn withdraw(&self) -> bool {
        self.take(EMPTY)
    }

    /// Returns whether the last job has finished or was withdrawn. If so, all the helper's writes
    /// are visible to the caller.
    pub(super) fn is_empty(&self) -> bool {
        self.state.load(Acquire) == EMPTY
    }

    /// Runs the job on offer, and returns whether there was one.
    pub(super) fn serve(&self, run: impl FnOnce(*const ())) -> bool {
        let is_taken = self.take(TAKEN);
        if is_taken {
            run(self.job.load(Relaxed));
            self.state.store(EMPTY, Release);
        }
        is_taken
    }

    fn take(&self, next: u8) -> bool {
        self.state.load(Relaxed) == POSTED
            && self.state.compare_exchange(POSTED, next, Acquire, Relaxed).is_ok()
    }
}
