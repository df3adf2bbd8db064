//! How a caller hands one helper its share. `tests/models` explores every interleaving of it.

use std::ptr;

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicPtr, AtomicU8};

const EMPTY: u8 = 0;
const POSTED: u8 = 1;
const TAKEN: u8 = 2;

/// It fills its cache lines, so that helpers spin apart.
#[repr(align(128))]
pub(super) struct Mailbox {
    state: AtomicU8,
    job: AtomicPtr<()>,
}

impl Mailbox {
    pub(super) fn new() -> Self {
        Self { state: AtomicU8::new(EMPTY), job: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Offers a job. The mailbox is empty, and has one caller at a time.
    pub(super) fn post(&self, job: *const ()) {
        self.job.store(job.cast_mut(), Relaxed);
        self.state.store(POSTED, Release);
    }

    /// Takes the offer back, unless the helper has taken it up.
    pub(super) fn withdraw(&self) -> bool {
        self.take(EMPTY)
    }

    /// Whether the helper is done with the last job, all of whose writes the caller then sees.
    pub(super) fn is_empty(&self) -> bool {
        self.state.load(Acquire) == EMPTY
    }

    /// Runs the job on offer, and says whether there was one.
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
