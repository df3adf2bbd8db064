//! An owning wrapper around a driver's timestamp.

use std::time::Duration;

use crate::{Driver, RuntimeError, Timestamp};

/// A point in a stream at which the device takes the time. Dropping it destroys the timestamp.
pub(crate) struct Moment<D: Driver> {
    driver: &'static D,
    timestamp: Timestamp,
}

impl<D: Driver> Moment<D> {
    /// Queues a timestamp after the operations that are already in `stream`.
    pub(crate) fn new(driver: &'static D, stream: &D::Stream) -> Result<Self, RuntimeError> {
        Ok(Self { driver, timestamp: driver.timestamp(stream)? })
    }

    /// Returns the time since an earlier moment of the same device, or `None` until the device has
    /// reached both.
    pub(crate) fn since(&self, earlier: &Self) -> Result<Option<Duration>, RuntimeError> {
        assert!(std::ptr::eq(self.driver, earlier.driver));
        // SAFETY: the assertion shows that both timestamps come from this driver, and only dropping
        // a `Moment` destroys its timestamp.
        unsafe { self.driver.elapsed(earlier.timestamp, self.timestamp) }
    }
}

impl<D: Driver> Drop for Moment<D> {
    /// An error is ignored, because a device that fails here also fails the next wait, which
    /// reports it.
    fn drop(&mut self) {
        // SAFETY: the timestamp comes from this driver, and this `Moment` is its only owner.
        drop(unsafe { self.driver.destroy_timestamp(self.timestamp) });
    }
}
