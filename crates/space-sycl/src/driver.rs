//! Implements [`Driver`] with the SYCL runtime, through the shim of `sycl-sys`.
//!
//! The shim's devices and kernels last as long as the program, and a queue lasts until its
//! [`Stream`] is dropped.

use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};
use std::time::Duration;

use space_device::{DeviceInfo, Dialect, Driver, Grid, MemoryKind, RuntimeError, Timestamp};
use sycl_sys::{SYCL_MEMORY_DEVICE, SYCL_MEMORY_HOST, SYCL_MEMORY_SHARED};
use sycl_sys::{Shim, sycl_kernel, sycl_queue};

use crate::error::call;
use crate::runtime::Device;
use crate::{SyclDialect, compile};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The alignment of every allocation, in bytes.
const ALIGNMENT: usize = 128;

/// An open SYCL device. It uses its platform's default context, as a caller's queues do by default.
pub(crate) struct SyclDriver {
    device: Device,
    dialect: SyclDialect,
}

/// An owned handle to a queue of the shim.
pub(crate) struct Stream {
    shim: &'static Shim,
    queue: *mut sycl_queue,
    /// The caller's `sycl::queue`, if this stream was adopted from one.
    adopted: Option<*mut c_void>,
}

// SAFETY: neither the shim's queue nor a `sycl::queue` is tied to the thread that created it.
unsafe impl Send for Stream {}
// SAFETY: the pointers are only passed on, never dereferenced in Rust. The shim synchronises its
// queue's state, and SYCL allows concurrent calls on one `sycl::queue`.
unsafe impl Sync for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this stream owns the queue, and nothing uses the queue after the drop. An error
        // could only come from work that nobody waited for, and is ignored.
        drop(unsafe { call!(self.shim, sycl_queue_destroy(self.queue)) });
    }
}

/// A kernel that the shim has loaded. It lasts as long as the program.
pub(crate) struct Kernel(*const sycl_kernel);

// SAFETY: the shim's kernels are never freed, and are not tied to the thread that loaded them.
unsafe impl Send for Kernel {}
// SAFETY: the shim never modifies a kernel after loading it, and any thread may launch it.
unsafe impl Sync for Kernel {}

impl SyclDriver {
    /// Returns a timestamp's time in nanoseconds, or `None` if its queue has not reached it yet.
    ///
    /// # Safety
    ///
    /// The timestamp must come from this driver, and must not have been destroyed.
    unsafe fn read(&self, timestamp: Timestamp) -> Result<Option<u64>> {
        let timestamp = ptr::with_exposed_provenance(timestamp.0);
        let mut is_taken = false;
        let mut time = 0;
        // SAFETY: the caller guarantees that the timestamp is a live one from this driver.
        // `is_taken` and `time` are locals for the shim to write to.
        unsafe {
            call!(self.device.shim, sycl_timestamp_read(timestamp, &mut is_taken, &mut time))
        }?;
        Ok(is_taken.then_some(time))
    }
}

// SAFETY: each method makes the shim call that does what the method documents, and touches no other
// memory. The shim runs the operations of a queue in order, and adds barriers to an adopted queue
// that is out of order.
unsafe impl Driver for SyclDriver {
    type Stream = Stream;
    type Function = Kernel;

    /// The smallest `max_parameter_size` that SYCL 2020 allows for a CPU or a GPU.
    const PARAMETER_LIMIT: usize = 1024;
    const TIMESTAMPS: bool = true;

    fn devices() -> Result<Vec<DeviceInfo>> {
        Ok(Device::all()?.iter().map(Device::describe).collect())
    }

    fn open(index: usize) -> Result<Self> {
        let device = Device::all()?.into_iter().nth(index);
        let device = device.ok_or_else(|| RuntimeError::new("there is no such device"))?;
        let dialect = SyclDialect::new(device.info.largest_group, device.info.is_cpu);
        Ok(Self { dialect: dialect.with_f64(device.info.has_fp64), device })
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        let kind = match kind {
            MemoryKind::Shared => SYCL_MEMORY_SHARED,
            MemoryKind::Pinned => SYCL_MEMORY_HOST,
            _ => SYCL_MEMORY_DEVICE,
        };
        let Device { shim, handle, .. } = &self.device;
        let mut pointer = ptr::null_mut();
        // SAFETY: the device lasts as long as the program, and `pointer` is a local for the shim to
        // write to. Granum never requests zero bytes.
        unsafe { call!(shim, sycl_allocate(*handle, kind, ALIGNMENT, bytes, &mut pointer)) }
            .map_err(|error| self.device.explain_allocation(bytes, error))?;
        Ok(NonNull::new(pointer.cast()).expect("the shim reports a null pointer as a failure"))
    }

    fn mechanism(kind: MemoryKind) -> &'static str {
        match kind {
            MemoryKind::Shared => "SYCLMallocShared",
            MemoryKind::Pinned => "SYCLMallocHost",
            _ => "SYCLMallocDevice",
        }
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: the caller guarantees that `allocate` returned the pointer, and that all work on
        // it has finished.
        unsafe { call!(self.device.shim, sycl_free(self.device.handle, pointer.as_ptr().cast())) }
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        let Device { shim, handle, .. } = &self.device;
        let mut queue = ptr::null_mut();
        // SAFETY: the device lasts as long as the program, and `queue` is a local for the shim to
        // write to. The stream is built only if the call has succeeded and stored a queue there.
        unsafe {
            call!(shim, sycl_queue_create(*handle, &mut queue))?;
            Ok(Stream { shim, queue, adopted: None })
        }
    }

    fn native_stream(&self, stream: &Self::Stream) -> *mut c_void {
        // The handle is fetched only on demand, because the shim switches to slower waits once
        // other code can submit to the queue.
        //
        // SAFETY: the queue is alive while its stream is borrowed.
        stream.adopted.unwrap_or_else(|| unsafe { stream.shim.sycl_queue_native(stream.queue) })
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<Self::Stream> {
        let Device { shim, handle, .. } = &self.device;
        let mut queue = ptr::null_mut();
        // SAFETY: the caller guarantees that `native` points to a valid `sycl::queue`. The device
        // lasts as long as the program, and `queue` is a local for the shim to write to.
        unsafe { call!(shim, sycl_queue_adopt(*handle, native, &mut queue)) }?;
        Ok(Stream { shim, queue, adopted: Some(native) })
    }

    unsafe fn destroy_native_stream(&self, native: *mut c_void) -> Result<()> {
        // SAFETY: `Sycl` documents that a queue which an instance is to own must come from C++'s
        // `new`, so it may be deleted. The caller guarantees that it is not used again.
        unsafe { call!(self.device.shim, sycl_native_queue_delete(native)) }
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that both ranges stay valid until the copy has finished,
        // and that they do not overlap. The queue is alive while its stream is borrowed. The
        // runtime infers each side's kind of memory from its address.
        unsafe { call!(self.device.shim, sycl_copy(stream.queue, to.cast(), from.cast(), bytes)) }
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the range is this backend's memory, and stays valid
        // until it has been zeroed. The queue is alive while its stream is borrowed.
        unsafe { call!(self.device.shim, sycl_memset(stream.queue, to.cast(), 0, bytes)) }
    }

    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<()> {
        // SAFETY: the only arguments are the two queues, which are alive while their streams are
        // borrowed.
        unsafe { call!(self.device.shim, sycl_queue_wait_for(stream.queue, other.queue)) }
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the only argument is the queue, which is alive while its stream is borrowed.
        unsafe { call!(self.device.shim, sycl_queue_wait(stream.queue)) }
    }

    fn dialect(&self) -> &dyn Dialect {
        &self.dialect
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok(compile::identity(&self.device))
    }

    fn image_target(&self) -> Option<String> {
        Some(compile::target(&self.device))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        compile::compile(&self.device, source).map_err(space_device::blame_temporary_folder)
    }

    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Self::Function> {
        let name = CString::new(entry_point).map_err(RuntimeError::new)?;
        let Device { shim, handle, .. } = &self.device;
        let mut kernel = ptr::null();
        let bytes = image.as_ptr().cast();
        let size = image.len();
        // SAFETY: the caller guarantees that `compile` produced the image for this target. `bytes`
        // and `size` describe that slice, `name` is a C string, and `kernel` is a local for the
        // shim to write to.
        unsafe { call!(shim, sycl_kernel_load(*handle, bytes, size, name.as_ptr(), &mut kernel)) }?;
        Ok(Kernel(kernel))
    }

    fn resident_groups(&self, _: &Self::Function, group_size: usize) -> Result<usize> {
        let items = self.device.concurrency();
        // On a CPU, each hardware thread runs a whole group.
        Ok(if self.device.info.is_cpu { items } else { items.div_ceil(group_size) })
    }

    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        let mut timestamp = ptr::null_mut();
        // SAFETY: the queue is alive while its stream is borrowed, and `timestamp` is a local for
        // the shim to write to.
        unsafe { call!(self.device.shim, sycl_timestamp_create(stream.queue, &mut timestamp)) }?;
        Ok(Timestamp(timestamp.expose_provenance()))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        // SAFETY: the caller guarantees that both timestamps came from this driver and have not
        // been destroyed, as `read` requires.
        let times = unsafe { self.read(from)?.zip(self.read(to)?) };
        Ok(times.map(|(from, to)| Duration::from_nanos(to.saturating_sub(from))))
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result<()> {
        let timestamp = ptr::with_exposed_provenance_mut(timestamp.0);
        // SAFETY: the caller guarantees that the timestamp came from this driver and is not used
        // again.
        unsafe { call!(self.device.shim, sycl_timestamp_destroy(timestamp)) }
    }

    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        function: &Self::Function,
        Grid { groups, group_size, .. }: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let parameter = arguments.as_ptr().cast();
        let size = size_of_val(arguments);
        let Device { shim, info, .. } = &self.device;
        if size > info.largest_parameter {
            return Err(RuntimeError::new(format_args!(
                "the kernel's arguments have {size} bytes, but the device takes at most {}",
                info.largest_parameter
            )));
        }
        // SAFETY: the caller guarantees that `arguments` holds the kernel's one parameter, and that
        // the memory which it points to stays valid until the kernel has finished. The runtime
        // copies the parameter before the call returns.
        unsafe {
            call!(shim, sycl_launch(stream.queue, function.0, groups, group_size, parameter, size))
        }
    }
}

/// Tests against a real runtime, of what the conformance suite does not cover.
#[cfg(test)]
mod sycl_tests {
    use super::*;

    #[test]
    fn an_adopted_stream_is_the_callers_queue_and_leaves_it_alive() {
        let driver = SyclDriver::open(0).unwrap();
        let theirs = driver.new_stream().unwrap();
        let native = driver.native_stream(&theirs);
        let memory = driver.allocate(MemoryKind::Pinned, 2).unwrap();
        // SAFETY: `theirs` outlives the stream that adopts its queue. The memory is two bytes that
        // the host can access, and it is read or freed only after a wait for the work on it.
        unsafe {
            memory.write_bytes(7, 2);
            let adopted = driver.adopt_stream(native).unwrap();
            assert_eq!(driver.native_stream(&adopted), native);
            driver.zero(&adopted, memory.as_ptr(), 1).unwrap();
            driver.synchronize(&theirs).unwrap();
            assert_eq!(memory.cast::<[u8; 2]>().read(), [0, 7]);

            drop(adopted);
            driver.zero(&theirs, memory.as_ptr(), 2).unwrap();
            driver.synchronize(&theirs).unwrap();
            assert_eq!(memory.cast::<[u8; 2]>().read(), [0, 0]);
            driver.free(MemoryKind::Pinned, memory).unwrap();
        }
    }

    #[test]
    fn timestamps_of_an_own_and_an_adopted_stream_have_one_clock_or_are_refused() {
        let driver = SyclDriver::open(0).unwrap();
        let own = driver.new_stream().unwrap();
        let theirs = driver.new_stream().unwrap();
        // SAFETY: `theirs` outlives the stream that adopts its queue. Each timestamp comes from
        // this driver, and is destroyed once, after its last use.
        unsafe {
            let adopted = driver.adopt_stream(driver.native_stream(&theirs)).unwrap();
            let first = match driver.timestamp(&own) {
                Ok(first) => first,
                Err(error) => {
                    assert!(error.to_string().contains("no profiling tags"), "{error}");
                    return driver.synchronize(&own).unwrap();
                }
            };
            driver.destroy_timestamp(driver.timestamp(&own).unwrap()).unwrap();
            driver.wait_for(&adopted, &own).unwrap();
            let second = driver.timestamp(&adopted).unwrap();
            driver.synchronize(&adopted).unwrap();
            assert!(driver.elapsed(first, second).unwrap() > Some(Duration::ZERO));
            driver.destroy_timestamp(first).unwrap();
            driver.destroy_timestamp(second).unwrap();
        }
    }

    #[test]
    fn the_preludes_atomics_lose_no_update() {
        let driver = SyclDriver::open(0).unwrap();
        let source = include_str!("../tests/atomics.cpp")
            .replace("#include \"prelude.hpp\"", driver.dialect.prelude());
        let stream = driver.new_stream().unwrap();
        let image = driver.compile(&source).unwrap();
        let memory = driver.allocate(MemoryKind::Shared, 48).unwrap();
        let shim = driver.device.shim;
        let parameter = (&raw const memory).cast();
        // SAFETY: the image was just compiled for this device. Its parameter is one pointer to six
        // 64-bit words, which `memory` provides, and the host reads those only after the kernel has
        // finished.
        let counters = unsafe {
            let kernel = driver.load(&image, space_device::ENTRY_POINT).unwrap();
            driver.zero(&stream, memory.as_ptr(), 48).unwrap();
            call!(shim, sycl_launch(stream.queue, kernel.0, 500, 64, parameter, 8)).unwrap();
            driver.synchronize(&stream).unwrap();
            memory.cast::<[u64; 6]>().read()
        };
        let narrow = 32_000;
        let wide = 32_000 << 32;
        let floats = [32_000f32.to_bits().into(), 32_000f64.to_bits()];
        assert_eq!(counters, [narrow, wide, floats[0], floats[1], narrow, wide]);
    }
}
