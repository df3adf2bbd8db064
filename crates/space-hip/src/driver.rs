//! The calls into AMD's runtime.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::time::Duration;

use hip_runtime_sys::hipFunction_attribute::{
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_NUM_REGS,
};
use hip_runtime_sys::{
    self as sys, hipDeviceProp_t, hipError_t, hipEvent_t, hipFunction_t, hipModule_t, hipStream_t,
};
use space_device::{
    CONSTANTS, DeviceInfo, Dialect, Driver, GraphHandle, Grid, MemoryKind, Resources, RuntimeError,
    Timestamp, require_compiler,
};

use crate::managed::Migration;
use crate::runtime::Runtime;
use crate::{Amd, HipDialect, HipRtc};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The handles that stand for the null stream, and for another stream in each thread.
const LEGACY_STREAM: usize = 1;
const PER_THREAD_STREAM: usize = 2;

/// A device, by its number.
pub struct HipDriver {
    runtime: &'static Runtime,
    device: c_int,
    compute_units: usize,
    /// As the runtime names it, with its features.
    architecture: String,
    hiprtc: HipRtc,
    migration: Migration,
}

/// An object of one device's that the backend never destroys.
pub struct Handle<T> {
    raw: T,
    device: c_int,
}

// SAFETY: any thread may use the runtime's handles.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl HipDriver {
    /// Runs `calls` with `device` as the thread's current one, and then puts the caller's back.
    #[inline]
    fn on<R>(&self, device: c_int, calls: impl FnOnce(&Runtime) -> Result<R>) -> Result<R> {
        let runtime = self.runtime;
        let mut current = 0;
        // SAFETY: the pointer is valid, and the runtime checks a device's number.
        unsafe {
            runtime.hipGetDevice(&mut current)?;
            if current == device {
                return calls(runtime);
            }
            runtime.hipSetDevice(device)?;
            let result = calls(runtime);
            runtime.hipSetDevice(current).and(result)
        }
    }
}

// SAFETY: each method is the runtime's call of that meaning, and a HIP stream runs in order.
unsafe impl Driver for HipDriver {
    type Stream = Handle<hipStream_t>;
    type Function = Handle<(hipFunction_t, hipModule_t)>;

    const POLLS_PINNED_MEMORY: bool = true;
    /// 4 KiB, less the hidden arguments that the runtime appends.
    const PARAMETER_LIMIT: usize = 4096 - 256;
    const LANES: usize = 32;
    // ROCm 6 recurses without end over two forked streams that have waited for each other.
    const GRAPH_BRANCHES: usize = 2;
    const TIMESTAMPS: bool = true;
    const STAGES_COPIES: bool = true;
    const CONSTANT_LIMIT: usize = 32 << 10;

    fn devices() -> Result<Vec<DeviceInfo>> {
        const ADVICE: &str =
            "HIP needs an AMD GPU, the amdgpu driver, and access to /dev/kfd and /dev/dri";
        let runtime = Runtime::get()?;
        let mut count = 0;
        // SAFETY: the pointer is valid.
        unsafe { runtime.hipGetDeviceCount(&mut count) }
            .map_err(|error| error.with_advice(ADVICE))?;
        let devices = (0..count).map(|device| Ok(describe(&properties(runtime, device)?)));
        let devices = devices.collect::<Result<Vec<_>>>()?;
        let first = devices.first().ok_or_else(|| RuntimeError::new(ADVICE))?;
        require_compiler(|| Amd::compiler(&first.architecture).identity())?;
        Ok(devices)
    }

    fn open(index: usize) -> Result<Self> {
        let runtime = Runtime::get()?;
        let device = index.try_into().map_err(RuntimeError::new)?;
        let properties = properties(runtime, device)?;
        let architecture = text(&properties.gcnArchName);
        let hiprtc = Amd::compiler(&architecture);
        let migration = Migration::new(&architecture, properties.integrated != 0);
        let compute_units = properties.multiProcessorCount as usize;
        Ok(Self { runtime, device, compute_units, architecture, hiprtc, migration })
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        if kind == MemoryKind::Shared {
            self.migration.warn_once();
        }
        // Only coherent memory shows the host a kernel's writes while the kernel runs.
        let pinned =
            sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        let mut pointer = ptr::null_mut();
        // SAFETY: the pointer is valid.
        self.on(self.device, |hip| unsafe {
            match kind {
                MemoryKind::Shared => {
                    hip.hipMallocManaged(&mut pointer, bytes, sys::hipMemAttachGlobal)
                }
                MemoryKind::Pinned => hip.hipHostMalloc(&mut pointer, bytes, pinned),
                _ => hip.hipMalloc(&mut pointer, bytes),
            }
        })?;
        NonNull::new(pointer.cast())
            .ok_or_else(|| RuntimeError::new("the runtime gave a null pointer"))
    }

    fn mechanism(kind: MemoryKind) -> &'static str {
        match kind {
            MemoryKind::Shared => "hipMallocManaged",
            MemoryKind::Pinned => "hipHostMalloc",
            _ => "hipMalloc",
        }
    }

    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: the memory is the caller's promise, and is freed by the call that matches its kind.
        self.on(self.device, |hip| unsafe {
            match kind {
                MemoryKind::Pinned => hip.hipHostFree(pointer.as_ptr().cast()),
                _ => hip.hipFree(pointer.as_ptr().cast()),
            }
        })
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid.
        self.on(self.device, |hip| unsafe {
            hip.hipStreamCreateWithFlags(&mut raw, sys::hipStreamNonBlocking)
        })?;
        Ok(Handle { raw, device: self.device })
    }

    fn native_stream(&self, stream: &Self::Stream) -> *mut c_void {
        stream.raw.cast()
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<Self::Stream> {
        let device = self.device;
        let mut owner = 0;
        let raw = match native.addr() {
            0 | LEGACY_STREAM => return Ok(Handle { raw: ptr::null_mut(), device }),
            PER_THREAD_STREAM => {
                return Err(RuntimeError::new(
                    "hipStreamPerThread is not one stream for all threads",
                ));
            }
            _ => native.cast(),
        };
        // SAFETY: the stream is the caller's promise, and the pointer is valid.
        unsafe { self.runtime.hipStreamGetDevice(raw, &mut owner) }?;
        if owner != device {
            return Err(RuntimeError::new(format_args!("the stream belongs to device {owner}")));
        }
        Ok(Handle { raw, device })
    }

    unsafe fn destroy_native_stream(&self, native: *mut c_void) -> Result<()> {
        if native.addr() <= PER_THREAD_STREAM {
            return Ok(());
        }
        // SAFETY: the stream is the caller's promise.
        self.on(self.device, |hip| unsafe { hip.hipStreamDestroy(native.cast()) })
    }

    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        let by_address = sys::hipMemcpyKind::hipMemcpyDefault;
        // SAFETY: the memory is the caller's promise.
        self.on(stream.device, |hip| unsafe {
            hip.hipMemcpyAsync(to.0.cast(), from.0.cast(), bytes, by_address, stream.raw)
        })
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the memory is the caller's promise.
        self.on(stream.device, |hip| unsafe { hip.hipMemsetAsync(to.cast(), 0, bytes, stream.raw) })
    }

    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<()> {
        let mut event = ptr::null_mut();
        // An event is recorded only on the device that made it, but any device may wait for it.
        // SAFETY: the streams are alive. A wait that is queued outlives its event.
        self.on(other.device, |hip| unsafe {
            hip.hipEventCreateWithFlags(&mut event, sys::hipEventDisableTiming)?;
            let waited = hip.hipEventRecord(event, other.raw).and_then(|()| {
                self.on(stream.device, |hip| hip.hipStreamWaitEvent(stream.raw, event, 0))
            });
            waited.and(hip.hipEventDestroy(event))
        })
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the stream is alive.
        self.on(stream.device, |hip| unsafe { hip.hipStreamSynchronize(stream.raw) })
    }

    fn synchronize_device(&self) -> Result<()> {
        // SAFETY: the device is current.
        self.on(self.device, |hip| unsafe { hip.hipDeviceSynchronize() })
    }

    fn is_idle(&self, stream: &Self::Stream) -> Result<bool> {
        // SAFETY: the stream is alive.
        match self.on(stream.device, |hip| unsafe { hip.hipStreamQuery(stream.raw) }) {
            Err(error) if error.code() == Some(hipError_t::hipErrorNotReady as i64) => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn dialect(&self) -> &dyn Dialect {
        &HipDialect
    }

    fn compiler_identity(&self) -> Result<String> {
        self.hiprtc.identity()
    }

    fn image_target(&self) -> Option<String> {
        Some(format!("HIP {}", self.architecture))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.hiprtc.compile(source).map_err(space_device::blame_temporary_folder)
    }

    fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>>> {
        self.hiprtc.compile_apart(source)
    }

    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Self::Function> {
        // A module keeps pointing into its image, which must therefore last as long as it does.
        let image = image.to_vec().leak();
        let name = CString::new(entry_point).map_err(RuntimeError::new)?;
        let mut module = ptr::null_mut();
        let mut raw = ptr::null_mut();
        // SAFETY: the image is a whole code object, and the pointers are valid.
        self.on(self.device, |hip| unsafe {
            hip.hipModuleLoadData(&mut module, image.as_ptr().cast())?;
            hip.hipModuleGetFunction(&mut raw, module, name.as_ptr())
        })?;
        Ok(Handle { raw: (raw, module), device: self.device })
    }

    fn constants(&self, function: &Self::Function) -> Result<NonNull<u8>> {
        let name = CString::new(CONSTANTS).expect("the name has no NUL");
        let mut address = ptr::null_mut();
        let mut bytes = 0;
        // SAFETY: the module is loaded, and the pointers are valid.
        self.on(function.device, |hip| unsafe {
            hip.hipModuleGetGlobal(&mut address, &mut bytes, function.raw.1, name.as_ptr())
        })?;
        NonNull::new(address.cast())
            .ok_or_else(|| RuntimeError::new("the runtime gave a null pointer"))
    }

    fn resident_groups(&self, function: &Self::Function, group_size: usize) -> Result<usize> {
        let mut groups = 0;
        let size = group_size as c_int;
        // SAFETY: the function is loaded, and the pointer is valid.
        self.on(function.device, |hip| unsafe {
            hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut groups,
                function.raw.0,
                size,
                0,
            )
        })?;
        Ok(groups.max(1) as usize * self.compute_units)
    }

    fn resources(&self, function: &Self::Function) -> Option<Resources> {
        let read = |attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the pointer is valid.
            let asked = self.on(function.device, |hip| unsafe {
                hip.hipFuncGetAttribute(&mut value, attribute, function.raw.0)
            });
            asked.ok().and_then(|()| usize::try_from(value).ok())
        };
        // A kernel has at least one register, so none means that the runtime does not know.
        let registers = read(HIP_FUNC_ATTRIBUTE_NUM_REGS).filter(|registers| *registers > 0)?;
        Some(Resources::new(registers, read(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?))
    }

    fn peak_bandwidth(&self) -> Option<f64> {
        let device = properties(self.runtime, self.device).ok()?;
        let transfers = transfers_per_cycle(&text(&device.gcnArchName))?;
        let hertz = 1e3 * f64::from(device.memoryClockRate);
        Some(transfers * hertz * f64::from(device.memoryBusWidth) / 8.0).filter(|peak| *peak > 0.0)
    }

    fn timestamp(&self, stream: &Self::Stream) -> Result<Timestamp> {
        let mut event = ptr::null_mut();
        // SAFETY: the stream is alive, and the pointer is valid.
        self.on(stream.device, |hip| unsafe {
            hip.hipEventCreateWithFlags(&mut event, sys::hipEventDefault)?;
            hip.hipEventRecord(event, stream.raw).inspect_err(|_| drop(hip.hipEventDestroy(event)))
        })?;
        Ok(Timestamp(event.expose_provenance()))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        let mut milliseconds = 0.0;
        // SAFETY: the events are the caller's promise, and the pointer is valid.
        let measured = self.on(self.device, |hip| unsafe {
            hip.hipEventElapsedTime(&mut milliseconds, event(from), event(to))
        });
        let time = Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default();
        match measured {
            Err(error) if error.code() == Some(hipError_t::hipErrorNotReady as i64) => Ok(None),
            other => other.map(|()| Some(time)),
        }
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result<()> {
        // SAFETY: the event is the caller's promise. The runtime keeps it until it has happened.
        self.on(self.device, |hip| unsafe { hip.hipEventDestroy(event(timestamp)) })
    }

    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        function: &Self::Function,
        Grid { groups, group_size, .. }: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let mut parameter: *mut c_void = arguments.as_ptr().cast_mut().cast();
        let groups = groups as u32;
        let size = group_size as u32;
        let none = ptr::null_mut();
        // SAFETY: the one parameter is the caller's promise, and the runtime only copies it.
        self.on(stream.device, |hip| unsafe {
            let function = function.raw.0;
            let stream = stream.raw;
            hip.hipModuleLaunchKernel(
                function,
                groups,
                1,
                1,
                size,
                1,
                1,
                0,
                stream,
                &mut parameter,
                none,
            )
        })
    }

    fn begin_capture(&self, stream: &Self::Stream) -> Result<()> {
        let mode = hip_runtime_sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
        // SAFETY: the stream is alive.
        self.on(stream.device, |hip| unsafe { hip.hipStreamBeginCapture(stream.raw, mode) })
    }

    fn end_capture(&self, stream: &Self::Stream) -> Result<GraphHandle> {
        let mut graph = ptr::null_mut();
        let mut ready = ptr::null_mut();
        // SAFETY: the stream is alive and the pointers are valid. What is instantiated needs its graph no more.
        self.on(stream.device, |hip| unsafe {
            hip.hipStreamEndCapture(stream.raw, &mut graph)?;
            hip.hipGraphInstantiateWithFlags(&mut ready, graph, 0).and(hip.hipGraphDestroy(graph))
        })?;
        Ok(GraphHandle(ready))
    }

    unsafe fn launch_graph(&self, graph: GraphHandle, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the graph is the caller's promise.
        self.on(stream.device, |hip| unsafe { hip.hipGraphLaunch(graph.0, stream.raw) })
    }

    unsafe fn destroy_graph(&self, graph: GraphHandle) -> Result<()> {
        // SAFETY: the graph is the caller's promise.
        self.on(self.device, |hip| unsafe { hip.hipGraphExecDestroy(graph.0) })
    }
}

fn event(timestamp: Timestamp) -> hipEvent_t {
    ptr::with_exposed_provenance_mut(timestamp.0)
}

/// How often the memory's bus moves data in a cycle of the clock that the runtime reports. That
/// depends on the kind of memory, which the runtime does not report, so an unknown card has no peak.
fn transfers_per_cycle(architecture: &str) -> Option<f64> {
    match architecture.split(':').next()? {
        // HBM2 and HBM2e.
        "gfx900" | "gfx906" | "gfx908" | "gfx90a" => Some(2.0),
        // HBM3 and HBM3e.
        "gfx942" | "gfx950" => Some(4.0),
        _ => None,
    }
}

fn properties(runtime: &Runtime, device: c_int) -> Result<hipDeviceProp_t> {
    let mut properties = hipDeviceProp_t::default();
    // SAFETY: the pointer is valid, and the runtime checks the device's number.
    unsafe { runtime.hipGetDevicePropertiesR0000(&mut properties, device) }.map(|()| properties)
}

fn describe(device: &hipDeviceProp_t) -> DeviceInfo {
    let threads = device.multiProcessorCount as usize * device.maxThreadsPerMultiProcessor as usize;
    let mut info = DeviceInfo::new(text(&device.name), text(&device.gcnArchName), threads);
    info.memory = Some(device.totalGlobalMem);
    info
}

fn text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|letter| letter.to_ne_bytes()[0]).take_while(|byte| *byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}
