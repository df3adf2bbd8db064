//! The raw calls of one vendor's runtime.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::time::Duration;

use crate::{DeviceInfo, Dialect, MemoryKind, Pattern, RuntimeError};

/// One open device of a vendor's runtime. Any thread may call it. No size is ever zero.
///
/// # Safety
///
/// Each method must do what it says and touch no other memory. A stream runs its operations in
/// order, and each sees what the earlier ones wrote.
pub unsafe trait Driver: Sized + Send + Sync + 'static {
    /// An in-order queue.
    type Stream: Send + Sync;
    /// A kernel that is ready to launch.
    type Function: Send + Sync;

    /// Whether the host sees a kernel's writes to pinned memory while the kernel runs. If so,
    /// results and faults arrive there, which is sooner than a wait and a copy.
    const POLLS_PINNED_MEMORY: bool = false;

    /// Whether large copies of ordinary host memory are faster through pinned buffers.
    const STAGES_COPIES: bool = false;

    /// The most bytes that a kernel's one parameter may have, on every device of the vendor's.
    const PARAMETER_LIMIT: usize = 1024;

    /// The most bytes that a kernel's array in constant memory may have; see [`constants`](Self::constants).
    const CONSTANT_LIMIT: usize = 0;

    /// What its dialect says of [lanes](Dialect::lanes), which is wanted before a device is open.
    const LANES: usize = 1;

    /// Whether an entry point is named after its kernel's label, for the vendor's profiler to show.
    const NAMES_KERNELS: bool = false;

    /// The most streams that the capture of a graph spreads over. Above zero, it has the four
    /// methods of graphs.
    const GRAPH_BRANCHES: usize = 0;

    /// Whether it has the three methods of [timestamps](Self::timestamp). Without them its kernels
    /// are not tuned.
    const TIMESTAMPS: bool = false;

    /// The devices of this machine, at least one. The error says what to install.
    fn devices() -> Result<Vec<DeviceInfo>, RuntimeError>;

    /// Opens the device at `index` of [`devices`](Self::devices), which has been called.
    fn open(index: usize) -> Result<Self, RuntimeError>;

    /// Allocates memory of a kind that the backend declares, aligned to 64 bytes or more.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>, RuntimeError>;

    /// How `kind` is allocated, as a failure names it: `SYCLMallocShared`, say.
    fn mechanism(_kind: MemoryKind) -> &'static str {
        "the runtime's allocator"
    }

    /// Frees memory.
    ///
    /// # Safety
    ///
    /// `allocate` gave it for `kind`, and all work on it is over.
    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError>;

    /// Makes a stream.
    fn new_stream(&self) -> Result<Self::Stream, RuntimeError>;

    /// The vendor's own handle of `stream`, such as a `CUstream`, or null if it has none.
    fn native_stream(&self, _stream: &Self::Stream) -> *mut c_void {
        ptr::null_mut()
    }

    /// Makes a stream whose operations go to the caller's own, in order.
    ///
    /// # Safety
    ///
    /// `native` is such a handle, of this device, and stays valid until the result is dropped.
    unsafe fn adopt_stream(&self, _native: *mut c_void) -> Result<Self::Stream, RuntimeError> {
        Err(RuntimeError::new("the runtime has no queues that a caller could own"))
    }

    /// Destroys a stream of the caller's.
    ///
    /// # Safety
    ///
    /// `native` was adopted, its work is over, and nobody uses it again.
    unsafe fn destroy_native_stream(&self, _native: *mut c_void) -> Result<(), RuntimeError> {
        Ok(())
    }

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// Each side is a pointer with its kind: memory of this backend, or any that the host reaches
    /// if the kind is `Host`. They do not overlap, and stay valid until the copy is over.
    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Queues the zeroing of memory.
    ///
    /// # Safety
    ///
    /// The memory is this backend's, and stays valid until that is over.
    unsafe fn zero(
        &self,
        stream: &Self::Stream,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Makes the later operations of `stream` wait for those now in `other`.
    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<(), RuntimeError>;

    /// Waits on the host for the operations now in `stream`. If it fails, none of them touches
    /// ordinary host memory any more.
    fn synchronize(&self, stream: &Self::Stream) -> Result<(), RuntimeError>;

    /// Waits on the host for all work on the device, in anyone's streams. It is asked when memory
    /// comes back from another library, so only a runtime that DLPack knows needs it.
    fn synchronize_device(&self) -> Result<(), RuntimeError> {
        Err(RuntimeError::new("the runtime cannot wait for a whole device"))
    }

    /// Whether `stream` has run dry, or why it never will. Only polling asks.
    fn is_idle(&self, stream: &Self::Stream) -> Result<bool, RuntimeError> {
        self.synchronize(stream).map(|()| true)
    }

    /// How source is spelled for its compiler.
    fn dialect(&self) -> &dyn Dialect;

    /// All but the source that decides what `compile` gives: the compiler's version, its options
    /// and the target. It is asked once, and should not load the compiler if it can help it. It fails
    /// if there is no compiler, and the device then opens only for a run from a kernel pack.
    fn compiler_identity(&self) -> Result<String, RuntimeError>;

    /// All that decides whether an image runs on this device, such as the backend's name and the
    /// architecture. It must not need the compiler. A kernel pack gives its images to any device with
    /// the same target, where no compiler need be installed. With `None`, it gives them only to a
    /// device with the same compiler identity.
    fn image_target(&self) -> Option<String> {
        None
    }

    /// Compiles a translation unit to an image, which may be kept on disk. An error holds the
    /// compiler's log. [`Dialect::prelude`] says what the source needs of a compiler.
    fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError>;

    /// The same, for the tuner's thread, in such a way that the program can exit meanwhile: in
    /// another process, say. If it gives `None`, kernels are tuned only with `GRANUM_TUNE=eager`.
    fn compile_apart(&self, _source: &str) -> Option<Result<Vec<u8>, RuntimeError>> {
        None
    }

    /// Loads an image for the rest of the program, and finds its entry point. That is named
    /// [`ENTRY_POINT`](crate::ENTRY_POINT), unless the driver [names kernels](Self::NAMES_KERNELS).
    ///
    /// # Safety
    ///
    /// `compile` gave the image, under the same compiler identity or the same
    /// [image target](Self::image_target).
    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Self::Function, RuntimeError>;

    /// The address of the array [`CONSTANTS`](crate::CONSTANTS) of a function's image, which
    /// `copy` takes as device memory. It is asked only if the constant limit is above zero.
    fn constants(&self, _function: &Self::Function) -> Result<NonNull<u8>, RuntimeError> {
        Err(RuntimeError::new("the device has no constant memory"))
    }

    /// How many groups of `function`, of this size, the device runs at once, which is at least one.
    /// A reduction has that many partial results, so the number decides the order of its joins. A
    /// processor gives a fixed number, well above that of its threads.
    fn resident_groups(
        &self,
        function: &Self::Function,
        group_size: usize,
    ) -> Result<usize, RuntimeError>;

    /// What a thread of `function` takes of the device, if the runtime says.
    fn resources(&self, _function: &Self::Function) -> Option<Resources> {
        None
    }

    /// The most bytes that the device's memory moves in a second, if the runtime says.
    fn peak_bandwidth(&self) -> Option<f64> {
        None
    }

    /// Queues the taking of the device's time, which happens when the earlier operations are over.
    fn timestamp(&self, _stream: &Self::Stream) -> Result<Timestamp, RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// The time from one timestamp to a later one of any stream, or `None` if either has not been
    /// taken yet. It does not wait.
    ///
    /// # Safety
    ///
    /// This driver gave both, and neither is destroyed.
    unsafe fn elapsed(
        &self,
        _from: Timestamp,
        _to: Timestamp,
    ) -> Result<Option<Duration>, RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// Destroys a timestamp, which need not have been taken.
    ///
    /// # Safety
    ///
    /// This driver gave it, and it is not used again.
    unsafe fn destroy_timestamp(&self, _timestamp: Timestamp) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// Queues a kernel. It copies the arguments before it returns, unless the kernel is over by then.
    ///
    /// # Safety
    ///
    /// `arguments` are the bytes of the function's one parameter. The memory that they name is
    /// valid until the kernel is over.
    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        function: &Self::Function,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<(), RuntimeError>;

    /// Makes the operations on `stream`, and on streams that wait for it, go into a graph. Other
    /// threads go on as before.
    fn begin_capture(&self, _stream: &Self::Stream) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }

    /// Ends the capture, on the thread that began it, and makes the graph ready to launch.
    fn end_capture(&self, _stream: &Self::Stream) -> Result<GraphHandle, RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }

    /// Queues a graph.
    ///
    /// # Safety
    ///
    /// It is not destroyed, and the memory of its operations is valid until they are over.
    unsafe fn launch_graph(
        &self,
        _graph: GraphHandle,
        _stream: &Self::Stream,
    ) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }

    /// Destroys a graph.
    ///
    /// # Safety
    ///
    /// Its launches are over, and it is not used again.
    unsafe fn destroy_graph(&self, _graph: GraphHandle) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }
}

const NO_GRAPHS: &str = "the runtime has no graphs";
const NO_TIMESTAMPS: &str = "the runtime has no timestamps";

/// The runtime's handle of a point in a stream, such as a `CUevent`, as a number.
#[derive(Clone, Copy, Debug)]
pub struct Timestamp(pub usize);

/// What one thread of a kernel takes of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Its registers.
    pub registers: usize,
    /// The bytes of its spilled registers, and of its arrays that registers do not hold.
    pub local_bytes: usize,
}

impl Resources {
    /// So many of each.
    pub fn new(registers: usize, local_bytes: usize) -> Self {
        Self { registers, local_bytes }
    }
}

/// The runtime's handle of a graph that is ready to launch.
#[derive(Clone, Copy, Debug)]
pub struct GraphHandle(pub *mut c_void);

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Grid {
    /// The number of groups, from one up. They have at most 2^31 threads in all.
    pub groups: usize,
    /// The number of threads in a group.
    pub group_size: usize,
    /// The kernel's pattern, for a dialect with entry points of its own.
    pub pattern: Pattern,
    /// The number of items, likewise.
    pub items: usize,
}

impl Grid {
    /// Whole groups with an item for each thread, for a test of a driver by itself.
    pub fn new(groups: usize, group_size: usize) -> Self {
        Self { groups, group_size, pattern: Pattern::For, items: groups * group_size }
    }
}
