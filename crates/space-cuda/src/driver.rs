//! Implements [`Driver`] with the CUDA driver API.
//!
//! The backend never destroys a context, a module or a stream that it has created, so their handles
//! stay valid for the rest of the program. A stream that was adopted from the caller stays valid
//! until its [`Stream`] is dropped, as `Driver::adopt_stream` requires.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{self, NonNull};
use std::time::Duration;

use cust::sys::CUdevice_attribute::{self, *};
use cust::sys::CUevent_flags::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};
use cust::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_NUM_REGS,
};
use cust::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
use cust::sys::{
    self, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUmodule, CUresult, CUstream,
};
use space_device::{
    CONSTANTS, DeviceInfo, Dialect, Driver, GraphHandle, Grid, MemoryKind, Resources, RuntimeError,
    Timestamp, require_compiler,
};

use crate::runtime::call;
use crate::{CudaDialect, Nvidia, Nvrtc};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The handle of `cudaStreamPerThread`, which refers to a different stream in each thread. It is
/// the highest of the special handles for default streams.
const PER_THREAD_STREAM: usize = 2;

/// An open CUDA device. It uses the device's primary context, as the CUDA runtime and its libraries
/// do.
pub struct CudaDriver {
    device: CUdevice,
    context: Handle<CUcontext>,
    /// The device's compute capability, such as 90 for sm_90.
    capability: u32,
    nvrtc: Nvrtc,
}

/// A handle to an object of the CUDA driver. Dropping the handle does not destroy the object.
pub struct Handle<T>(T);

// SAFETY: this module wraps only handles of the CUDA driver, which are not tied to a thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: this module wraps only handles of the CUDA driver. It never dereferences them, and the
// driver allows concurrent calls with the same handle.
unsafe impl<T> Sync for Handle<T> {}

/// A stream, and the context that it belongs to.
pub struct Stream {
    raw: Handle<CUstream>,
    context: Handle<CUcontext>,
}

impl Handle<CUcontext> {
    /// Runs `calls` with this context current on the thread. If another context was current before,
    /// it is restored afterwards.
    #[inline]
    fn enter<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        let mut current = ptr::null_mut();
        // SAFETY: `current` is a local for the driver to write to. `self.0` is a primary context
        // that is never released, and `current` is a context that the driver has just returned.
        unsafe {
            call!(cuCtxGetCurrent(&raw mut current))?;
            if current == self.0 {
                return calls();
            }
            call!(cuCtxSetCurrent(self.0))?;
            let result = calls();
            if !current.is_null() {
                call!(cuCtxSetCurrent(current))?;
            }
            result
        }
    }
}

impl CudaDriver {
    fn stream(&self, raw: CUstream) -> Stream {
        Stream { raw: Handle(raw), context: Handle(self.context.0) }
    }
}

// SAFETY: each method makes the CUDA driver call that does what the method documents, and touches
// no other memory. A CUDA stream runs its operations in order, and each sees the writes of the
// earlier ones.
unsafe impl Driver for CudaDriver {
    type Stream = Stream;
    type Function = Handle<(CUfunction, CUmodule)>;

    const NAMES_KERNELS: bool = true;
    const POLLS_PINNED_MEMORY: bool = true;
    const PARAMETER_LIMIT: usize = 4096;
    const LANES: usize = 32;
    const GRAPH_BRANCHES: usize = 4;
    const TIMESTAMPS: bool = true;
    const STAGES_COPIES: bool = true;
    const CONSTANT_LIMIT: usize = 32 << 10;

    fn devices() -> Result<Vec<DeviceInfo>> {
        const ADVICE: &str = "CUDA needs an NVIDIA GPU and its driver, version 525 or later";
        let mut count = 0;
        // SAFETY: `cuInit` takes no pointer, and `count` is a local for the driver to write to.
        let counted =
            unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&raw mut count))) };
        counted.map_err(|error| error.with_advice(ADVICE))?;
        if count == 0 || cuda_major()? < 12 {
            return Err(RuntimeError::new(ADVICE));
        }
        let nvrtc = compiler(device(0)?)?;
        require_compiler(|| nvrtc.identity())?;
        (0..count as usize).map(|index| describe(device(index)?)).collect()
    }

    fn open(index: usize) -> Result<Self> {
        let device = device(index)?;
        let mut context = ptr::null_mut();
        // SAFETY: `context` is a local for the driver to write to, and `device` came from the
        // driver.
        unsafe { call!(cuDevicePrimaryCtxRetain(&raw mut context, device)) }?;
        Ok(Self {
            device,
            context: Handle(context),
            capability: capability(device)?,
            nvrtc: compiler(device)?,
        })
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        // Without this attribute, the host may not touch managed memory while any kernel runs.
        if kind == MemoryKind::Shared
            && attribute(self.device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0
        {
            return Err(RuntimeError::new("the device has no concurrent access to managed memory"));
        }
        let global = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        let mapped = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let mut address: CUdeviceptr = 0;
        // SAFETY: `address` is a local for the driver to write to. `cuMemHostAlloc` writes a host
        // pointer there, which has the same size as a `CUdeviceptr`.
        self.context.enter(|| unsafe {
            match kind {
                MemoryKind::Shared => call!(cuMemAllocManaged(&raw mut address, bytes, global)),
                MemoryKind::Pinned => {
                    call!(cuMemHostAlloc((&raw mut address).cast(), bytes, mapped))
                }
                _ => call!(cuMemAlloc_v2(&raw mut address, bytes)),
            }
        })?;
        pointer(address)
    }

    fn mechanism(kind: MemoryKind) -> &'static str {
        match kind {
            MemoryKind::Shared => "cuMemAllocManaged",
            MemoryKind::Pinned => "cuMemHostAlloc",
            _ => "cuMemAlloc",
        }
    }

    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: the caller guarantees that `allocate` returned the pointer for `kind`, and that
        // all work on it has finished. Each kind is freed by the call that matches its allocation.
        self.context.enter(|| unsafe {
            match kind {
                MemoryKind::Pinned => call!(cuMemFreeHost(pointer.as_ptr().cast())),
                _ => call!(cuMemFree_v2(address(pointer.as_ptr()))),
            }
        })
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        let mut stream = ptr::null_mut();
        // SAFETY: `stream` is a local for the driver to write to.
        self.context.enter(|| unsafe {
            call!(cuStreamCreate(&raw mut stream, CU_STREAM_NON_BLOCKING as u32))
        })?;
        Ok(self.stream(stream))
    }

    fn native_stream(&self, stream: &Self::Stream) -> *mut c_void {
        stream.raw.0.cast()
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<Self::Stream> {
        if native.addr() == PER_THREAD_STREAM {
            return Err(RuntimeError::new("cudaStreamPerThread is not one stream for all threads"));
        }
        let mut owner = ptr::null_mut();
        // SAFETY: the caller guarantees that `native` is a valid `CUstream`, and `owner` is a local
        // for the driver to write to.
        self.context.enter(|| unsafe { call!(cuStreamGetCtx(native.cast(), &raw mut owner)) })?;
        if owner != self.context.0 {
            return Err(RuntimeError::new("the stream is not of the device's primary context"));
        }
        Ok(self.stream(native.cast()))
    }

    unsafe fn destroy_native_stream(&self, native: *mut c_void) -> Result<()> {
        if native.addr() <= PER_THREAD_STREAM {
            return Ok(());
        }
        // SAFETY: the caller guarantees that `native` is an adopted stream whose work has finished,
        // and that it is not used again. The default streams were excluded above.
        self.context.enter(|| unsafe { call!(cuStreamDestroy_v2(native.cast())) })
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that both ranges stay valid until the copy has finished,
        // and that they do not overlap. The stream is valid while it is borrowed. The driver infers
        // each side's kind of memory from its address.
        self.context.enter(|| unsafe {
            call!(cuMemcpyAsync(address(to), address(from), bytes, stream.raw.0))
        })
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the range is this backend's memory, and stays valid
        // until it has been zeroed. The stream is valid while it is borrowed.
        self.context
            .enter(|| unsafe { call!(cuMemsetD8Async(address(to), 0, bytes, stream.raw.0)) })
    }

    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<()> {
        let mut event = ptr::null_mut();
        // An event can be recorded only in the context that created it, but any context may wait
        // for it.
        //
        // SAFETY: both streams are valid while they are borrowed, and `event` is used only after it
        // has been created. It may be destroyed while a wait is queued, because the driver keeps it
        // until it has completed.
        other.context.enter(|| unsafe {
            call!(cuEventCreate(&raw mut event, CU_EVENT_DISABLE_TIMING as u32))?;
            let waited = call!(cuEventRecord(event, other.raw.0)).and_then(|()| {
                stream.context.enter(|| call!(cuStreamWaitEvent(stream.raw.0, event, 0)))
            });
            waited.and(call!(cuEventDestroy_v2(event)))
        })
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the only argument is the stream's handle, which is valid while the stream is
        // borrowed.
        self.context.enter(|| unsafe { call!(cuStreamSynchronize(stream.raw.0)) })
    }

    fn synchronize_device(&self) -> Result<()> {
        // SAFETY: the call takes no arguments, and acts on the context that `enter` has made
        // current.
        self.context.enter(|| unsafe { call!(cuCtxSynchronize()) })
    }

    fn is_idle(&self, stream: &Self::Stream) -> Result<bool> {
        // SAFETY: the only argument is the stream's handle, which is valid while the stream is
        // borrowed.
        match self.context.enter(|| unsafe { call!(cuStreamQuery(stream.raw.0)) }) {
            Err(error) if error.code() == Some(CUresult::CUDA_ERROR_NOT_READY as i64) => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn dialect(&self) -> &dyn Dialect {
        &CudaDialect
    }

    fn compiler_identity(&self) -> Result<String> {
        self.nvrtc.identity()
    }

    fn image_target(&self) -> Option<String> {
        Some(format!("CUDA sm_{}", self.capability))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.nvrtc.compile(source)
    }

    fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>>> {
        self.nvrtc.compile_apart(source)
    }

    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Self::Function> {
        let name = CString::new(entry_point).map_err(RuntimeError::new)?;
        let mut module = ptr::null_mut();
        let mut function = ptr::null_mut();
        // SAFETY: the caller guarantees that `compile` produced the image, so it is a complete
        // cubin or NUL-terminated PTX. `name` is a C string, and `module` and `function` are locals
        // for the driver to write to.
        self.context.enter(|| unsafe {
            call!(cuModuleLoadData(&raw mut module, image.as_ptr().cast()))?;
            call!(cuModuleGetFunction(&raw mut function, module, name.as_ptr()))
        })?;
        Ok(Handle((function, module)))
    }

    fn constants(&self, &Handle((_, module)): &Self::Function) -> Result<NonNull<u8>> {
        let name = CString::new(CONSTANTS).expect("the name has no NUL");
        let mut address = 0;
        // SAFETY: modules are never unloaded, `name` is a C string, and `address` is a local for
        // the driver to write to. The driver accepts a null pointer for the size.
        self.context.enter(|| unsafe {
            call!(cuModuleGetGlobal_v2(&raw mut address, ptr::null_mut(), module, name.as_ptr()))
        })?;
        pointer(address)
    }

    fn resident_groups(&self, function: &Self::Function, group_size: usize) -> Result<usize> {
        let mut groups = 0;
        let size = group_size as c_int;
        // SAFETY: the function's module is never unloaded, and `groups` is a local for the driver
        // to write to.
        self.context.enter(|| unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &raw mut groups,
                function.0.0,
                size,
                0
            ))
        })?;
        Ok(groups as usize * attribute(self.device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?)
    }

    fn resources(&self, function: &Self::Function) -> Option<Resources> {
        let read = |attribute| {
            let mut value = 0;
            // SAFETY: the function's module is never unloaded, and `value` is a local for the
            // driver to write to.
            let call =
                || unsafe { call!(cuFuncGetAttribute(&raw mut value, attribute, function.0.0)) };
            self.context.enter(call).ok().map(|()| value as usize)
        };
        let registers = read(CU_FUNC_ATTRIBUTE_NUM_REGS)?;
        Some(Resources::new(registers, read(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?))
    }

    fn peak_bandwidth(&self) -> Option<f64> {
        let kilohertz = attribute(self.device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).ok()?;
        let bits = attribute(self.device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH).ok()?;
        // The bus moves data on both edges of the clock.
        Some(2e3 * kilohertz as f64 * bits as f64 / 8.0).filter(|peak| *peak > 0.0)
    }

    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        let mut event = ptr::null_mut();
        // SAFETY: the stream is valid while it is borrowed, and `event` is a local for the driver
        // to write to. The event is destroyed only on failure, when it is not returned.
        self.context.enter(|| unsafe {
            call!(cuEventCreate(&raw mut event, CU_EVENT_DEFAULT as u32))?;
            call!(cuEventRecord(event, stream.raw.0))
                .inspect_err(|_| drop(call!(cuEventDestroy_v2(event))))
        })?;
        Ok(Timestamp(event.expose_provenance()))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller guarantees that both timestamps came from this driver and have not
        // been destroyed, so they are live events. `milliseconds` is a local for the driver to
        // write to.
        let measure =
            || unsafe { call!(cuEventElapsedTime(&raw mut milliseconds, event(from), event(to))) };
        match self.context.enter(measure) {
            Err(error) if error.code() == Some(CUresult::CUDA_ERROR_NOT_READY as i64) => Ok(None),
            other => other.map(|()| {
                Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3)
                    .ok()
                    .or(Some(Duration::ZERO))
            }),
        }
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result<()> {
        // SAFETY: the caller guarantees that the timestamp came from this driver and is not used
        // again. If the event is still pending, the driver keeps it until it has completed.
        self.context.enter(|| unsafe { call!(cuEventDestroy_v2(event(timestamp))) })
    }

    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        function: &Self::Function,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let mut parameters: [*mut c_void; 1] = [arguments.as_ptr().cast_mut().cast()];
        let groups = grid.groups as u32;
        let size = grid.group_size as u32;
        let parameters = parameters.as_mut_ptr();
        // SAFETY: the caller guarantees that `arguments` holds the kernel's one parameter, and that
        // the memory which it points to stays valid until the kernel has finished. The driver only
        // reads the parameter, and copies it before the call returns.
        self.context.enter(|| unsafe {
            call!(cuLaunchKernel(
                function.0.0,
                groups,
                1,
                1,
                size,
                1,
                1,
                0,
                stream.raw.0,
                parameters,
                ptr::null_mut()
            ))
        })
    }

    fn begin_capture(&self, stream: &Self::Stream) -> Result<()> {
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the only handle passed is the stream's, which is valid while the stream is
        // borrowed.
        self.context.enter(|| unsafe { call!(cuStreamBeginCapture_v2(stream.raw.0, mode)) })
    }

    fn end_capture(&self, stream: &Self::Stream) -> Result<GraphHandle> {
        let mut graph = ptr::null_mut();
        let mut ready = ptr::null_mut();
        // SAFETY: the stream is valid while it is borrowed, and `graph` and `ready` are locals for
        // the driver to write to. An executable graph does not depend on the graph that it was
        // instantiated from, so that one can be destroyed.
        self.context.enter(|| unsafe {
            call!(cuStreamEndCapture(stream.raw.0, &raw mut graph))?;
            let instantiated = call!(cuGraphInstantiateWithFlags(&raw mut ready, graph, 0u64));
            instantiated.and(call!(cuGraphDestroy(graph)))
        })?;
        Ok(GraphHandle(ready.cast()))
    }

    unsafe fn launch_graph(&self, graph: GraphHandle, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the caller guarantees that the graph has not been destroyed, and that the memory
        // of its operations stays valid until they have finished. The stream is valid while it is
        // borrowed.
        self.context.enter(|| unsafe { call!(cuGraphLaunch(graph.0.cast(), stream.raw.0)) })
    }

    unsafe fn destroy_graph(&self, graph: GraphHandle) -> Result<()> {
        // SAFETY: the caller guarantees that the graph's launches have finished, and that it is not
        // used again.
        self.context.enter(|| unsafe { call!(cuGraphExecDestroy(graph.0.cast())) })
    }
}

fn pointer(address: CUdeviceptr) -> Result<NonNull<u8>> {
    NonNull::new(ptr::with_exposed_provenance_mut(address as usize))
        .ok_or_else(|| RuntimeError::new("the driver gave a null pointer"))
}

fn event(timestamp: Timestamp) -> CUevent {
    ptr::with_exposed_provenance_mut(timestamp.0)
}

fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.expose_provenance() as CUdeviceptr
}

fn device(index: usize) -> Result<CUdevice> {
    let mut device = 0;
    // SAFETY: `device` is a local for the driver to write to, and the driver checks the index.
    unsafe { call!(cuDeviceGet(&raw mut device, index as c_int)) }.map(|()| device)
}

fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<usize> {
    let mut value = 0;
    // SAFETY: `value` is a local for the driver to write to, and the driver checks the device.
    unsafe { call!(cuDeviceGetAttribute(&raw mut value, attribute, device)) }
        .map(|()| value as usize)
}

/// The newest major version of CUDA that the installed driver supports.
fn cuda_major() -> Result<u32> {
    let mut version = 0;
    // SAFETY: `version` is a local for the driver to write to.
    unsafe { call!(cuDriverGetVersion(&raw mut version)) }.map(|()| version as u32 / 1000)
}

fn capability(device: CUdevice) -> Result<u32> {
    let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok((10 * major + attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32)
}

fn compiler(device: CUdevice) -> Result<Nvrtc> {
    Nvidia::from_environment(capability(device)?, cuda_major()?)
}

fn describe(device: CUdevice) -> Result<DeviceInfo> {
    let mut name = [0u8; 256];
    let mut memory = 0;
    // SAFETY: `name` and `memory` are locals for the driver to write to. The driver writes at most
    // 255 of the 256 bytes of `name`, so the last byte stays zero.
    unsafe {
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        call!(cuDeviceTotalMem_v2(&raw mut memory, device))?;
    }
    let name = CStr::from_bytes_until_nul(&name).map_err(RuntimeError::new)?.to_string_lossy();
    let threads = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
        * attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    let mut info = DeviceInfo::new(name, format!("sm_{}", capability(device)?), threads);
    info.memory = Some(memory);
    Ok(info)
}
