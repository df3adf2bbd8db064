//! Lets a multigrid hierarchy that aliases the values of an assembled matrix detect that they have
//! changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Counts the modifications of one matrix.
#[derive(Default)]
pub(super) struct Counter(Arc<AtomicU64>);

impl Counter {
    pub(super) fn advance(&mut self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn version(&self) -> Version {
        Version { counter: Arc::clone(&self.0), seen: self.0.load(Ordering::Relaxed) }
    }
}

/// A snapshot of a matrix's modification count. The default value is for a matrix that never
/// changes.
#[derive(Default)]
pub(crate) struct Version {
    counter: Arc<AtomicU64>,
    seen: u64,
}

impl Version {
    pub(crate) fn is_current(&self) -> bool {
        self.counter.load(Ordering::Relaxed) == self.seen
    }
}
