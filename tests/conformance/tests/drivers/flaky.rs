//! A driver that wraps a real driver, and injects a failure into the call that `PLAN` selects.

use std::ffi::c_void;
use std::ptr::NonNull;

use parking_lot::Mutex;
use space_device::{DeviceInfo, Dialect, Driver, GraphHandle, Grid, MemoryKind, RuntimeError};

type Result<T = ()> = std::result::Result<T, RuntimeError>;

pub(crate) const MESSAGE: &str = "a failure on purpose";

pub(crate) static PLAN: Mutex<Plan> =
    Mutex::new(Plan { calls_left: None, failed: None, blocks: 0 });

pub(crate) struct Plan {
    /// The number of calls that will succeed before one fails.
    pub(crate) calls_left: Option<usize>,
    /// The name of the method in which the failure was injected.
    pub(crate) failed: Option<&'static str>,
    /// The number of allocations that have not been freed.
    pub(crate) blocks: usize,
}

fn admit(method: &'static str) -> Result {
    let mut plan = PLAN.lock();
    let left = plan.calls_left;
    plan.calls_left = left.and_then(|left| left.checked_sub(1));
    if left == Some(0) {
        plan.failed = Some(method);
        return Err(RuntimeError::new(MESSAGE));
    }
    Ok(())
}

pub(crate) struct Flaky<D>(D);

/// Defines methods that forward to the real driver. A method marked `before` fails without making
/// the real call. A method marked `after` makes the real call first, because even a failing call
/// must finish or release something.
macro_rules! forward {
    ($($when:ident $($unsafety:ident)? [$name:ident]($($argument:ident: $ty:ty),*) -> $output:ty;)*) => {
        $(
            $($unsafety)? fn $name(&self, $($argument: $ty),*) -> Result<$output> {
                #[allow(unused_unsafe)]
                // SAFETY: the real method has the same contract as this one, which the caller
                // meets, and it receives the same arguments.
                let real = || unsafe { self.0.$name($($argument),*) };
                forward!(@$when real, admit(stringify!($name)))
            }
        )*
    };
    (@before $real:ident, $admit:expr) => { $admit.and_then(|()| $real()) };
    (@after $real:ident, $admit:expr) => { $real().and_then(|output| $admit.map(|()| output)) };
}

pub(crate) const METHODS: [&str; 22] = [
    "devices",
    "open",
    "allocate",
    "free",
    "new_stream",
    "adopt_stream",
    "destroy_native_stream",
    "copy",
    "zero",
    "wait_for",
    "synchronize",
    "synchronize_device",
    "compiler_identity",
    "compile",
    "load",
    "constants",
    "resident_groups",
    "launch",
    "begin_capture",
    "end_capture",
    "launch_graph",
    "destroy_graph",
];

// SAFETY: each method either does what the real driver's method does, or fails without touching
// memory. Where the contract requires an effect even on failure, as for `synchronize`, the real
// call is made first.
unsafe impl<D: Driver> Driver for Flaky<D> {
    type Stream = D::Stream;
    type Function = D::Function;

    const POLLS_PINNED_MEMORY: bool = D::POLLS_PINNED_MEMORY;
    const STAGES_COPIES: bool = D::STAGES_COPIES;
    const PARAMETER_LIMIT: usize = D::PARAMETER_LIMIT;
    const CONSTANT_LIMIT: usize = D::CONSTANT_LIMIT;
    const LANES: usize = D::LANES;
    const GRAPH_BRANCHES: usize = D::GRAPH_BRANCHES;

    fn devices() -> Result<Vec<DeviceInfo>> {
        admit("devices").and_then(|()| D::devices())
    }

    fn open(index: usize) -> Result<Self> {
        admit("open").and_then(|()| D::open(index)).map(Self)
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        admit("allocate")?;
        self.0.allocate(kind, bytes).inspect(|_| PLAN.lock().blocks += 1)
    }

    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result {
        PLAN.lock().blocks -= 1;
        // SAFETY: the caller guarantees that `allocate` returned the pointer for `kind`, so the
        // real driver allocated it, and that all work on it has finished.
        unsafe { self.0.free(kind, pointer) }.and(admit("free"))
    }

    fn native_stream(&self, stream: &D::Stream) -> *mut c_void {
        self.0.native_stream(stream)
    }

    fn dialect(&self) -> &dyn Dialect {
        self.0.dialect()
    }

    /// Includes the current time, so that no kernel is found in the disk cache and a failure can be
    /// injected into compilation too.
    fn compiler_identity(&self) -> Result<String> {
        admit("compiler_identity")?;
        Ok(format!("{} {:?}", self.0.compiler_identity()?, std::time::SystemTime::now()))
    }

    forward! {
        before [new_stream]() -> D::Stream;
        before unsafe [adopt_stream](native: *mut c_void) -> D::Stream;
        after unsafe [destroy_native_stream](native: *mut c_void) -> ();
        before unsafe [copy](stream: &D::Stream, to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize) -> ();
        before unsafe [zero](stream: &D::Stream, to: *mut u8, bytes: usize) -> ();
        before [wait_for](stream: &D::Stream, other: &D::Stream) -> ();
        after [synchronize](stream: &D::Stream) -> ();
        after [synchronize_device]() -> ();
        before [is_idle](stream: &D::Stream) -> bool;
        before [compile](source: &str) -> Vec<u8>;
        before unsafe [load](image: &[u8], entry_point: &str) -> D::Function;
        before [constants](function: &D::Function) -> NonNull<u8>;
        before [resident_groups](function: &D::Function, group_size: usize) -> usize;
        before unsafe [launch](stream: &D::Stream, function: &D::Function, grid: Grid, arguments: &[u64]) -> ();
        before [begin_capture](stream: &D::Stream) -> ();
        after [end_capture](stream: &D::Stream) -> GraphHandle;
        before unsafe [launch_graph](graph: GraphHandle, stream: &D::Stream) -> ();
        after unsafe [destroy_graph](graph: GraphHandle) -> ();
    }
}
