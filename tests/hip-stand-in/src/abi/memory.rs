//! The functions that allocate, free, copy and fill memory.

use std::ffi::{c_int, c_uint};
use std::ptr;

use space_device::MemoryKind;

use super::handles::{Handle, Handles};
use super::streams::STREAMS;
use super::{Out, devices};
use crate::platform::{self, INVALID_VALUE, NOT_SUPPORTED, Result, require};

const ATTACH_GLOBAL: c_uint = 1;
const HOST_COHERENT: c_uint = 1 << 30;
const COPY_BY_ADDRESS: c_uint = 4;

/// The device and the kind of each allocation, by address.
static ALLOCATIONS: Handles<(usize, MemoryKind)> = Handles::new();

export! {
    fn hipMalloc(pointer: Out<*mut u8>, bytes: usize) {
        allocate(pointer, MemoryKind::Device, bytes)
    }

    fn hipMallocManaged(pointer: Out<*mut u8>, bytes: usize, flags: c_uint) {
        require(flags == ATTACH_GLOBAL, NOT_SUPPORTED)?;
        allocate(pointer, MemoryKind::Shared, bytes)
    }

    fn hipHostMalloc(pointer: Out<*mut u8>, bytes: usize, flags: c_uint) {
        require(flags & HOST_COHERENT != 0, NOT_SUPPORTED)?;
        allocate(pointer, MemoryKind::Pinned, bytes)
    }

    fn hipFree(pointer: *mut u8) {
        // SAFETY: the backend frees memory only after all work on it has finished, as
        // `Driver::free` requires, and never uses it again.
        unsafe { free(pointer, false) }
    }

    fn hipHostFree(pointer: *mut u8) {
        // SAFETY: the backend frees memory only after all work on it has finished, as
        // `Driver::free` requires, and never uses it again.
        unsafe { free(pointer, true) }
    }

    fn hipMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize, kind: c_uint, stream: Handle) {
        require(kind == COPY_BY_ADDRESS, NOT_SUPPORTED)?;
        // SAFETY: HIP requires both ranges to be disjoint and to stay valid until the copy has
        // finished.
        unsafe { platform::get()?.copy(STREAMS.get(stream)?, to, from, bytes) }
    }

    fn hipMemsetAsync(to: *mut u8, value: c_int, bytes: usize, stream: Handle) {
        // SAFETY: HIP requires the range to stay valid until the fill has finished.
        unsafe { platform::get()?.fill(STREAMS.get(stream)?, to, value as u8, bytes) }
    }
}

fn allocate(pointer: Out<*mut u8>, kind: MemoryKind, bytes: usize) -> Result {
    let pointer = pointer.write(ptr::null_mut());
    let device = devices::current();
    if bytes != 0 {
        *pointer = platform::get()?.allocate(device, kind, bytes)?;
        ALLOCATIONS.set(pointer.addr(), (device, kind));
    }
    Ok(())
}

/// Frees an allocation, after checking that it is live and that `pinned` matches its kind.
///
/// # Safety
///
/// Nothing may use the memory afterwards, including queued work. Unlike AMD's runtime, this
/// function does not wait for the device.
unsafe fn free(pointer: *mut u8, pinned: bool) -> Result {
    let (device, kind) = ALLOCATIONS.get(pointer.addr()).or(Err(INVALID_VALUE))?;
    require(pinned == (kind == MemoryKind::Pinned), INVALID_VALUE)?;
    ALLOCATIONS.remove(pointer.addr())?;
    // SAFETY: `ALLOCATIONS` listed the pointer as a live allocation of this device and kind, and
    // the caller guarantees that nothing uses it afterwards.
    unsafe { platform::get()?.free(device, pinned, pointer) }
}
