//! Implements `Driver` on the host. A backend for an accelerator would call its vendor's runtime in
//! each of these methods.

use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::env::consts::ARCH;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use space_device::{DeviceInfo, Dialect, Driver, Grid, MemoryKind, RuntimeError, Timestamp};

use crate::compile::{self, Kernel};
use crate::dialect::VaultDialect;

type Result<T> = std::result::Result<T, RuntimeError>;

/// The alignment in bytes that Granum requires of every allocation.
const ALIGNMENT: usize = 64;
/// The most partial results in a reduction. The number is fixed, so that the result does not depend
/// on the number of threads.
const RESIDENT_GROUPS: usize = 256;

pub(crate) struct VaultDriver {
    /// The layout of each allocation, by address.
    layouts: Mutex<HashMap<usize, Layout>>,
    /// When the device was opened. A timestamp is the number of nanoseconds since then.
    opened: Instant,
}

// SAFETY: each method does what the trait documents, and touches no other memory. Every operation
// has finished when its call returns, and the operations of one stream hold that stream's lock, so
// they run in order.
unsafe impl Driver for VaultDriver {
    /// A stream is a lock. Its native handle is the pointer that `Arc::into_raw` returns.
    type Stream = Arc<Mutex<()>>;
    type Function = Kernel;

    const PARAMETER_LIMIT: usize = 4096;
    const TIMESTAMPS: bool = true;

    fn devices() -> Result<Vec<DeviceInfo>> {
        let threads = thread::available_parallelism().map_err(RuntimeError::new)?;
        Ok(vec![DeviceInfo::new("the host's processor", ARCH, threads.get())])
    }

    fn open(_: usize) -> Result<Self> {
        Ok(Self { layouts: Mutex::default(), opened: Instant::now() })
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        let layout = Layout::from_size_align(bytes, ALIGNMENT).map_err(RuntimeError::new)?;
        // SAFETY: `alloc` requires a size above zero, and Granum never requests zero bytes from a
        // driver.
        let pointer = NonNull::new(unsafe { alloc::alloc(layout) })
            .ok_or_else(|| RuntimeError::new("the heap is exhausted"))?;
        self.layouts.lock().unwrap().insert(pointer.addr().get(), layout);
        Ok(pointer)
    }

    fn mechanism(_: MemoryKind) -> &'static str {
        "std::alloc::alloc"
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        let layout = self.layouts.lock().unwrap().remove(&pointer.addr().get());
        // SAFETY: the caller guarantees that `allocate` returned the pointer, and that all work on
        // it has finished. `allocate` stored the layout that it used.
        unsafe { alloc::dealloc(pointer.as_ptr(), layout.expect("`allocate` gave the pointer")) };
        Ok(())
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        Ok(Arc::default())
    }

    fn native_stream(&self, stream: &Self::Stream) -> *mut c_void {
        Arc::as_ptr(stream).cast_mut().cast()
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<Self::Stream> {
        // SAFETY: the caller guarantees that `native` is a live handle, which is a pointer from an
        // `Arc`. `ManuallyDrop` keeps the caller's reference from being released.
        let stream = ManuallyDrop::new(unsafe { Arc::from_raw(native.cast::<Mutex<()>>()) });
        Ok(Arc::clone(&stream))
    }

    unsafe fn destroy_native_stream(&self, native: *mut c_void) -> Result<()> {
        // SAFETY: the caller guarantees that `native` is an adopted handle that is not used again,
        // so its reference to the `Arc` may be released.
        drop(unsafe { Arc::from_raw(native.cast::<Mutex<()>>()) });
        Ok(())
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that both ranges are valid and do not overlap. All memory
        // of this backend is on the host's heap.
        unsafe { to.copy_from_nonoverlapping(from, bytes) };
        Ok(())
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that the range is valid memory of this backend, which is on
        // the host's heap.
        unsafe { to.write_bytes(0, bytes) };
        Ok(())
    }

    fn wait_for(&self, _: &Self::Stream, other: &Self::Stream) -> Result<()> {
        self.synchronize(other)
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        drop(stream.lock());
        Ok(())
    }

    fn dialect(&self) -> &dyn Dialect {
        &VaultDialect
    }

    fn compiler_identity(&self) -> Result<String> {
        compile::identity()
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        compile::compile(source)
    }

    /// `compile` already runs the compiler in a separate process.
    fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>>> {
        Some(self.compile(source))
    }

    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Kernel> {
        // SAFETY: the caller guarantees that `compile` returned the image, as `compile::load`
        // requires.
        unsafe { compile::load(image, entry_point) }
    }

    fn resident_groups(&self, _: &Kernel, _: usize) -> Result<usize> {
        Ok(RESIDENT_GROUPS)
    }

    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        kernel: &Kernel,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that `arguments` holds this kernel's parameter, and that
        // the memory which it points to stays valid until the kernel has finished.
        unsafe { kernel(arguments.as_ptr(), grid.groups as u64) };
        Ok(())
    }

    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        self.synchronize(stream)?;
        Ok(Timestamp(self.opened.elapsed().as_nanos() as usize))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        Ok(Some(Duration::from_nanos(to.0.saturating_sub(from.0) as u64)))
    }

    unsafe fn destroy_timestamp(&self, _: Timestamp) -> Result<()> {
        Ok(())
    }
}
