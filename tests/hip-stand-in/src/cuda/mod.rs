//! The platform that uses NVIDIA GPUs in place of AMD's. Unlike the platform on the CPU, it really
//! runs streams and threads concurrently.

use std::ffi::{CStr, c_int, c_uint};
use std::path::Path;
use std::ptr;

use space_cuda::{Nvidia, Nvrtc};
use space_device::{Library, MemoryKind, RuntimeError};

use crate::platform::{Code, Device, NOT_FOUND, Object, Platform, Result, require};

const WARP_SIZE: c_int = 10;
const MULTIPROCESSORS: c_int = 16;
const MEMORY_CLOCK_RATE: c_int = 36;
const MEMORY_BUS_WIDTH: c_int = 37;
const THREADS_PER_MULTIPROCESSOR: c_int = 39;
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
const ATTACH_GLOBAL: c_uint = 1;
const RELAXED_CAPTURE: c_uint = 2;
const PORTABLE_AND_MAPPED: c_uint = 3;

/// Calls a function of the CUDA driver by name: `call!(driver, cuFunction(arguments))`.
///
/// The function's type is inferred from the arguments, so the call is sound only if they have the
/// types that `cuda.h` declares. Handles are passed as `usize`. Every call in this file follows
/// that rule, and its `SAFETY` comment covers the values.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        $driver
            .function::<unsafe extern "C" fn($(call!(@any $argument)),*) -> Code>(stringify!($function))
            .or(Err(NOT_FOUND))
            .and_then(|function| {
                let code = function($($argument),*);
                require(code == 0, code)
            })
    };
    (@any $argument:expr) => { _ };
}

pub(crate) struct Cuda {
    driver: Library,
    devices: Vec<Device>,
    /// The primary context and the compiler of each device.
    contexts: Vec<(usize, Nvrtc)>,
}

impl Cuda {
    pub(crate) fn open() -> Result<Self, RuntimeError> {
        // SAFETY: opening a library runs its code. `libcuda.so.1` is NVIDIA's driver, which we
        // trust.
        let driver = unsafe { Library::open(Path::new("libcuda.so.1")) }?;
        let mut cuda = Self { driver, devices: Vec::new(), contexts: Vec::new() };
        cuda.add_devices()
            .map_err(|code| RuntimeError::new(format_args!("the CUDA driver gave error {code}")))?;
        Ok(cuda)
    }

    fn add_devices(&mut self) -> Result {
        let driver = &self.driver;
        let mut count = 0i32;
        let mut version = 0u32;
        // SAFETY: every output pointer is to a local variable of the type that the driver writes.
        // The driver may write only 127 of the 128 bytes of `name`, so the name is NUL-terminated.
        unsafe {
            call!(driver, cuInit(0u32))?;
            call!(driver, cuDeviceGetCount(&raw mut count))?;
            call!(driver, cuDriverGetVersion(&raw mut version))?;
            for index in 0..count {
                let mut device = 0i32;
                let mut context = 0usize;
                let mut memory = 0usize;
                let mut name = [0; 128];
                call!(driver, cuDeviceGet(&raw mut device, index))?;
                call!(driver, cuDevicePrimaryCtxRetain(&raw mut context, device))?;
                call!(driver, cuDeviceTotalMem_v2(&raw mut memory, device))?;
                call!(driver, cuDeviceGetName(name.as_mut_ptr(), 127i32, device))?;
                let attribute = |attribute: c_int| {
                    let mut value = 0u32;
                    call!(driver, cuDeviceGetAttribute(&raw mut value, attribute, device))
                        .map(|()| value)
                };
                let capability = 10 * attribute(CAPABILITY_MAJOR)? + attribute(CAPABILITY_MINOR)?;
                let name = CStr::from_ptr(name.as_ptr()).to_string_lossy();
                self.contexts.push((context, Nvidia::compiler(capability, version / 1000)));
                self.devices.push(Device {
                    name: format!("HIP stand-in on {name}"),
                    architecture: format!("sm_{capability}"),
                    memory,
                    lanes: attribute(WARP_SIZE)?,
                    compute_units: attribute(MULTIPROCESSORS)?,
                    threads_per_unit: attribute(THREADS_PER_MULTIPROCESSOR)?,
                    memory_kilohertz: attribute(MEMORY_CLOCK_RATE)?,
                    memory_bus_bits: attribute(MEMORY_BUS_WIDTH)?,
                });
            }
        }
        Ok(())
    }

    /// Makes the context of `device` current on this thread, and returns the driver.
    fn on(&self, device: usize) -> Result<&Library> {
        // SAFETY: the context must be live. `add_devices` retained it, and it is never released.
        unsafe { call!(self.driver, cuCtxSetCurrent(self.contexts[device].0)) }
            .map(|()| &self.driver)
    }
}

impl Platform for Cuda {
    fn devices(&self) -> &[Device] {
        &self.devices
    }

    fn allocate(&self, device: usize, kind: MemoryKind, bytes: usize) -> Result<*mut u8> {
        let driver = self.on(device)?;
        let mut pointer = ptr::null_mut();
        let to = &raw mut pointer;
        // SAFETY: each call writes one pointer through `to`, which points to a local variable.
        unsafe {
            match kind {
                MemoryKind::Shared => call!(driver, cuMemAllocManaged(to, bytes, ATTACH_GLOBAL)),
                MemoryKind::Pinned => call!(driver, cuMemHostAlloc(to, bytes, PORTABLE_AND_MAPPED)),
                _ => call!(driver, cuMemAlloc_v2(to, bytes)),
            }
        }?;
        Ok(pointer)
    }

    unsafe fn free(&self, device: usize, pinned: bool, pointer: *mut u8) -> Result {
        let driver = self.on(device)?;
        // SAFETY: the caller guarantees that `pointer` is a live allocation of the kind that
        // `pinned` says, and that nothing uses it afterwards.
        unsafe {
            if pinned {
                call!(driver, cuMemFreeHost(pointer))
            } else {
                call!(driver, cuMemFree_v2(pointer))
            }
        }
    }

    unsafe fn copy(&self, stream: Object, to: *mut u8, from: *const u8, bytes: usize) -> Result {
        // SAFETY: the caller guarantees that the ranges are disjoint and stay valid until the copy
        // has finished. `abi` found the stream in its table of live handles.
        unsafe { call!(self.on(stream.device)?, cuMemcpyAsync(to, from, bytes, stream.raw)) }
    }

    unsafe fn fill(&self, stream: Object, to: *mut u8, value: u8, bytes: usize) -> Result {
        // SAFETY: the caller guarantees that the range stays valid until the fill has finished.
        // `abi` found the stream in its table of live handles.
        unsafe { call!(self.on(stream.device)?, cuMemsetD8Async(to, value, bytes, stream.raw)) }
    }

    fn new_stream(&self, device: usize, flags: c_uint) -> Result<usize> {
        let mut stream = 0;
        // SAFETY: the driver writes one handle through the pointer, which points to a local
        // `usize`.
        unsafe { call!(self.on(device)?, cuStreamCreate(&raw mut stream, flags)) }.map(|()| stream)
    }

    fn destroy_stream(&self, stream: Object) -> Result {
        // SAFETY: the stream must be live and not used again. `abi` has just removed it from its
        // table of live handles.
        unsafe { call!(self.on(stream.device)?, cuStreamDestroy_v2(stream.raw)) }
    }

    fn synchronize(&self, stream: Object) -> Result {
        // SAFETY: the stream must be live, and `abi` found it in its table of live handles.
        unsafe { call!(self.on(stream.device)?, cuStreamSynchronize(stream.raw)) }
    }

    fn query(&self, stream: Object) -> Result {
        // SAFETY: the stream must be live, and `abi` found it in its table of live handles.
        unsafe { call!(self.on(stream.device)?, cuStreamQuery(stream.raw)) }
    }

    fn new_event(&self, device: usize, flags: c_uint) -> Result<usize> {
        let mut event = 0;
        // SAFETY: the driver writes one handle through the pointer, which points to a local
        // `usize`.
        unsafe { call!(self.on(device)?, cuEventCreate(&raw mut event, flags)) }.map(|()| event)
    }

    fn destroy_event(&self, event: Object) -> Result {
        // SAFETY: the event must be live and not used again. `abi` has just removed it from its
        // table of live handles.
        unsafe { call!(self.on(event.device)?, cuEventDestroy_v2(event.raw)) }
    }

    fn record(&self, event: Object, stream: Object) -> Result {
        // SAFETY: the event and the stream must be live, and `abi` found both in its tables.
        unsafe { call!(self.on(stream.device)?, cuEventRecord(event.raw, stream.raw)) }
    }

    fn wait_for(&self, stream: Object, event: Object) -> Result {
        // SAFETY: the stream and the event must be live, and `abi` found both in its tables.
        unsafe { call!(self.on(stream.device)?, cuStreamWaitEvent(stream.raw, event.raw, 0u32)) }
    }

    fn elapsed(&self, from: Object, to: Object) -> Result<f32> {
        let driver = self.on(from.device)?;
        let mut milliseconds = 0f32;
        // SAFETY: both events must be live, and `abi` found them in its table. The output pointer
        // is to a local `f32`.
        unsafe { call!(driver, cuEventElapsedTime(&raw mut milliseconds, from.raw, to.raw)) }?;
        Ok(milliseconds)
    }

    fn compile(&self, device: usize, source: &str, _: &[&str]) -> Result<Vec<u8>, RuntimeError> {
        self.contexts[device].1.compile(&[include_str!("builtins.cuh"), source].concat())
    }

    unsafe fn load(&self, device: usize, image: &[u8]) -> Result<usize> {
        let mut module = 0;
        // SAFETY: the caller guarantees that `compile` returned the image, so it is a complete CUDA
        // binary. The output pointer is to a local `usize`.
        unsafe { call!(self.on(device)?, cuModuleLoadData(&raw mut module, image.as_ptr())) }?;
        Ok(module)
    }

    fn function(&self, module: Object, name: &CStr) -> Result<usize> {
        let driver = self.on(module.device)?;
        let mut function = 0;
        // SAFETY: the module is loaded, because modules are never unloaded. `name` is
        // NUL-terminated, and the output pointer is to a local `usize`.
        unsafe {
            call!(driver, cuModuleGetFunction(&raw mut function, module.raw, name.as_ptr()))
        }?;
        Ok(function)
    }

    fn begin_capture(&self, stream: Object) -> Result {
        // SAFETY: the stream must be live, and `abi` found it in its table of live handles.
        unsafe {
            call!(self.on(stream.device)?, cuStreamBeginCapture_v2(stream.raw, RELAXED_CAPTURE))
        }
    }

    fn end_capture(&self, stream: Object) -> Result<usize> {
        let driver = self.on(stream.device)?;
        let mut graph = 0usize;
        let mut ready = 0;
        // SAFETY: `abi` found the stream in its table of live handles, and the output pointers are
        // to local variables. `graph` is used only after the capture has succeeded, and is
        // destroyed once.
        unsafe {
            call!(driver, cuStreamEndCapture(stream.raw, &raw mut graph))?;
            call!(driver, cuGraphInstantiateWithFlags(&raw mut ready, graph, 0u64))
                .and(call!(driver, cuGraphDestroy(graph)))?;
        }
        Ok(ready)
    }

    unsafe fn launch_graph(&self, graph: Object, stream: Object) -> Result {
        // SAFETY: the caller guarantees that the memory of the graph's steps stays valid until they
        // have finished. `abi` found the graph and the stream in its tables of live handles.
        unsafe { call!(self.on(stream.device)?, cuGraphLaunch(graph.raw, stream.raw)) }
    }

    fn destroy_graph(&self, graph: Object) -> Result {
        // SAFETY: the graph must be live and not used again. `abi` has just removed it from its
        // table of live handles.
        unsafe { call!(self.on(graph.device)?, cuGraphExecDestroy(graph.raw)) }
    }

    fn global(&self, module: Object, name: &CStr) -> Result<usize> {
        let driver = self.on(module.device)?;
        let mut address = 0;
        // SAFETY: the module is loaded, because modules are never unloaded. `name` is
        // NUL-terminated, the address is written to a local `usize`, and the pointer for the size
        // may be null.
        unsafe {
            call!(driver, cuModuleGetGlobal_v2(&raw mut address, 0usize, module.raw, name.as_ptr()))
        }?;
        Ok(address)
    }

    fn groups_per_unit(&self, Object { device, raw }: Object, size: u32) -> Result<u32> {
        let driver = self.on(device)?;
        let mut groups = 0;
        let to = &raw mut groups;
        // SAFETY: the function is loaded, because modules are never unloaded. `to` points to a
        // local 32-bit integer.
        unsafe {
            call!(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor(to, raw, size, 0usize))
        }?;
        Ok(groups)
    }

    fn attribute(&self, function: Object, attribute: c_int) -> Result<c_int> {
        let driver = self.on(function.device)?;
        let mut value = 0;
        // SAFETY: the function is loaded, because modules are never unloaded. The output pointer is
        // to a local `c_int`.
        unsafe { call!(driver, cuFuncGetAttribute(&raw mut value, attribute, function.raw)) }?;
        Ok(value)
    }

    unsafe fn launch(
        &self,
        stream: Object,
        Object { device, raw }: Object,
        (groups, size): (u32, u32),
        parameter: *const u8,
    ) -> Result {
        let driver = self.on(device)?;
        let queue = stream.raw;
        let all = &raw const parameter;
        // SAFETY: the caller guarantees that `parameter` points to the kernel's one argument, and
        // that the memory which the kernel accesses stays valid. `all` is the array of that one
        // pointer, and the driver copies the argument before it returns.
        unsafe {
            call!(
                driver,
                cuLaunchKernel(raw, groups, 1u32, 1u32, size, 1u32, 1u32, 0u32, queue, all, 0usize)
            )
        }
    }
}
