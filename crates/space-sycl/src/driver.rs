//! The calls into the SYCL runtime.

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

/// A device, in its platform's default context, which a caller's own queues use too.
pub(crate) struct SyclDriver {
    device: Device,
    dialect: SyclDialect,
}

/// A queue of the shim's.
pub(crate) struct Stream {
    shim: &'static Shim,
    queue: *mut sycl_queue,
    /// The caller's own `sycl::queue`, if it was adopted.
    adopted: Option<*mut c_void>,
}

// SAFETY: any thread may use the shim's queues, and a `sycl::queue`.
unsafe impl Send for Stream {}
// SAFETY: as for `Send`.
unsafe impl Sync for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing uses it again. A failure is that of work which nobody waited for.
        drop(unsafe { call!(self.shim, sycl_queue_destroy(self.queue)) });
    }
}

/// A kernel of the shim's, which lasts as long as the program.
pub(crate) struct Kernel(*const sycl_kernel);

// SAFETY: any thread may use the shim's kernels.
unsafe impl Send for Kernel {}
// SAFETY: as for `Send`.
unsafe impl Sync for Kernel {}

impl SyclDriver {
    /// The nanoseconds of a timestamp, once it has been taken.
    ///
    /// # Safety
    ///
    /// This driver gave it, and it is not destroyed.
    unsafe fn read(&self, timestamp: Timestamp) -> Result<Option<u64>> {
        let timestamp = ptr::with_exposed_provenance(timestamp.0);
        let mut is_taken = false;
        let mut time = 0;
        // SAFETY: the timestamp is the caller's promise, and the other pointers are valid.
        unsafe {
            call!(self.device.shim, sycl_timestamp_read(timestamp, &mut is_taken, &mut time))
        }?;
        Ok(is_taken.then_some(time))
    }
}

// SAFETY: each method is the shim's call of that meaning, and the shim's queues run in order.
unsafe impl Driver for SyclDriver {
    type Stream = Stream;
    type Function = Kernel;

    /// The least `max_parameter_size` that SYCL 2020 allows a processor or a GPU.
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
        // SAFETY: the device and the pointer are valid.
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
        // SAFETY: the memory is the caller's promise.
        unsafe { call!(self.device.shim, sycl_free(self.device.handle, pointer.as_ptr().cast())) }
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        let Device { shim, handle, .. } = &self.device;
        let mut queue = ptr::null_mut();
        // SAFETY: the device and the pointer are valid, and a call that succeeds gives a queue.
        unsafe {
            call!(shim, sycl_queue_create(*handle, &mut queue))?;
            Ok(Stream { shim, queue, adopted: None })
        }
    }

    fn native_stream(&self, stream: &Self::Stream) -> *mut c_void {
        // The shim is asked only now, since its waits are slower once others can reach the queue.
        // SAFETY: the queue is alive.
        stream.adopted.unwrap_or_else(|| unsafe { stream.shim.sycl_queue_native(stream.queue) })
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<Self::Stream> {
        let Device { shim, handle, .. } = &self.device;
        let mut queue = ptr::null_mut();
        // SAFETY: the caller promises a `sycl::queue`.
        unsafe { call!(shim, sycl_queue_adopt(*handle, native, &mut queue)) }?;
        Ok(Stream { shim, queue, adopted: Some(native) })
    }

    unsafe fn destroy_native_stream(&self, native: *mut c_void) -> Result<()> {
        // SAFETY: a queue that is handed over comes from `new`, and nobody uses it again.
        unsafe { call!(self.device.shim, sycl_native_queue_delete(native)) }
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the memory is the caller's promise. The runtime knows its kind by its address.
        unsafe { call!(self.device.shim, sycl_copy(stream.queue, to.cast(), from.cast(), bytes)) }
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the memory is the caller's promise.
        unsafe { call!(self.device.shim, sycl_memset(stream.queue, to.cast(), 0, bytes)) }
    }

    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<()> {
        // SAFETY: the queues are alive.
        unsafe { call!(self.device.shim, sycl_queue_wait_for(stream.queue, other.queue)) }
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the queue is alive.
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
        // SAFETY: the image is whole and for this device, and the pointers are valid.
        unsafe { call!(shim, sycl_kernel_load(*handle, bytes, size, name.as_ptr(), &mut kernel)) }?;
        Ok(Kernel(kernel))
    }

    fn resident_groups(&self, _: &Self::Function, group_size: usize) -> Result<usize> {
        let items = self.device.concurrency();
        // A CPU's thread runs a whole group.
        Ok(if self.device.info.is_cpu { items } else { items.div_ceil(group_size) })
    }

    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        let mut timestamp = ptr::null_mut();
        // SAFETY: the queue is alive, and the pointer is valid.
        unsafe { call!(self.device.shim, sycl_timestamp_create(stream.queue, &mut timestamp)) }?;
        Ok(Timestamp(timestamp.expose_provenance()))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        // SAFETY: the caller's promise is passed on.
        let times = unsafe { self.read(from)?.zip(self.read(to)?) };
        Ok(times.map(|(from, to)| Duration::from_nanos(to.saturating_sub(from))))
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result<()> {
        let timestamp = ptr::with_exposed_provenance_mut(timestamp.0);
        // SAFETY: the timestamp is the caller's promise.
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
        // SAFETY: the one parameter is the caller's promise, and the runtime only copies it.
        unsafe {
            call!(shim, sycl_launch(stream.queue, function.0, groups, group_size, parameter, size))
        }
    }
}

/// What the conformance suite does not reach, against a real runtime.
#[cfg(test)]
mod sycl_tests {
    use super::*;

    #[test]
    fn an_adopted_stream_is_the_callers_queue_and_leaves_it_alive() {
        let driver = SyclDriver::open(0).unwrap();
        let theirs = driver.new_stream().unwrap();
        let native = driver.native_stream(&theirs);
        let memory = driver.allocate(MemoryKind::Pinned, 2).unwrap();
        // SAFETY: the queue outlives its adoption, and the memory is read after its work is over.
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
        // SAFETY: the queue outlives its adoption, and each timestamp is destroyed after its last use.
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
        // SAFETY: the parameter is a pointer to six words, which are read after the kernel is over.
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
