//! The calls into libomptarget. Each is over when it returns, so a stream is only a lock:
//! it has no native handle, and a caller has none to adopt.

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

const ALIGNMENT: usize = 64;

/// The most blocks of a reduction on a processor. It is fixed, so the result is too.
const CPU_GROUPS: usize = 1024;

/// One of the runtime's devices.
pub(crate) struct OpenMpDriver {
    installation: &'static Installation,
    runtime: &'static Runtime,
    /// Its number in OpenMP.
    device: c_int,
    concurrency: usize,
    /// For the address of each block, how far it lies into the runtime's allocation.
    padding: Mutex<HashMap<usize, usize>>,
    /// A timestamp is the number of nanoseconds since then.
    opened: Instant,
}

// SAFETY: each method is the runtime's call of that meaning, which waits for its work, and those
// of one stream take turns.
unsafe impl Driver for OpenMpDriver {
    type Stream = Mutex<()>;
    type Function = Kernel;

    // OpenMP sets no limit, since it maps the parameter. This one bounds the copies on the stack.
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
            // Starting the runtime would start their contexts.
            Target::Nvidia { gpus, .. } => gpus.iter().map(|gpu| gpu.info.clone()).collect(),
        })
    }

    fn open(index: usize) -> Result<Self> {
        // The runtime would abort, or take the number for the host's.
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
        // The x86-64 plugin gives what `malloc` does, and a GPU's memory is aligned to 256 bytes.
        let spare = if let Target::Cpu = self.installation.target { ALIGNMENT - 1 } else { 0 };
        // SAFETY: the device is open.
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
        // SAFETY: this is the pointer that the runtime gave, and the caller is done with it.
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
        // SAFETY: the memory is the caller's promise.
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
        // SAFETY: the memory is the caller's promise.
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
        // SAFETY: the caller's promise is passed on.
        unsafe { self.runtime.load(image) }
    }

    fn resident_groups(&self, _: &Self::Function, _: usize) -> Result<usize> {
        Ok(match self.installation.target {
            Target::Cpu => CPU_GROUPS,
            Target::Nvidia { .. } => self.concurrency / self.installation.threads,
        })
    }

    /// The earlier operations are over once it is this one's turn, so the host's clock serves.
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
        // SAFETY: the one parameter is the caller's promise, and the kernel only copies it.
        self.runtime.call(|_| unsafe { kernel(arguments.as_ptr(), self.device, groups, threads) });
        Ok(())
    }
}
