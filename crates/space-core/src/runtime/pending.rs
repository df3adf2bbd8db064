//! The unfinished work on a block of memory.

use std::any::Any;
use std::fmt::Debug;

use smallvec::SmallVec;

use crate::error::{Result, RuntimeError};

/// The queued work that may still use some memory: for each queue, a number of its operations.
#[derive(Debug, Default)]
pub struct Pending(pub(crate) SmallVec<[(&'static dyn Progress, u64); 2]>);

/// How many operations of a queue have finished. The core counts them for each queue.
pub(crate) trait Progress: Any + Debug + Sync {
    /// Whether the first `count` operations are known to have finished.
    fn has_reached(&self, count: u64) -> bool;

    /// Waits on the host for the first `count` operations. Faults stay for a later wait to report.
    fn reach(&self, count: u64) -> Result<(), RuntimeError>;
}

impl Pending {
    /// Waits until the memory is unused, and can be freed.
    pub fn wait(&self) -> Result<(), RuntimeError> {
        self.0.iter().try_for_each(|(queue, count)| queue.reach(*count))
    }

    /// Whether the memory is known to be unused.
    pub(crate) fn is_over(&self) -> bool {
        self.0.iter().all(|(queue, count)| queue.has_reached(*count))
    }
}
