//! Implements the `Runtime` and `Device` traits of `space-core` for any [`Driver`].

use std::marker::PhantomData;
use std::ptr::NonNull;

use parking_lot::Mutex;
use space_core::backend::{Block, Device, Queue, Runtime};

use crate::cache::KernelCache;
use crate::fusion::{FusedKernels, Group};
use crate::pool::Pool;
use crate::profile::DeviceProfile;
use crate::queue::DriverQueue;
use crate::staging::Staging;
use crate::store::Store;
use crate::tuner::Tuner;
use crate::version::Compiled;
use crate::{DeviceInfo, Driver, MemoryKind, RuntimeError};

/// The [`Runtime`] that lists and opens the devices of the driver `D`.
#[derive(Debug)]
pub struct DriverRuntime<D>(PhantomData<D>);

impl<D> DriverRuntime<D> {
    /// The only value of this type.
    pub const NEW: Self = Self(PhantomData);
}

// SAFETY: a `Runtime` must open only devices that keep the contract of `Device`. `open` returns
// only `DriverDevice`s, whose implementation below does so.
unsafe impl<D: Driver> Runtime for DriverRuntime<D> {
    fn devices(&self) -> Result<Vec<DeviceInfo>, RuntimeError> {
        let mut devices = D::devices()?;
        devices.iter_mut().for_each(|device| device.lanes = D::LANES);
        Ok(devices)
    }

    fn open(&self, index: usize) -> Result<Box<dyn Device>, RuntimeError> {
        let info = D::devices()?.into_iter().nth(index);
        let info =
            info.ok_or_else(|| RuntimeError::new(format_args!("there is no device {index}")))?;
        let tuner = Tuner::new()?;
        let driver = D::open(index)?;
        if driver.dialect().lanes() != D::LANES {
            return Err(RuntimeError::new("the driver's `LANES` differs from its dialect's lanes"));
        }
        let kernels = KernelCache::new(Store::open(&driver, &info)?, tuner, info.concurrency);
        Ok(Box::new(DriverDevice {
            driver,
            kernels,
            fused: FusedKernels::default(),
            pool: Pool::new(info.memory),
            profile: DeviceProfile::new(),
            capturing: Mutex::default(),
            staging: Staging::new(),
        }))
    }
}

/// An open device: its driver, and the state that all its queues share.
pub(crate) struct DriverDevice<D: Driver> {
    pub(crate) driver: D,
    pub(crate) kernels: KernelCache<D>,
    pub(crate) fused: FusedKernels<D>,
    pub(crate) pool: Pool,
    pub(crate) profile: DeviceProfile<D>,
    /// The streams that graphs are captured on.
    pub(crate) capturing: Mutex<Vec<D::Stream>>,
    pub(crate) staging: Staging<D>,
}

impl<D: Driver> DriverDevice<D> {
    /// Allocates memory that is never freed.
    pub(crate) fn permanent(
        &self,
        kind: MemoryKind,
        bytes: usize,
    ) -> Result<NonNull<u8>, RuntimeError> {
        self.pool.fresh(&self.driver, kind, bytes).map(|block| block.pointer)
    }

    /// Returns the fused kernel of a group of graph steps, and builds it on first use.
    pub(crate) fn fused_kernel(
        &self,
        group: &Group<'_, D>,
    ) -> Result<&'static Compiled<D>, RuntimeError> {
        self.fused.get(&self.driver, &self.kernels, group)
    }
}

// SAFETY: every block comes from `Driver::allocate`, which guarantees its size, its alignment and
// its kind. The pool hands a block to one owner at a time, together with the work still pending on
// it.
unsafe impl<D: Driver> Device for DriverDevice<D> {
    fn new_queue(&'static self) -> Result<Box<dyn Queue>, RuntimeError> {
        Ok(Box::new(DriverQueue::new(self)?))
    }

    fn allocate(
        &self,
        kind: MemoryKind,
        bytes: usize,
        pooled: bool,
    ) -> Result<Block, RuntimeError> {
        if pooled {
            self.pool.take(&self.driver, kind, bytes)
        } else {
            self.pool.fresh(&self.driver, kind, bytes)
        }
    }

    fn mechanism(&self, kind: MemoryKind) -> &'static str {
        D::mechanism(kind)
    }

    unsafe fn release(&self, kind: MemoryKind, block: Block) {
        self.pool.put(kind, block);
    }

    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError> {
        // SAFETY: the caller guarantees that the block came from `allocate` for `kind`, and
        // therefore from `Driver::allocate`, and that all work on it has finished.
        unsafe { self.driver.free(kind, pointer) }
    }

    fn trim(&self) -> Result<(), RuntimeError> {
        self.pool.empty(&self.driver)
    }
}
