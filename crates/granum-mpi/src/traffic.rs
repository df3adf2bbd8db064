//! Counters of the communication of one rank.

/// Counts of what one rank has sent through a [`Communicator`](crate::Communicator).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The number of point-to-point messages.
    pub messages: u64,
    /// The total size of the point-to-point messages, in bytes.
    pub bytes: u64,
    /// The number of all-reduces.
    pub reductions: u64,
    /// The number of bytes that this rank contributed to all-reduces.
    pub reduced_bytes: u64,
    /// The number of bytes that were staged through host memory, in either direction, because MPI
    /// could not use device memory.
    pub staged_bytes: u64,
}

impl Traffic {
    /// Returns the traffic since the `earlier` counts were taken.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            messages: self.messages - earlier.messages,
            bytes: self.bytes - earlier.bytes,
            reductions: self.reductions - earlier.reductions,
            reduced_bytes: self.reduced_bytes - earlier.reduced_bytes,
            staged_bytes: self.staged_bytes - earlier.staged_bytes,
        }
    }
}
