//! Implements [`Driver`] with libomptarget.
//!
//! Every call is synchronous, so a stream is only a lock that serialises its operations. There are
//! no native streams to expose or to adopt.

use std::collections::HashMap;
use std::ffi::c_int;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use space_device::{DeviceInfo, Dialect, Driver, Grid, MemoryKind, RuntimeError, Timestamp};

use crate::installation::Installation;
use crate::runtime::{Kernel, Runtime};
use crate::target::{Target, cpu_level};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The alignment in bytes that `Driver::allocate` must provide.
const ALIGNMENT: usize = 64;

/// The most groups in a reduction on an x86-64 device. The number is fixed, so that the result does
/// not depend on the number of threads.
const CPU_GROUPS: usize = 1024;

/// An open offload device.
pub(crate) struct OpenMpDriver {
    installation: &'static Installation,
    runtime: &'static Runtime,
    /// The OpenMP device number.
    device: c_int,
    concurrency: usize,
    /// For the address of each allocated block, the bytes of padding that were skipped to align it.
    padding: Mutex<HashMap<usize, usize>>,
    /// When the device was opened. A timestamp is the number of nanoseconds since then.
    opened: Instant,
}

// SAFETY: each method makes the libomptarget call that does what the method documents, and touches
// no other memory. Every call returns only when its work has finished, and the operations of one
// stream hold that stream's lock, so they run in order.
unsafe impl Driver for OpenMpDriver {
    type Stream = Mutex<()>;
    type Function = Kernel;

    // OpenMP sets no limit, because the parameter is mapped to the device. This limit bounds the
    // size of the parameter's copies on the stack.
    const PARAMETER_LIMIT: usize = 4096;
    const TIMESTAMPS: bool = true;

    fn devices() -> Result<Vec<DeviceInfo>> {
        let installation = Installation::get()?;
        Ok(match &installation.target {
            Target::Cpu => {
                let info =
                    DeviceInfo::new("x86-64 offload device", cpu_level(), installation.threads);
                vec![info; Runtime::get(0)?.devices.len()]
            }
            // The GPUs are listed without starting libomptarget, which would create a context on
            // each.
            Target::Nvidia { gpus, .. } => gpus.iter().map(|gpu| gpu.info.clone()).collect(),
        })
    }

    fn open(index: usize) -> Result<Self> {
        // Given an index out of range, libomptarget would abort or treat it as the host's device
        // number.
        let info = Self::devices()?.into_iter().nth(index);
        let info =
            info.ok_or_else(|| RuntimeError::new(format_args!("there is no device {index}")))?;
        let runtime = Runtime::get(index)?;
        let device = runtime.devices[index].clone()?;
        runtime.open_device(device);
        Ok(Self {
            installation: Installation::get()?,
            runtime,
            device,
            concurrency: info.concurrency,
            padding: Mutex::default(),
            opened: Instant::now(),
        })
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        // The x86-64 plugin provides only the alignment of `malloc`. GPU memory is aligned to 256
        // bytes.
        let spare = if let Target::Cpu = self.installation.target { ALIGNMENT - 1 } else { 0 };
        // SAFETY: `omp_target_alloc` requires a valid device number, and `self.device` is one that
        // libomptarget reported.
        let start = (self.runtime)
            .call(|api| unsafe { (api.allocate)(bytes.saturating_add(spare), self.device) });
        let padding = start.addr().wrapping_neg() & spare;
        let block = NonNull::new(start.wrapping_add(padding))
            .ok_or_else(|| RuntimeError::new("libomptarget gave a null pointer"))?;
        self.padding.lock().insert(block.addr().get(), padding);
        Ok(block)
    }

    fn mechanism(_: MemoryKind) -> &'static str {
        "omp_target_alloc"
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        let padding = self.padding.lock().remove(&pointer.addr().get());
        let start = pointer.as_ptr().wrapping_sub(padding.expect("the block is this driver's"));
        // SAFETY: the caller guarantees that `allocate` returned `pointer`, and that all work on it
        // has finished. Without its padding, it is the pointer that `omp_target_alloc` returned for
        // this device.
        self.runtime.call(|api| unsafe { (api.free)(start, self.device) });
        Ok(())
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        Ok(Mutex::new(()))
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        (to, to_kind): (*mut u8, MemoryKind),
        (from, from_kind): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        let [to_device, from_device] = [to_kind, from_kind]
            .map(|kind| if kind == MemoryKind::Device { self.device } else { self.runtime.host });
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that both ranges are valid memory of the stated kinds, and
        // that they do not overlap. Each range is passed with the device number for its kind.
        let code = (self.runtime)
            .call(|api| unsafe { (api.copy)(to, from, bytes, 0, 0, to_device, from_device) });
        if code == 0 {
            return Ok(());
        }
        let text = "whose reason libomptarget prints on the standard error stream";
        Err(RuntimeError::from_call("omp_target_memcpy", code.into(), text))
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        let threads = self.installation.threads.min(bytes.div_ceil(1 << 12)) as c_int;
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that the range is valid memory of this backend, and
        // `granum_zero` writes only within the range.
        self.runtime.call(|api| unsafe { (api.zero)(to.cast(), bytes, self.device, threads) });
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
        self.installation.target.dialect()
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok(self.installation.clang()?.identity().to_owned())
    }

    fn image_target(&self) -> Option<String> {
        Some(self.installation.target.name())
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.installation.clang()?.compile(source).map_err(space_device::blame_temporary_folder)
    }

    unsafe fn load(&self, image: &[u8], _: &str) -> Result<Self::Function> {
        // SAFETY: `Runtime::load` requires an image that the backend's clang compiled for this
        // target, which is what the caller guarantees.
        unsafe { self.runtime.load(image) }
    }

    fn resident_groups(&self, _: &Self::Function, _: usize) -> Result<usize> {
        Ok(match self.installation.target {
            Target::Cpu => CPU_GROUPS,
            Target::Nvidia { .. } => self.concurrency / self.installation.threads,
        })
    }

    /// Reads the host's clock. Once this holds the stream's lock, all earlier operations have
    /// finished.
    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        let _turn = stream.lock();
        self.opened.elapsed().as_nanos().try_into().map(Timestamp).map_err(RuntimeError::new)
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        Ok(Some(Duration::from_nanos(to.0.saturating_sub(from.0) as u64)))
    }

    unsafe fn destroy_timestamp(&self, _: Timestamp) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        kernel: &Self::Function,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let groups = grid.groups as c_int;
        let threads = self.installation.threads.min(grid.items.max(1)) as c_int;
        let _turn = stream.lock();
        // SAFETY: the caller guarantees that `arguments` holds the kernel's one parameter, and that
        // the memory which it points to is valid. The entry point only copies the parameter, and
        // returns when the kernel has finished.
        self.runtime.call(|_| unsafe { kernel(arguments.as_ptr(), self.device, groups, threads) });
        Ok(())
    }
}
