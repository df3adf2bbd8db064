//! The stream behind a queue. This is the queue's own stream, unless the queue has temporarily
//! adopted a stream of the user's.

use std::ffi::c_void;

use parking_lot::{MappedRecursiveRwLockReadGuard, RecursiveRwLock, RecursiveRwLockReadGuard};
use space_core::Ownership;

use crate::{Driver, RuntimeError};

pub(crate) struct Stream<D: Driver> {
    own: D::Stream,
    /// The adopted stream, with the address of the user's handle.
    adopted: RecursiveRwLock<Option<(D::Stream, usize)>>,
}

/// A borrow of the current stream. While it exists, an adopted stream cannot be given back.
pub(crate) enum Current<'a, S> {
    Own(&'a S),
    Adopted(MappedRecursiveRwLockReadGuard<'a, S>),
}

impl<S> std::ops::Deref for Current<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        match self {
            Self::Own(stream) => stream,
            Self::Adopted(stream) => stream,
        }
    }
}

impl<D: Driver> Stream<D> {
    pub(crate) fn new(driver: &D) -> Result<Self, RuntimeError> {
        Ok(Self { own: driver.new_stream()?, adopted: RecursiveRwLock::new(None) })
    }

    /// Returns the stream that new operations go to. Waiting for it waits for all the queue's
    /// operations so far.
    pub(crate) fn current(&self) -> Current<'_, D::Stream> {
        // A thread may take this lock twice, and may take the locks of two queues in either order.
        // The lock is recursive, so a reader never waits behind a pending writer, which could
        // deadlock.
        let adopted = RecursiveRwLockReadGuard::try_map(self.adopted.read(), |adopted| {
            Some(&adopted.as_ref()?.0)
        });
        adopted.map_or(Current::Own(&self.own), Current::Adopted)
    }

    /// Sends later operations to the user's stream `native`, ordered after the earlier operations.
    ///
    /// # Safety
    ///
    /// `native` must be a stream handle of the driver's device, and must stay valid until
    /// [`disown`](Self::disown).
    pub(crate) unsafe fn adopt(&self, driver: &D, native: *mut c_void) -> Result<(), RuntimeError> {
        // SAFETY: the caller guarantees that `native` is a stream of this device and stays valid
        // until `disown`, which drops the result.
        let stream = unsafe { driver.adopt_stream(native) }?;
        driver.wait_for(&stream, &self.own)?;
        *self.adopted.write() = Some((stream, native.expose_provenance()));
        Ok(())
    }

    /// Sends later operations to the queue's own stream again, ordered after those in the adopted
    /// stream. An `Owned` stream is waited for and destroyed.
    ///
    /// # Safety
    ///
    /// If `ownership` is `Owned`, nothing may use the adopted stream afterwards.
    pub(crate) unsafe fn disown(
        &self,
        driver: &D,
        ownership: Ownership,
    ) -> Result<(), RuntimeError> {
        let mut adopted = self.adopted.write();
        let Some((stream, native)) = adopted.take() else { return Ok(()) };
        let followed = driver.wait_for(&self.own, &stream);
        if ownership == Ownership::Borrowed {
            return followed.or_else(|_| driver.synchronize(&stream));
        }
        driver.synchronize(&stream)?;
        drop(stream);
        // SAFETY: `adopt` passed this handle to `adopt_stream`, the wait above has finished its
        // work, and the caller guarantees that nothing uses an `Owned` stream again.
        unsafe { driver.destroy_native_stream(std::ptr::with_exposed_provenance_mut(native)) }
    }
}
