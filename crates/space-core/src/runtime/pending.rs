//! The unfinished work on a block of memory.

use std::any::Any;
use std::fmt::Debug;

use smallvec::SmallVec;

use crate::error::{Result, RuntimeError};

/// The queued work that may still use some memory. For each queue, it has the number of operations
/// that must finish.
#[derive(Debug, Default)]
pub struct Pending(pub(crate) SmallVec<[(&'static dyn Progress, u64); 2]>);

/// The progress of a queue. [`Timeline`](crate::instance::Timeline), in a higher layer, is the only
/// implementation.
pub(crate) trait Progress: Any + Debug + Sync {
    /// Returns whether the first `count` operations are known to have finished.
    fn has_reached(&self, count: u64) -> bool;

    /// Waits on the host for the first `count` operations. Faults are left for a later wait to
    /// report.
    fn reach(&self, count: u64) -> Result<(), RuntimeError>;
}

impl Pending {
    /// Waits until the work has finished, after which the memory can be freed.
    ///
    /// # Errors
    ///
    /// Fails if one of the queues fails to synchronise, or if the process is exiting.
    pub fn wait(&self) -> Result<(), RuntimeError> {
        self.0.iter().try_for_each(|(queue, count)| queue.reach(*count))
    }

    /// Returns whether the work is known to have finished.
    pub(crate) fn is_over(&self) -> bool {
        self.0.iter().all(|(queue, count)| queue.has_reached(*count))
    }
}
