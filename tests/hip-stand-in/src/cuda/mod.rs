//! NVIDIA GPUs in place of AMD's, whose streams and threads really run side by side.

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

/// `call!(driver, cuFunction(arguments))`, whose arguments must have the types of cuda.h. Handles
/// are `usize`.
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
    /// Each device's primary context and its compiler.
    contexts: Vec<(usize, Nvrtc)>,
}

impl Cuda {
    pub(crate) fn open() -> Result<Self, RuntimeError> {
        // SAFETY: the library of this name is the CUDA driver.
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
        // SAFETY: the pointers are valid, and the length leaves the name's last byte zero.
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

    /// The driver, with a device's context current.
    fn on(&self, device: usize) -> Result<&Library> {
        // SAFETY: the context is never released.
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
        // SAFETY: the pointer is valid.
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
        // SAFETY: the memory is the caller's promise.
        unsafe {
            if pinned {
                call!(driver, cuMemFreeHost(pointer))
            } else {
                call!(driver, cuMemFree_v2(pointer))
            }
        }
    }

    unsafe fn copy(&self, stream: Object, to: *mut u8, from: *const u8, bytes: usize) -> Result {
        // SAFETY: the memory is the caller's promise.
        unsafe { call!(self.on(stream.device)?, cuMemcpyAsync(to, from, bytes, stream.raw)) }
    }

    unsafe fn fill(&self, stream: Object, to: *mut u8, value: u8, bytes: usize) -> Result {
        // SAFETY: the memory is the caller's promise.
        unsafe { call!(self.on(stream.device)?, cuMemsetD8Async(to, value, bytes, stream.raw)) }
    }

    fn new_stream(&self, device: usize, flags: c_uint) -> Result<usize> {
        let mut stream = 0;
        // SAFETY: the pointer is valid.
        unsafe { call!(self.on(device)?, cuStreamCreate(&raw mut stream, flags)) }.map(|()| stream)
    }

    fn destroy_stream(&self, stream: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(stream.device)?, cuStreamDestroy_v2(stream.raw)) }
    }

    fn synchronize(&self, stream: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(stream.device)?, cuStreamSynchronize(stream.raw)) }
    }

    fn query(&self, stream: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(stream.device)?, cuStreamQuery(stream.raw)) }
    }

    fn new_event(&self, device: usize, flags: c_uint) -> Result<usize> {
        let mut event = 0;
        // SAFETY: the pointer is valid.
        unsafe { call!(self.on(device)?, cuEventCreate(&raw mut event, flags)) }.map(|()| event)
    }

    fn destroy_event(&self, event: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(event.device)?, cuEventDestroy_v2(event.raw)) }
    }

    fn record(&self, event: Object, stream: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(stream.device)?, cuEventRecord(event.raw, stream.raw)) }
    }

    fn wait_for(&self, stream: Object, event: Object) -> Result {
        // SAFETY: `abi` passes only live objects.
        unsafe { call!(self.on(stream.device)?, cuStreamWaitEvent(stream.raw, event.raw, 0u32)) }
    }

    fn elapsed(&self, from: Object, to: Object) -> Result<f32> {
        let driver = self.on(from.device)?;
        let mut milliseconds = 0f32;
        // SAFETY: `abi` passes only live objects, and the pointer is valid.
        unsafe { call!(driver, cuEventElapsedTime(&raw mut milliseconds, from.raw, to.raw)) }?;
        Ok(milliseconds)
    }

    fn compile(&self, device: usize, source: &str, _: &[&str]) -> Result<Vec<u8>, RuntimeError> {
        self.contexts[device].1.compile(&[include_str!("builtins.cuh"), source].concat())
    }

    unsafe fn load(&self, device: usize, image: &[u8]) -> Result<usize> {
        let mut module = 0;
        // SAFETY: the image is the caller's promise.
        unsafe { call!(self.on(device)?, cuModuleLoadData(&raw mut module, image.as_ptr())) }?;
        Ok(module)
    }

    fn function(&self, module: Object, name: &CStr) -> Result<usize> {
        let driver = self.on(module.device)?;
        let mut function = 0;
        // SAFETY: the module is loaded, and the pointers are valid.
        unsafe {
            call!(driver, cuModuleGetFunction(&raw mut function, module.raw, name.as_ptr()))
        }?;
        Ok(function)
    }

    fn begin_capture(&self, stream: Object) -> Result {
        // SAFETY: the stream is alive.
        unsafe {
            call!(self.on(stream.device)?, cuStreamBeginCapture_v2(stream.raw, RELAXED_CAPTURE))
        }
    }

    fn end_capture(&self, stream: Object) -> Result<usize> {
        let driver = self.on(stream.device)?;
        let mut graph = 0usize;
        let mut ready = 0;
        // SAFETY: the stream is alive, and the pointers are valid.
        unsafe {
            call!(driver, cuStreamEndCapture(stream.raw, &raw mut graph))?;
            call!(driver, cuGraphInstantiateWithFlags(&raw mut ready, graph, 0u64))
                .and(call!(driver, cuGraphDestroy(graph)))?;
        }
        Ok(ready)
    }

    unsafe fn launch_graph(&self, graph: Object, stream: Object) -> Result {
        // SAFETY: the graph's memory is the caller's promise.
        unsafe { call!(self.on(stream.device)?, cuGraphLaunch(graph.raw, stream.raw)) }
    }

    fn destroy_graph(&self, graph: Object) -> Result {
        // SAFETY: the graph is alive.
        unsafe { call!(self.on(graph.device)?, cuGraphExecDestroy(graph.raw)) }
    }

    fn global(&self, module: Object, name: &CStr) -> Result<usize> {
        let driver = self.on(module.device)?;
        let mut address = 0;
        // SAFETY: the module is loaded, and the pointers are valid.
        unsafe {
            call!(driver, cuModuleGetGlobal_v2(&raw mut address, 0usize, module.raw, name.as_ptr()))
        }?;
        Ok(address)
    }

    fn groups_per_unit(&self, Object { device, raw }: Object, size: u32) -> Result<u32> {
        let driver = self.on(device)?;
        let mut groups = 0;
        let to = &raw mut groups;
        // SAFETY: the function is loaded, and the pointer is valid.
        unsafe {
            call!(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor(to, raw, size, 0usize))
        }?;
        Ok(groups)
    }

    fn attribute(&self, function: Object, attribute: c_int) -> Result<c_int> {
        let driver = self.on(function.device)?;
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is valid.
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
        // SAFETY: the parameter is the caller's promise, and the driver only copies it.
        unsafe {
            call!(
                driver,
                cuLaunchKernel(raw, groups, 1u32, 1u32, size, 1u32, 1u32, 0u32, queue, all, 0usize)
            )
        }
    }
}
