//! The trait `Platform`, which provides the devices and the compiler behind the exported functions.

use std::env;
use std::ffi::{CStr, c_int, c_uint};
use std::sync::LazyLock;

use space_device::{MemoryKind, RuntimeError};

use crate::cuda::Cuda;
use crate::processor::Processor;

const VARIABLE: &str = "GRANUM_HIP_STAND_IN";

/// An error code of HIP. The CUDA driver uses the same values for the same errors.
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

/// A stream, an event, a graph, a module or a function: the device that owns it, and the number by
/// which the platform identifies it.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub(crate) device: usize,
    pub(crate) raw: usize,
}

/// The operations of the runtime. `abi` calls them after it has validated the devices and handles.
pub(crate) trait Platform: Send + Sync {
    fn devices(&self) -> &[Device];

    fn allocate(&self, device: usize, kind: MemoryKind, bytes: usize) -> Result<*mut u8>;
    /// # Safety
    ///
    /// `pointer` must be a live allocation of `device`, which is pinned exactly if `pinned` is set.
    /// Nothing may use the memory afterwards.
    unsafe fn free(&self, device: usize, pinned: bool, pointer: *mut u8) -> Result;
    /// # Safety
    ///
    /// The ranges must be disjoint, and valid whenever the copy runs, whether from the stream or
    /// from a graph that captured it.
    unsafe fn copy(&self, stream: Object, to: *mut u8, from: *const u8, bytes: usize) -> Result;
    /// # Safety
    ///
    /// The range must be valid whenever the fill runs, whether from the stream or from a graph that
    /// captured it.
    unsafe fn fill(&self, stream: Object, to: *mut u8, value: u8, bytes: usize) -> Result;

    fn new_stream(&self, device: usize, flags: c_uint) -> Result<usize>;
    fn destroy_stream(&self, stream: Object) -> Result;
    fn synchronize(&self, stream: Object) -> Result;
    /// Fails with [`NOT_READY`] unless all the work of the stream has finished.
    fn query(&self, stream: Object) -> Result;

    fn new_event(&self, device: usize, flags: c_uint) -> Result<usize>;
    fn destroy_event(&self, event: Object) -> Result;
    fn record(&self, event: Object, stream: Object) -> Result;
    fn wait_for(&self, stream: Object, event: Object) -> Result;
    /// Returns the milliseconds between two events. Fails with [`NOT_READY`] until their streams
    /// have reached both.
    fn elapsed(&self, from: Object, to: Object) -> Result<f32>;

    fn begin_capture(&self, stream: Object) -> Result;
    /// Ends a capture, and returns a graph that is ready to launch.
    fn end_capture(&self, stream: Object) -> Result<usize>;
    /// # Safety
    ///
    /// The memory that the graph's steps use must stay valid until they have finished.
    unsafe fn launch_graph(&self, graph: Object, stream: Object) -> Result;
    fn destroy_graph(&self, graph: Object) -> Result;

    /// Compiles for the architecture of `device`. `options` are hipRTC's.
    fn compile(
        &self,
        device: usize,
        source: &str,
        options: &[&str],
    ) -> Result<Vec<u8>, RuntimeError>;
    /// # Safety
    ///
    /// `image` must have been returned by this platform's `compile`, for the architecture of
    /// `device`.
    unsafe fn load(&self, device: usize, image: &[u8]) -> Result<usize>;
    fn function(&self, module: Object, name: &CStr) -> Result<usize>;
    /// Returns the address of a global variable of the module.
    fn global(&self, module: Object, name: &CStr) -> Result<usize>;
    fn groups_per_unit(&self, function: Object, group_size: u32) -> Result<u32>;
    /// Returns an attribute of a kernel. `attribute` is a `hipFunction_attribute`, for which the
    /// CUDA driver uses the same values.
    fn attribute(&self, function: Object, attribute: c_int) -> Result<c_int>;
    /// Queues a kernel that has one parameter. `grid` is the number of groups and their size.
    ///
    /// # Safety
    ///
    /// `parameter` must point to the kernel's argument, and a group may have at most 1,024 threads.
    /// The memory that the kernel accesses must be valid whenever it runs.
    unsafe fn launch(
        &self,
        stream: Object,
        function: Object,
        grid: (u32, u32),
        parameter: *const u8,
    ) -> Result;
}

/// Returns the platform that `GRANUM_HIP_STAND_IN` selects. If that platform cannot be opened, the
/// first call prints the reason to standard error, and every call fails with [`NO_DEVICE`].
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
