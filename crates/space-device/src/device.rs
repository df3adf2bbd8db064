//! Makes the core's `Runtime` and `Device` of a [`Driver`].

use std::marker::PhantomData;
use std::ptr::NonNull;

use parking_lot::Mutex;
use space_core::backend::{Block, Device, Queue, Runtime};

use crate::cache::KernelCache;
use crate::fusion::FusedKernels;
use crate::pool::Pool;
use crate::profile::DeviceProfile;
use crate::queue::DriverQueue;
use crate::staging::Buffer;
use crate::store::Store;
use crate::tuner::Tuner;
use crate::{DeviceInfo, Driver, MemoryKind, RuntimeError};

/// The [`Runtime`] of a driver.
#[derive(Debug)]
pub struct DriverRuntime<D>(PhantomData<D>);

impl<D> DriverRuntime<D> {
    /// The one value.
    pub const NEW: Self = Self(PhantomData);
}

// SAFETY: its devices are `DriverDevice`s.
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
            staging: Mutex::default(),
        }))
    }
}

pub(crate) struct DriverDevice<D: Driver> {
    pub(crate) driver: D,
    pub(crate) kernels: KernelCache<D>,
    pub(crate) fused: FusedKernels<D>,
    pub(crate) pool: Pool,
    pub(crate) profile: DeviceProfile<D>,
    /// The streams that graphs are captured on.
    pub(crate) capturing: Mutex<Vec<D::Stream>>,
    pub(crate) staging: Mutex<Vec<Buffer<D>>>,
}

impl<D: Driver> DriverDevice<D> {
    /// New memory that is never freed.
    pub(crate) fn permanent(
        &self,
        kind: MemoryKind,
        bytes: usize,
    ) -> Result<NonNull<u8>, RuntimeError> {
        self.pool.fresh(&self.driver, kind, bytes).map(|block| block.pointer)
    }
}

// SAFETY: the pool lends each of the driver's blocks to one owner at a time, with its pending work.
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
        // SAFETY: the caller's promise is passed on.
        unsafe { self.driver.free(kind, pointer) }
    }

    fn trim(&self) -> Result<(), RuntimeError> {
        self.pool.empty(&self.driver)
    }
}
