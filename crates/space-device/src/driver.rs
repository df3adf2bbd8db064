//! The [`Driver`] trait, which a backend implements with the raw calls of its vendor's runtime.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::time::Duration;

use crate::{DeviceInfo, Dialect, MemoryKind, Pattern, RuntimeError};

/// One open device of a vendor's runtime, such as CUDA or HIP. This trait and [`Dialect`] are all
/// that a backend has to implement.
///
/// A driver is a thin layer. Granum validates every launch, orders operations that conflict, pools
/// memory and caches compiled kernels, so a driver needs to do none of that. Granum may call any
/// method from any thread, and from several threads at once. It never passes a size of zero.
///
/// Operations are submitted to a *stream*, which is an in-order queue like a CUDA stream. A method
/// that *queues* an operation may return before the operation has finished, or may simply perform
/// the operation at once. A *group* is a work-group, which CUDA calls a block.
///
/// # Optional features
///
/// The required methods are enough to run every kernel. Each feature below adds speed or a
/// capability, and the default methods report that the feature is missing.
///
/// | Feature | Constant to set | Methods to implement |
/// |---|---|---|
/// | Tuning, and profiles that do not wait for each kernel | [`TIMESTAMPS`](Self::TIMESTAMPS) | [`timestamp`](Self::timestamp), [`elapsed`](Self::elapsed), [`destroy_timestamp`](Self::destroy_timestamp) |
/// | Tuning in the background | | [`compile_apart`](Self::compile_apart) |
/// | Reduction results without a copy | [`POLLS_PINNED_MEMORY`](Self::POLLS_PINNED_MEMORY) | [`is_idle`](Self::is_idle) |
/// | Large arguments in constant memory | [`CONSTANT_LIMIT`](Self::CONSTANT_LIMIT) | [`constants`](Self::constants) |
/// | The runtime's own graphs | [`GRAPH_BRANCHES`](Self::GRAPH_BRANCHES) | [`begin_capture`](Self::begin_capture), [`end_capture`](Self::end_capture), [`launch_graph`](Self::launch_graph), [`destroy_graph`](Self::destroy_graph) |
/// | Streams that the user creates | | [`native_stream`](Self::native_stream), [`adopt_stream`](Self::adopt_stream), [`destroy_native_stream`](Self::destroy_native_stream) |
/// | Kernel packs on machines without a compiler | | [`image_target`](Self::image_target) |
/// | Exchanging memory through DLPack | | [`synchronize_device`](Self::synchronize_device) |
///
/// Use [`RuntimeError::from_call`] to keep the runtime's own error code and text. Granum's
/// repository has a guide in `docs/backends/writing.md`, and a complete small driver in
/// `tests/outside-backend`.
///
/// # Safety
///
/// The memory safety of Granum's safe API depends on the implementation, which must guarantee that:
///
/// - Each method does what its documentation says, and accesses no memory of Granum's or the user's
///   other than the memory that its arguments name.
/// - A stream runs its operations in the order in which they were queued, and each operation sees
///   everything that the earlier ones wrote.
pub unsafe trait Driver: Sized + Send + Sync + 'static {
    /// An in-order queue of operations, such as a CUDA stream.
    type Stream: Send + Sync;
    /// A loaded kernel that is ready to launch.
    type Function: Send + Sync;

    /// Whether the host sees a kernel's writes to pinned memory while the kernel is still running.
    /// If so, Granum polls pinned memory for reduction results and fault flags, which is faster
    /// than waiting for the stream and then copying them.
    const POLLS_PINNED_MEMORY: bool = false;

    /// Whether a large copy between ordinary (pageable) host memory and the device is faster
    /// through pinned buffers. If so, Granum splits such a copy among several threads that each use
    /// their own pinned buffers and streams.
    const STAGES_COPIES: bool = false;

    /// The largest size in bytes of a kernel's single parameter, on every device that the driver
    /// supports. Granum passes larger arguments through constant memory or device memory.
    const PARAMETER_LIMIT: usize = 1024;

    /// The largest size in bytes of a kernel's array in constant memory, or zero if the driver does
    /// not use constant memory. See [`constants`](Self::constants).
    const CONSTANT_LIMIT: usize = 0;

    /// The value of [`Dialect::lanes`], which Granum needs before any device is open. Opening a
    /// device fails if the two differ.
    const LANES: usize = 1;

    /// Whether each kernel's entry point is named after the kernel's label, so that the vendor's
    /// profiler shows the label. [`load`](Self::load) receives the name.
    const NAMES_KERNELS: bool = false;

    /// The largest number of streams that the capture of one graph may use, or zero if the runtime
    /// has no graphs. Granum uses at most four. A value above zero requires
    /// [`begin_capture`](Self::begin_capture), [`end_capture`](Self::end_capture),
    /// [`launch_graph`](Self::launch_graph) and [`destroy_graph`](Self::destroy_graph).
    const GRAPH_BRANCHES: usize = 0;

    /// Whether the driver implements [`timestamp`](Self::timestamp), [`elapsed`](Self::elapsed) and
    /// [`destroy_timestamp`](Self::destroy_timestamp). Without them, kernels are not tuned.
    const TIMESTAMPS: bool = false;

    /// Lists the devices of this machine. The list must not be empty.
    ///
    /// # Errors
    ///
    /// The runtime is missing or finds no device. The error should tell the user what to install.
    fn devices() -> Result<Vec<DeviceInfo>, RuntimeError>;

    /// Opens the device at position `index` of the list that [`devices`](Self::devices) returns.
    /// Granum calls `devices` first, and keeps an opened device for the rest of the process.
    ///
    /// # Errors
    ///
    /// The runtime cannot initialise the device.
    fn open(index: usize) -> Result<Self, RuntimeError>;

    /// Allocates `bytes` of memory, aligned to at least 64 bytes. The memory need not be
    /// initialised. `kind` is one of the kinds that the backend declares in
    /// [`spaces!`](crate::spaces!), or [`MemoryKind::Pinned`] if
    /// [`POLLS_PINNED_MEMORY`](Self::POLLS_PINNED_MEMORY) or [`STAGES_COPIES`](Self::STAGES_COPIES)
    /// is set.
    ///
    /// # Errors
    ///
    /// There is not enough memory. The driver must remain usable, because Granum then frees the
    /// idle blocks of its pool and tries again.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>, RuntimeError>;

    /// Returns the name of the allocator for `kind`, such as `SYCLMallocShared`. The name appears
    /// in the error of a failed allocation.
    fn mechanism(_kind: MemoryKind) -> &'static str {
        "the runtime's allocator"
    }

    /// Frees memory.
    ///
    /// # Safety
    ///
    /// [`allocate`](Self::allocate) must have returned `pointer` for `kind`, and it must not have
    /// been freed since. Every operation on the memory must have finished.
    ///
    /// # Errors
    ///
    /// The runtime reports a failure.
    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError>;

    /// Creates a stream.
    ///
    /// # Errors
    ///
    /// The runtime cannot create another stream.
    fn new_stream(&self) -> Result<Self::Stream, RuntimeError>;

    /// Returns the vendor's handle of `stream`, such as a `CUstream`, or null if the runtime has no
    /// such handles.
    fn native_stream(&self, _stream: &Self::Stream) -> *mut c_void {
        ptr::null_mut()
    }

    /// Wraps a stream that the user has created. Operations on the result go to the user's stream,
    /// in order with the user's own operations. Dropping the result must not destroy the user's
    /// stream.
    ///
    /// # Safety
    ///
    /// `native` must be a stream handle of this device, of the type that
    /// [`native_stream`](Self::native_stream) returns. It must stay valid until the result is
    /// dropped.
    ///
    /// # Errors
    ///
    /// The runtime rejects the handle. The default implementation always fails.
    unsafe fn adopt_stream(&self, _native: *mut c_void) -> Result<Self::Stream, RuntimeError> {
        Err(RuntimeError::new("the runtime has no queues that a caller could own"))
    }

    /// Destroys an adopted stream whose ownership the user has passed to Granum.
    ///
    /// # Safety
    ///
    /// `native` must have been passed to [`adopt_stream`](Self::adopt_stream). Its operations must
    /// have finished, and nothing may use it afterwards.
    ///
    /// # Errors
    ///
    /// The runtime reports a failure.
    unsafe fn destroy_native_stream(&self, _native: *mut c_void) -> Result<(), RuntimeError> {
        Ok(())
    }

    /// Queues a copy of `bytes` bytes. Each side is a pointer together with the kind of its memory.
    ///
    /// # Safety
    ///
    /// A side whose kind is [`MemoryKind::Host`] may be any memory that the host can access. Any
    /// other side must be this backend's memory of the stated kind. The two sides must not overlap,
    /// and both must stay valid for `bytes` bytes until the copy has finished.
    ///
    /// # Errors
    ///
    /// The runtime rejects the copy, or the device has failed.
    unsafe fn copy(
        &self,
        stream: &Self::Stream,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Queues an operation that sets `bytes` bytes to zero.
    ///
    /// # Safety
    ///
    /// `to` must be this backend's memory, of any kind, and must stay valid for `bytes` bytes until
    /// the operation has finished.
    ///
    /// # Errors
    ///
    /// The runtime rejects the operation, or the device has failed.
    unsafe fn zero(
        &self,
        stream: &Self::Stream,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Makes the operations that are queued in `stream` from now on wait for the operations that
    /// are already in `other`. The host does not need to wait.
    ///
    /// # Errors
    ///
    /// The runtime cannot order the two streams.
    fn wait_for(&self, stream: &Self::Stream, other: &Self::Stream) -> Result<(), RuntimeError>;

    /// Blocks until the operations that are already in `stream` have finished.
    ///
    /// # Errors
    ///
    /// An operation or the device has failed. Even then, none of those operations may access
    /// ordinary host memory after this method returns, because the caller may free that memory.
    fn synchronize(&self, stream: &Self::Stream) -> Result<(), RuntimeError>;

    /// Blocks until all work on the device has finished, including work in streams that Granum does
    /// not know. Granum calls this method when another library returns borrowed memory, so only a
    /// runtime that DLPack supports needs it.
    ///
    /// # Errors
    ///
    /// An operation or the device has failed. The default implementation always fails.
    fn synchronize_device(&self) -> Result<(), RuntimeError> {
        Err(RuntimeError::new("the runtime cannot wait for a whole device"))
    }

    /// Returns whether all the operations in `stream` have finished. Granum calls this method only
    /// if [`POLLS_PINNED_MEMORY`](Self::POLLS_PINNED_MEMORY) is set, to detect a kernel that has
    /// ended without delivering its result. The default implementation waits for the stream.
    ///
    /// # Errors
    ///
    /// An operation or the device has failed, so the stream will never become idle.
    fn is_idle(&self, stream: &Self::Stream) -> Result<bool, RuntimeError> {
        self.synchronize(stream).map(|()| true)
    }

    /// Returns the dialect that adapts the generated C++ to this device and its compiler.
    fn dialect(&self) -> &dyn Dialect;

    /// Returns a string that covers everything besides the source that affects the output of
    /// [`compile`](Self::compile): the compiler's version, its options and the target. The string
    /// is part of the key of the disk cache, so an omission causes stale images to be loaded.
    ///
    /// Granum calls this method once, when it opens the device. It should avoid loading the
    /// compiler, so that a run with a warm cache never loads it.
    ///
    /// # Errors
    ///
    /// No compiler is installed. The device can then be opened only to run kernels from a kernel
    /// pack, and only if it has an [`image_target`](Self::image_target).
    fn compiler_identity(&self) -> Result<String, RuntimeError>;

    /// Returns a string that covers everything that decides whether an image runs on this device,
    /// such as the backend's name and the architecture. This method must work without the compiler.
    ///
    /// A kernel pack supplies its images to any device with the same target, even on a machine
    /// without a compiler. If this method returns `None`, a pack supplies them only to a device
    /// with the same [compiler identity](Self::compiler_identity).
    fn image_target(&self) -> Option<String> {
        None
    }

    /// Compiles a C++ translation unit to an *image*: the bytes that [`load`](Self::load) accepts,
    /// such as a CUDA cubin. Granum may store the image on disk and load it in another process.
    /// [`Dialect::prelude`] lists what the source requires of a compiler.
    ///
    /// # Errors
    ///
    /// The compiler is missing or rejects the source. The error should contain the compiler's log.
    fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError>;

    /// Compiles like [`compile`](Self::compile), but for the tuner's background thread. The process
    /// may exit at any moment during the call, which can crash a compiler that runs as a library,
    /// so the usual implementation runs the compiler in another process.
    ///
    /// Returns `None` if there is no such way to compile. The tuner then searches only with
    /// `GRANUM_TUNE=eager`.
    fn compile_apart(&self, _source: &str) -> Option<Result<Vec<u8>, RuntimeError>> {
        None
    }

    /// Loads an image for the rest of the process, and returns its function named `entry_point`.
    /// That name is [`ENTRY_POINT`](crate::ENTRY_POINT), unless
    /// [`NAMES_KERNELS`](Self::NAMES_KERNELS) is set.
    ///
    /// # Safety
    ///
    /// [`compile`](Self::compile) or [`compile_apart`](Self::compile_apart) must have produced the
    /// image, possibly in another process, under the same compiler identity or the same [image
    /// target](Self::image_target).
    ///
    /// # Errors
    ///
    /// The runtime rejects the image, or the image lacks the entry point. If the image came from
    /// the disk cache or from a kernel pack, Granum may then compile the kernel again.
    unsafe fn load(&self, image: &[u8], entry_point: &str) -> Result<Self::Function, RuntimeError>;

    /// Returns the address of the array named [`CONSTANTS`](crate::CONSTANTS) in the image of
    /// `function`. Granum passes the address to [`copy`](Self::copy) as device memory. This method
    /// is called only if [`CONSTANT_LIMIT`](Self::CONSTANT_LIMIT) is above zero.
    ///
    /// # Errors
    ///
    /// The runtime cannot find the array. The default implementation always fails.
    fn constants(&self, _function: &Self::Function) -> Result<NonNull<u8>, RuntimeError> {
        Err(RuntimeError::new("the device has no constant memory"))
    }

    /// Returns how many groups of `group_size` threads the whole device can run at once with
    /// `function`. The number is at least one for any kernel that can be launched. The tuner
    /// discards a candidate for which it is zero.
    ///
    /// A reduction may have this many partial results, so the number affects the order in which
    /// they are joined, and with it the rounding of floating-point sums. A driver for a CPU should
    /// return a fixed number that is well above the number of its threads.
    ///
    /// # Errors
    ///
    /// The runtime's occupancy query fails.
    fn resident_groups(
        &self,
        function: &Self::Function,
        group_size: usize,
    ) -> Result<usize, RuntimeError>;

    /// Returns the registers and the local memory that one thread of `function` uses, if the
    /// runtime reports them. The tuner and the profile use this information.
    fn resources(&self, _function: &Self::Function) -> Option<Resources> {
        None
    }

    /// Returns the peak bandwidth of the device's memory in bytes per second, if the runtime
    /// reports it. The profile compares kernels with this figure.
    fn peak_bandwidth(&self) -> Option<f64> {
        None
    }

    /// Queues a timestamp, like recording a CUDA event. The device takes the time when the earlier
    /// operations in the stream have finished. All the streams of a device must share one clock.
    ///
    /// # Errors
    ///
    /// The stream cannot take timestamps, in which case it must remain usable. The default
    /// implementation always fails.
    fn timestamp(&self, _stream: &Self::Stream) -> Result<Timestamp, RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// Returns the time from one timestamp to a later one, or `None` if the device has not yet
    /// reached both. The timestamps may belong to different streams. This method must not block.
    ///
    /// # Safety
    ///
    /// Both timestamps must come from this driver's [`timestamp`](Self::timestamp), and neither may
    /// have been destroyed.
    ///
    /// # Errors
    ///
    /// The device has failed. The default implementation always fails.
    unsafe fn elapsed(
        &self,
        _from: Timestamp,
        _to: Timestamp,
    ) -> Result<Option<Duration>, RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// Destroys a timestamp, which the device may not have reached yet.
    ///
    /// # Safety
    ///
    /// The timestamp must come from this driver's [`timestamp`](Self::timestamp), and must not be
    /// used afterwards.
    ///
    /// # Errors
    ///
    /// The runtime reports a failure. The default implementation always fails.
    unsafe fn destroy_timestamp(&self, _timestamp: Timestamp) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_TIMESTAMPS))
    }

    /// Queues a kernel with `grid.groups` groups of `grid.group_size` threads. `arguments` is
    /// borrowed only for the call, so the driver must copy it unless the kernel finishes before the
    /// call returns.
    ///
    /// # Safety
    ///
    /// `arguments` must be the bytes of the function's single parameter. All the memory that the
    /// arguments point to must stay valid until the kernel has finished.
    ///
    /// # Errors
    ///
    /// The runtime rejects the launch, or the device has failed. A rejected kernel must not have
    /// run, because Granum may repeat the launch with another schedule.
    unsafe fn launch(
        &self,
        stream: &Self::Stream,
        function: &Self::Function,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<(), RuntimeError>;

    /// Starts to capture a graph, as CUDA's stream capture does. Until
    /// [`end_capture`](Self::end_capture), the operations on `stream`, and on any stream that
    /// [waits for](Self::wait_for) it, are added to the graph instead of being run. The capture
    /// must not disturb other threads that use the device.
    ///
    /// # Errors
    ///
    /// The runtime cannot start a capture. The default implementation always fails.
    fn begin_capture(&self, _stream: &Self::Stream) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }

    /// Ends the capture on `stream`, and returns a graph that is ready to launch. Granum calls this
    /// method on the thread that began the capture, even if queuing an operation has failed.
    ///
    /// # Errors
    ///
    /// The capture is invalid, or the runtime cannot instantiate the graph. The default
    /// implementation always fails.
    fn end_capture(&self, _stream: &Self::Stream) -> Result<GraphHandle, RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }

    /// Queues all the operations of a graph.
    ///
    /// # Safety
    ///
    /// The graph must come from this driver's [`end_capture`](Self::end_capture), and must not have
    /// been destroyed. The memory that its operations use must stay valid until they have finished.
    ///
    /// # Errors
    ///
    /// The runtime rejects the launch, or the device has failed. The default implementation always
    /// fails.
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
    /// The graph must come from this driver's [`end_capture`](Self::end_capture). All its launches
    /// must have finished, and it must not be used afterwards.
    ///
    /// # Errors
    ///
    /// The runtime reports a failure. The default implementation always fails.
    unsafe fn destroy_graph(&self, _graph: GraphHandle) -> Result<(), RuntimeError> {
        Err(RuntimeError::new(NO_GRAPHS))
    }
}

const NO_GRAPHS: &str = "the runtime has no graphs";
const NO_TIMESTAMPS: &str = "the runtime has no timestamps";

/// The runtime's handle of a timestamp, such as a `CUevent`, stored as an integer.
#[derive(Clone, Copy, Debug)]
pub struct Timestamp(pub usize);

/// The resources that one thread of a kernel uses on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The number of registers.
    pub registers: usize,
    /// The bytes of thread-local memory, which holds spilled registers and arrays that are not kept
    /// in registers.
    pub local_bytes: usize,
}

impl Resources {
    /// Describes a thread that uses `registers` registers and `local_bytes` bytes of local memory.
    pub fn new(registers: usize, local_bytes: usize) -> Self {
        Self { registers, local_bytes }
    }
}

/// The runtime's handle of a graph that is ready to launch.
#[derive(Clone, Copy, Debug)]
pub struct GraphHandle(pub *mut c_void);

/// The shape of a launch: its number of work-groups and their size.
///
/// ```
/// let grid = space_device::Grid::new(4, 256);
/// assert_eq!((grid.groups, grid.group_size, grid.items), (4, 256, 1024));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Grid {
    /// The number of groups, which is at least one. A launch has at most 2^31 threads in total.
    pub groups: usize,
    /// The number of threads in a group.
    pub group_size: usize,
    /// The kernel's pattern. Only a driver whose dialect has a custom [entry
    /// point](Dialect::entry_point) needs it.
    pub pattern: Pattern,
    /// The number of work items, including any that tiles put beyond the edges of the range. Only a
    /// driver whose dialect has a custom entry point needs it.
    pub items: usize,
}

impl Grid {
    /// Returns a grid in which every thread has one item. It is meant for testing a driver
    /// directly.
    pub fn new(groups: usize, group_size: usize) -> Self {
        Self { groups, group_size, pattern: Pattern::For, items: groups * group_size }
    }
}
