//! A driver's timestamp that is destroyed when it is dropped.

use std::time::Duration;

use crate::{Driver, RuntimeError, Timestamp};

/// A point in a stream, whose time the device takes.
pub(crate) struct Moment<D: Driver> {
    driver: &'static D,
    timestamp: Timestamp,
}

impl<D: Driver> Moment<D> {
    /// The point after the operations that are now in `stream`.
    pub(crate) fn new(driver: &'static D, stream: &D::Stream) -> Result<Self, RuntimeError> {
        Ok(Self { driver, timestamp: driver.timestamp(stream)? })
    }

    /// The time since an earlier point of the same device, once the device has passed both.
    pub(crate) fn since(&self, earlier: &Self) -> Result<Option<Duration>, RuntimeError> {
        assert!(std::ptr::eq(self.driver, earlier.driver));
        // SAFETY: the driver gave both, and they are alive.
        unsafe { self.driver.elapsed(earlier.timestamp, self.timestamp) }
    }
}

impl<D: Driver> Drop for Moment<D> {
    /// A device that fails here also fails the next wait, which reports it.
    fn drop(&mut self) {
        // SAFETY: the driver gave it, and nothing else has it.
        drop(unsafe { self.driver.destroy_timestamp(self.timestamp) });
    }
}
