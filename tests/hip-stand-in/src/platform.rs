//! What stands for the devices and the compiler.

use std::env;
use std::ffi::{CStr, c_int, c_uint};
use std::sync::LazyLock;

use space_device::{MemoryKind, RuntimeError};

use crate::cuda::Cuda;
use crate::processor::Processor;

const VARIABLE: &str = "GRANUM_HIP_STAND_IN";

/// One of HIP's error codes, which CUDA's driver numbers alike.
pub(crate) type Code = c_uint;
pub(crate) type Result<T = (), E = Code> = std::result::Result<T, E>;

pub(crate) const INVALID_VALUE: Code = 1;
pub(crate) const OUT_OF_MEMORY: Code = 2;
pub(crate) const INVALID_CONFIGURATION: Code = 9;
pub(crate) const NO_DEVICE: Code = 100;
pub(crate) const INVALID_DEVICE: Code = 101;
pub(crate) const INVALID_IMAGE: Code = 200;
pub(crate) const NO_BINARY_FOR_GPU: Code = 209;
pub(crate) const INVALID_HANDLE: Code = 400;
pub(crate) const NOT_FOUND: Code = 500;
pub(crate) const NOT_READY: Code = 600;
pub(crate) const NOT_SUPPORTED: Code = 801;

pub(crate) struct Device {
    pub(crate) name: String,
    pub(crate) architecture: String,
    pub(crate) memory: usize,
    pub(crate) lanes: u32,
    pub(crate) compute_units: u32,
    pub(crate) threads_per_unit: u32,
    pub(crate) memory_kilohertz: u32,
    pub(crate) memory_bus_bits: u32,
}

/// A platform's number for a stream, an event, a module or a function, and the device that has it.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub(crate) device: usize,
    pub(crate) raw: usize,
}

/// The runtime's calls, after `abi` has checked their devices and handles.
///
/// The caller of an `unsafe` method owes what HIP asks for the call of that meaning.
pub(crate) trait Platform: Send + Sync {
    fn devices(&self) -> &[Device];

    fn allocate(&self, device: usize, kind: MemoryKind, bytes: usize) -> Result<*mut u8>;
    unsafe fn free(&self, device: usize, pinned: bool, pointer: *mut u8) -> Result;
    unsafe fn copy(&self, stream: Object, to: *mut u8, from: *const u8, bytes: usize) -> Result;
    unsafe fn fill(&self, stream: Object, to: *mut u8, value: u8, bytes: usize) -> Result;

    fn new_stream(&self, device: usize, flags: c_uint) -> Result<usize>;
    fn destroy_stream(&self, stream: Object) -> Result;
    fn synchronize(&self, stream: Object) -> Result;
    /// Fails with [`NOT_READY`] unless the stream has run dry.
    fn query(&self, stream: Object) -> Result;

    fn new_event(&self, device: usize, flags: c_uint) -> Result<usize>;
    fn destroy_event(&self, event: Object) -> Result;
    fn record(&self, event: Object, stream: Object) -> Result;
    fn wait_for(&self, stream: Object, event: Object) -> Result;
    /// The milliseconds between two events. Fails with [`NOT_READY`] until both have happened.
    fn elapsed(&self, from: Object, to: Object) -> Result<f32>;

    fn begin_capture(&self, stream: Object) -> Result;
    /// Gives a graph that is ready to launch.
    fn end_capture(&self, stream: Object) -> Result<usize>;
    unsafe fn launch_graph(&self, graph: Object, stream: Object) -> Result;
    fn destroy_graph(&self, graph: Object) -> Result;

    /// Compiles for the architecture of `device`. `options` are hipRTC's.
    fn compile(
        &self,
        device: usize,
        source: &str,
        options: &[&str],
    ) -> Result<Vec<u8>, RuntimeError>;
    unsafe fn load(&self, device: usize, image: &[u8]) -> Result<usize>;
    fn function(&self, module: Object, name: &CStr) -> Result<usize>;
    /// The address of a variable of the module.
    fn global(&self, module: Object, name: &CStr) -> Result<usize>;
    fn groups_per_unit(&self, function: Object, group_size: u32) -> Result<u32>;
    /// One of `hipFunction_attribute`, which CUDA's driver numbers alike.
    fn attribute(&self, function: Object, attribute: c_int) -> Result<c_int>;
    /// Queues a kernel that has one parameter, with this many groups of this size.
    unsafe fn launch(
        &self,
        stream: Object,
        function: Object,
        grid: (u32, u32),
        parameter: *const u8,
    ) -> Result;
}

/// The platform that the environment asks for. If there is none, standard error says why.
pub(crate) fn get() -> Result<&'static dyn Platform> {
    static PLATFORM: LazyLock<Option<Box<dyn Platform>>> =
        LazyLock::new(|| open().inspect_err(|error| eprintln!("HIP stand-in: {error}")).ok());
    PLATFORM.as_deref().ok_or(NO_DEVICE)
}

fn open() -> Result<Box<dyn Platform>, RuntimeError> {
    match env::var(VARIABLE).as_deref() {
        Ok("cuda") => Ok(Box::new(Cuda::open()?)),
        Ok(architectures) => Ok(Box::new(Processor::open(architectures)?)),
        Err(_) => {
            Err(RuntimeError::new(format_args!("set {VARIABLE} to cuda, or to architectures")))
        }
    }
}

/// Fails with `code` unless `condition` holds.
pub(crate) fn require(condition: bool, code: Code) -> Result {
    if condition { Ok(()) } else { Err(code) }
}
