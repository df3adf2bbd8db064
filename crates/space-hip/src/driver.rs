//! Implements [`Driver`] with AMD's HIP runtime.
//!
//! The backend never destroys a module or a stream that it has created, so their handles stay valid
//! for the rest of the program. A stream that was adopted from the caller stays valid until its
//! [`Handle`] is dropped, as `Driver::adopt_stream` requires.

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

/// The handle of `hipStreamLegacy`, which is another name for the null stream.
const LEGACY_STREAM: usize = 1;
/// The handle of `hipStreamPerThread`, which refers to a different stream in each thread.
const PER_THREAD_STREAM: usize = 2;

/// An open HIP device.
pub struct HipDriver {
    runtime: &'static Runtime,
    device: c_int,
    compute_units: usize,
    /// The architecture as the runtime names it, with its features, such as
    /// `gfx90a:sramecc+:xnack-`.
    architecture: String,
    hiprtc: HipRtc,
    migration: Migration,
}

/// A handle to an object of the HIP runtime, and the device that the object belongs to. Dropping
/// the handle does not destroy the object.
pub struct Handle<T> {
    raw: T,
    device: c_int,
}

// SAFETY: this module wraps only handles of the HIP runtime, which are not tied to a thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: this module wraps only handles of the HIP runtime. It never dereferences them, and the
// runtime allows concurrent calls with the same handle.
unsafe impl<T> Sync for Handle<T> {}

impl HipDriver {
    /// Runs `calls` with `device` as the thread's current device, and then restores the previous
    /// one.
    #[inline]
    fn on<R>(&self, device: c_int, calls: impl FnOnce(&Runtime) -> Result<R>) -> Result<R> {
        let runtime = self.runtime;
        let mut current = 0;
        // SAFETY: `current` is a local for the runtime to write to, and the runtime checks device
        // numbers.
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

// SAFETY: each method makes the HIP runtime call that does what the method documents, and touches
// no other memory. A HIP stream runs its operations in order, and each sees the writes of the
// earlier ones.
unsafe impl Driver for HipDriver {
    type Stream = Handle<hipStream_t>;
    type Function = Handle<(hipFunction_t, hipModule_t)>;

    const POLLS_PINNED_MEMORY: bool = true;
    /// 4 KiB, less the hidden arguments that the runtime appends.
    const PARAMETER_LIMIT: usize = 4096 - 256;
    const LANES: usize = 32;
    // With more branches, two forked streams could wait for each other during a capture, which
    // sends ROCm 6 into infinite recursion.
    const GRAPH_BRANCHES: usize = 2;
    const TIMESTAMPS: bool = true;
    const STAGES_COPIES: bool = true;
    const CONSTANT_LIMIT: usize = 32 << 10;

    fn devices() -> Result<Vec<DeviceInfo>> {
        const ADVICE: &str =
            "HIP needs an AMD GPU, the amdgpu driver, and access to /dev/kfd and /dev/dri";
        let runtime = Runtime::get()?;
        let mut count = 0;
        // SAFETY: `count` is a local for the runtime to write to.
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
        // The host sees a running kernel's writes only if the pinned memory is coherent.
        let pinned =
            sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        let mut pointer = ptr::null_mut();
        // SAFETY: `pointer` is a local for the runtime to write to.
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
        // SAFETY: the caller guarantees that `allocate` returned the pointer for `kind`, and that
        // all work on it has finished. Each kind is freed by the call that matches its allocation.
        self.on(self.device, |hip| unsafe {
            match kind {
                MemoryKind::Pinned => hip.hipHostFree(pointer.as_ptr().cast()),
                _ => hip.hipFree(pointer.as_ptr().cast()),
            }
        })
    }

    fn new_stream(&self) -> Result<Self::Stream> {
        let mut raw = ptr::null_mut();
        // SAFETY: `raw` is a local for the runtime to write to.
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
        // SAFETY: the caller guarantees that `native` is a valid `hipStream_t`, and `owner` is a
        // local for the runtime to write to.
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
        // SAFETY: the caller guarantees that `native` is an adopted stream whose work has finished,
        // and that it is not used again. The default streams were excluded above.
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
        // SAFETY: the caller guarantees that both ranges stay valid until the copy has finished,
        // and that they do not overlap. The stream is valid while it is borrowed.
        self.on(stream.device, |hip| unsafe {
            hip.hipMemcpyAsync(to.0.cast(), from.0.cast(), bytes, by_address, stream.raw)
        })
    }

    unsafe fn zero(&self, stream: &Self::Stream, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the range is this backend's memory, and stays valid
        // until it has been zeroed. The stream is valid while it is borrowed.
        self.on(stream.device, |hip| unsafe { hip.hipMemsetAsync(to.cast(), 0, bytes, stream.raw) })
    }

    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<()> {
        let mut event = ptr::null_mut();
        // An event can be recorded only on the device that created it, but any device may wait for
        // it.
        //
        // SAFETY: both streams are valid while they are borrowed, and `event` is used only after it
        // has been created. A wait that has been queued stays in effect after its event is
        // destroyed.
        self.on(other.device, |hip| unsafe {
            hip.hipEventCreateWithFlags(&mut event, sys::hipEventDisableTiming)?;
            let waited = hip.hipEventRecord(event, other.raw).and_then(|()| {
                self.on(stream.device, |hip| hip.hipStreamWaitEvent(stream.raw, event, 0))
            });
            waited.and(hip.hipEventDestroy(event))
        })
    }

    fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the only argument is the stream's handle, which is valid while the stream is
        // borrowed.
        self.on(stream.device, |hip| unsafe { hip.hipStreamSynchronize(stream.raw) })
    }

    fn synchronize_device(&self) -> Result<()> {
        // SAFETY: the call takes no arguments, and acts on the device that `on` has made current.
        self.on(self.device, |hip| unsafe { hip.hipDeviceSynchronize() })
    }

    fn is_idle(&self, stream: &Self::Stream) -> Result<bool> {
        // SAFETY: the only argument is the stream's handle, which is valid while the stream is
        // borrowed.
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
        // A module keeps pointers into its image, and is never unloaded, so the image is leaked.
        let image = image.to_vec().leak();
        let name = CString::new(entry_point).map_err(RuntimeError::new)?;
        let mut module = ptr::null_mut();
        let mut raw = ptr::null_mut();
        // SAFETY: the caller guarantees that `compile` produced the image, so it is a complete code
        // object, and the leaked copy outlives the module. `name` is a C string, and `module` and
        // `raw` are locals for the runtime to write to.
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
        // SAFETY: modules are never unloaded, `name` is a C string, and `address` and `bytes` are
        // locals for the runtime to write to.
        self.on(function.device, |hip| unsafe {
            hip.hipModuleGetGlobal(&mut address, &mut bytes, function.raw.1, name.as_ptr())
        })?;
        NonNull::new(address.cast())
            .ok_or_else(|| RuntimeError::new("the runtime gave a null pointer"))
    }

    fn resident_groups(&self, function: &Self::Function, group_size: usize) -> Result<usize> {
        let mut groups = 0;
        let size = group_size as c_int;
        // SAFETY: the function's module is never unloaded, and `groups` is a local for the runtime
        // to write to.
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
            // SAFETY: the function's module is never unloaded, and `value` is a local for the
            // runtime to write to.
            let asked = self.on(function.device, |hip| unsafe {
                hip.hipFuncGetAttribute(&mut value, attribute, function.raw.0)
            });
            asked.ok().and_then(|()| usize::try_from(value).ok())
        };
        // Every kernel uses at least one register, so zero means that the runtime does not know.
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
        // SAFETY: the stream is valid while it is borrowed, and `event` is a local for the runtime
        // to write to. The event is destroyed only on failure, when it is not returned.
        self.on(stream.device, |hip| unsafe {
            hip.hipEventCreateWithFlags(&mut event, sys::hipEventDefault)?;
            hip.hipEventRecord(event, stream.raw).inspect_err(|_| drop(hip.hipEventDestroy(event)))
        })?;
        Ok(Timestamp(event.expose_provenance()))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller guarantees that both timestamps came from this driver and have not
        // been destroyed, so they are live events. `milliseconds` is a local for the runtime to
        // write to.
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
        // SAFETY: the caller guarantees that the timestamp came from this driver and is not used
        // again. If the event is still pending, the runtime keeps it until it has completed.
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
        // SAFETY: the caller guarantees that `arguments` holds the kernel's one parameter, and that
        // the memory which it points to stays valid until the kernel has finished. The runtime only
        // reads the parameter, and copies it before the call returns.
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
        // SAFETY: the only handle passed is the stream's, which is valid while the stream is
        // borrowed.
        self.on(stream.device, |hip| unsafe { hip.hipStreamBeginCapture(stream.raw, mode) })
    }

    fn end_capture(&self, stream: &Self::Stream) -> Result<GraphHandle> {
        let mut graph = ptr::null_mut();
        let mut ready = ptr::null_mut();
        // SAFETY: the stream is valid while it is borrowed, and `graph` and `ready` are locals for
        // the runtime to write to. An executable graph does not depend on the graph that it was
        // instantiated from, so that one can be destroyed.
        self.on(stream.device, |hip| unsafe {
            hip.hipStreamEndCapture(stream.raw, &mut graph)?;
            hip.hipGraphInstantiateWithFlags(&mut ready, graph, 0).and(hip.hipGraphDestroy(graph))
        })?;
        Ok(GraphHandle(ready))
    }

    unsafe fn launch_graph(&self, graph: GraphHandle, stream: &Self::Stream) -> Result<()> {
        // SAFETY: the caller guarantees that the graph has not been destroyed, and that the memory
        // of its operations stays valid until they have finished. The stream is valid while it is
        // borrowed.
        self.on(stream.device, |hip| unsafe { hip.hipGraphLaunch(graph.0, stream.raw) })
    }

    unsafe fn destroy_graph(&self, graph: GraphHandle) -> Result<()> {
        // SAFETY: the caller guarantees that the graph's launches have finished, and that it is not
        // used again.
        self.on(self.device, |hip| unsafe { hip.hipGraphExecDestroy(graph.0) })
    }
}

fn event(timestamp: Timestamp) -> hipEvent_t {
    ptr::with_exposed_provenance_mut(timestamp.0)
}

/// The number of data transfers on the memory bus per cycle of the memory clock that the runtime
/// reports. It depends on the type of memory, which the runtime does not report, so it is `None`
/// for an architecture that is not listed here.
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
    // SAFETY: `properties` is a local for the runtime to write to, and has the layout that the
    // `R0000` version of the function expects. The runtime checks the device number.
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
