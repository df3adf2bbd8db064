//! The `Runtime`, `Device` and `Queue` that `space-core` requires of a backend.
//!
//! A queue finishes each operation before it returns, so there is never anything to order or wait
//! for.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, NonNull};

use parking_lot::Mutex;
use space_core::backend::{Block, Device, KernelFault, Launch, Pending, Queue, Runtime, Words};
use space_core::tools::Place;
use space_core::{Checks, DeviceInfo, MemoryKind, Ownership, RuntimeError};

use crate::cache::Kernels;
use crate::group::{MOST_LANES, MOST_UNITS};
use crate::memory::Memory;
use crate::report::{self, Stop};

pub(crate) struct CheckedRuntime;

// SAFETY: the devices of a runtime must keep the contract of `Device`. `open` returns only a
// `CheckedDevice`, which does.
unsafe impl Runtime for CheckedRuntime {
    fn devices(&self) -> Result<Vec<DeviceInfo>, RuntimeError> {
        let mut info = DeviceInfo::new("checking interpreter", "Granum IR", MOST_UNITS);
        info.lanes = MOST_LANES;
        Ok(vec![info])
    }

    fn open(&self, _: usize) -> Result<Box<dyn Device>, RuntimeError> {
        let checks = Checks::from_environment().map_err(RuntimeError::new)?;
        Ok(Box::new(CheckedDevice {
            checks,
            memory: Memory::default(),
            kernels: Kernels::default(),
        }))
    }
}

pub(crate) struct CheckedDevice {
    /// The checks that apply unless the instance chose others with `with_checks`.
    pub(crate) checks: Checks,
    pub(crate) memory: Memory,
    pub(crate) kernels: Kernels,
}

// SAFETY: a block must be valid, aligned, accessible as its kind says, and not otherwise used. Each
// block is a separate `Buffer` of the requested size, aligned to `Block::ALIGNMENT`, which `memory`
// keeps until it is released. It is host memory, so both the host and the interpreter can access
// it.
unsafe impl Device for CheckedDevice {
    fn new_queue(&'static self) -> Result<Box<dyn Queue>, RuntimeError> {
        Ok(Box::new(CheckedQueue { device: self, faults: Mutex::default() }))
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize, _: bool) -> Result<Block, RuntimeError> {
        let pointer = self.memory.allocate(kind, bytes)?;
        Ok(Block { pointer, capacity: bytes, pending: Pending::default() })
    }

    fn mechanism(&self, _: MemoryKind) -> &'static str {
        "the global allocator"
    }

    unsafe fn release(&self, _: MemoryKind, block: Block) {
        self.memory.free(block.pointer);
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError> {
        self.memory.free(pointer);
        Ok(())
    }

    fn trim(&self) -> Result<(), RuntimeError> {
        Ok(())
    }

    fn lent_for_writing(&self, addresses: Range<usize>) {
        self.memory.mark(addresses);
    }
}

struct CheckedQueue {
    device: &'static CheckedDevice,
    /// The first unreported kernel fault of each launching thread. As on a GPU, a later wait
    /// reports it.
    faults: Mutex<Vec<KernelFault>>,
}

// SAFETY: operations must see earlier writes and access only the memory that they name, and waits
// must order them. Each operation has finished when its method returns, which gives that order
// without any waiting. The interpreter checks every address against its View.
unsafe impl Queue for CheckedQueue {
    unsafe fn copy(
        &self,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError> {
        let CheckedDevice { checks, memory, .. } = self.device;
        if checks.contains(Checks::UNINITIALIZED)
            && let Some(source) = memory.incomplete(from.addr())
            && let Some(missing) = source.first_missing(from.addr()..from.addr() + bytes)
        {
            return Err(RuntimeError::found(report::uninitialized_copy(missing - from.addr())));
        }
        // SAFETY: both ranges must be valid for `bytes` and must not overlap, which the caller of
        // `Queue::copy` guarantees. Every kind of memory is host memory on this backend.
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        memory.mark(to.addr()..to.addr() + bytes);
        Ok(())
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<(), RuntimeError> {
        // SAFETY: the range must be writable for `bytes`. The caller of `Queue::zero` guarantees
        // that it is valid memory of this backend, all of which is host memory.
        unsafe { to.write_bytes(0, bytes) };
        self.device.memory.mark(to.addr()..to.addr() + bytes);
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Option<Words>, RuntimeError> {
        // SAFETY: `run` needs valid Views that the plan describes, which the caller of
        // `Queue::launch` guarantees. It also needs no conflicting accesses, which the core
        // excludes by holding the Views until this method returns.
        match unsafe { crate::launch::run(self.device, launch) } {
            Ok(words) => Ok(words),
            Err(Stop::Fault(fault)) => {
                let mut faults = self.faults.lock();
                if faults.iter().all(|earlier| earlier.launcher != fault.launcher) {
                    faults.push(*fault);
                }
                Ok(None)
            }
            Err(Stop::Error(error)) => Err(error),
        }
    }

    fn wait_for(&self, _: &dyn Queue) -> Result<(), RuntimeError> {
        Ok(())
    }

    fn synchronize(&self) -> Result<(), RuntimeError> {
        Ok(())
    }

    fn synchronize_device(&self) -> Result<(), RuntimeError> {
        Ok(())
    }

    fn take_fault(&self, stamp: u64) -> Result<Option<KernelFault>, RuntimeError> {
        Ok(self.faults.lock().extract_if(.., |fault| fault.stamp < stamp).next())
    }

    fn may_report(&self) -> bool {
        !self.faults.lock().is_empty()
    }

    fn native(&self) -> *mut c_void {
        ptr::null_mut()
    }

    unsafe fn adopt(&self, _: *mut c_void) -> Result<(), RuntimeError> {
        Err(RuntimeError::new("the runtime has no queues that a caller could own"))
    }

    unsafe fn disown(&self, _: Ownership) -> Result<(), RuntimeError> {
        Ok(())
    }

    fn start_timing(&self, _: Place) {}

    fn is_timed(&self) -> bool {
        false
    }

    fn time_replay(
        &self,
        replay: &dyn Fn() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        replay()
    }

    fn finish_timing(&self) {}
}
