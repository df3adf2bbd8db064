//! A simulated driver that runs no kernels. Its clock advances only when a test or a wait advances
//! it. An image is just the source, so that a test can see which code each launch used.

#![allow(dead_code, reason = "each test program uses a part of it")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{env, fs, io};

use parking_lot::{Condvar, Mutex};
use space_device::{
    DeviceInfo, Dialect, Driver, GraphHandle, Grid, MemoryKind, Resources, RuntimeError, Timestamp,
};

type Result<T = ()> = std::result::Result<T, RuntimeError>;

pub(crate) const COPY_TIME: Duration = Duration::from_millis(2);
pub(crate) const ZERO_TIME: Duration = Duration::from_millis(1);

/// If this environment variable is set, the driver reports that there is no compiler.
pub(crate) const NO_COMPILER: &str = "GRANUM_TEST_NO_COMPILER";
/// The environment variable that selects the simulated architecture. The default is 1.
pub(crate) const ARCHITECTURE: &str = "GRANUM_TEST_ARCHITECTURE";
/// If this variable is set, `compile` creates the file that it names, and then waits for the end of
/// the standard input.
pub(crate) const HELD_COMPILER: &str = "GRANUM_TEST_HELD_COMPILER";

pub(crate) static DEVICE: Mutex<Device> = Mutex::new(Device {
    now: Duration::ZERO,
    kernel_time: Duration::from_secs(1),
    slowdown: |_| 1.0,
    apart: Apart::Works,
    refuses_sources: false,
    refuses_images: false,
    bounds_registers: false,
    fits: |_| true,
    accepts: |_| true,
    refuses_timestamps: false,
    has_failed: false,
    waits_for_work: 0,
    timestamps: BTreeMap::new(),
    longest_distance: Duration::ZERO,
    launches: Vec::new(),
    compiled: 0,
    compiled_apart: 0,
    replays: 0,
    copying_threads: Vec::new(),
    graphs: Vec::new(),
    is_capturing: false,
    loaded: 0,
    made: 0,
    streams: Vec::new(),
});

/// Wakes the calls that [`Apart::Blocks`] has blocked.
static RESUMED: Condvar = Condvar::new();

thread_local! {
    /// The simulated time that the calling thread has reached, which is the earliest start of the
    /// work that it queues. Only the thread's own waits advance it. Otherwise the time between two
    /// timestamps would depend on how the operating system schedules the threads.
    static THREAD_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub(crate) struct Device {
    /// The latest time that any thread has reached.
    pub(crate) now: Duration,
    pub(crate) kernel_time: Duration,
    /// The factor by which a launch takes longer than `kernel_time`.
    pub(crate) slowdown: fn(&Launch) -> f64,
    pub(crate) apart: Apart,
    pub(crate) refuses_sources: bool,
    pub(crate) refuses_images: bool,
    pub(crate) bounds_registers: bool,
    /// Whether the device has room for a group of the function with this source.
    pub(crate) fits: fn(&str) -> bool,
    /// Whether the driver accepts the launch of a function that fits.
    pub(crate) accepts: fn(&str) -> bool,
    pub(crate) refuses_timestamps: bool,
    /// If this is set, `elapsed` fails.
    pub(crate) has_failed: bool,
    /// How often the host has waited for a stream that was busy.
    pub(crate) waits_for_work: usize,
    /// The time of each timestamp that has not been destroyed.
    pub(crate) timestamps: BTreeMap<usize, Duration>,
    /// The longest interval that `elapsed` has returned.
    pub(crate) longest_distance: Duration,
    pub(crate) launches: Vec<Launch>,
    /// The numbers of calls to `compile` and to `compile_apart`.
    pub(crate) compiled: usize,
    pub(crate) compiled_apart: usize,
    /// The number of calls to `launch_graph`.
    pub(crate) replays: usize,
    /// The distinct threads that have called `copy`.
    pub(crate) copying_threads: Vec<ThreadId>,
    graphs: Vec<Vec<(Function, Grid)>>,
    is_capturing: bool,
    loaded: usize,
    made: usize,
    /// The time at which the work of each stream ends.
    streams: Vec<Duration>,
}

/// What `compile_apart` does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Apart {
    Works,
    IsMissing,
    /// It returns only after [`resume_compiler`].
    Blocks,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) source: Arc<str>,
    /// The number of functions that were loaded before this one.
    pub(crate) number: usize,
}

pub(crate) struct Launch {
    /// The number of launches before this one.
    pub(crate) number: usize,
    pub(crate) function: Function,
    pub(crate) grid: Grid,
    /// Whether the launch was queued after the first timestamp of a pair.
    pub(crate) is_timed: bool,
}

impl Device {
    /// Advances the clock, as if the calling thread were busy for `length`.
    pub(crate) fn pass(&mut self, length: Duration) {
        self.now += length;
        THREAD_TIME.set(self.now);
    }

    fn image(&self, source: &str) -> Result<Vec<u8>> {
        match self.refuses_sources {
            true => Err(RuntimeError::new("the source does not compile")),
            false => Ok(source.into()),
        }
    }
}

pub(crate) fn resume_compiler() {
    DEVICE.lock().apart = Apart::Works;
    RESUMED.notify_all();
}

/// Queues work of this duration, and returns the time at which it ends.
fn queue(stream: usize, length: Duration) -> Duration {
    let mut device = DEVICE.lock();
    device.streams[stream] = device.streams[stream].max(THREAD_TIME.get()) + length;
    device.streams[stream]
}

/// The simulated driver. If `BRANCHES` is above zero, it supports graphs of kernels, which only one
/// thread at a time may capture.
pub(crate) struct Idle<
    const TIMESTAMPS: bool,
    const BRANCHES: usize = 0,
    const STAGES: bool = false,
>;

impl<const TIMESTAMPS: bool, const BRANCHES: usize, const STAGES: bool> Dialect
    for Idle<TIMESTAMPS, BRANCHES, STAGES>
{
    fn prelude(&self) -> &str {
        ""
    }

    fn largest_group(&self) -> usize {
        1024
    }

    fn bounds_registers(&self) -> bool {
        DEVICE.lock().bounds_registers
    }
}

// SAFETY: the driver accesses no memory except the host's side of a copy, which it fills with
// zeros. It does not compute what `Driver` promises, but its tests never use a kernel's results.
unsafe impl<const TIMESTAMPS: bool, const BRANCHES: usize, const STAGES: bool> Driver
    for Idle<TIMESTAMPS, BRANCHES, STAGES>
{
    type Stream = usize;
    type Function = Function;

    const TIMESTAMPS: bool = TIMESTAMPS;
    const GRAPH_BRANCHES: usize = BRANCHES;
    const STAGES_COPIES: bool = STAGES;

    fn devices() -> Result<Vec<DeviceInfo>> {
        Ok(vec![DeviceInfo::new("idle", "none", 1)])
    }

    /// Like a vendor's runtime, the driver shuts down at exit, before the handlers that were
    /// registered earlier run.
    fn open(_: usize) -> Result<Self> {
        extern "C" fn shut_down() {
            DEVICE.lock().has_failed = true;
        }

        // SAFETY: `atexit` only stores the pointer, and the handler uses only a static.
        unsafe { libc::atexit(shut_down) };
        Ok(Self)
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        let block = vec![0u8; bytes + 64].leak();
        let padding = block.as_ptr().align_offset(64);
        Ok(NonNull::from(&mut block[padding..]).cast())
    }

    unsafe fn free(&self, _: MemoryKind, _: NonNull<u8>) -> Result {
        Ok(())
    }

    fn new_stream(&self) -> Result<usize> {
        let streams = &mut DEVICE.lock().streams;
        streams.push(Duration::ZERO);
        Ok(streams.len() - 1)
    }

    unsafe fn copy(
        &self,
        stream: &usize,
        (to, kind): (*mut u8, MemoryKind),
        _: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result {
        if kind != MemoryKind::Device {
            // SAFETY: the caller guarantees that `to` is valid for `bytes` bytes, and this driver
            // allocates all its memory on the host. Zeros are correct, because nothing writes the
            // simulated device's memory.
            unsafe { to.write_bytes(0, bytes) };
        }
        queue(*stream, COPY_TIME);
        let threads = &mut DEVICE.lock().copying_threads;
        if !threads.contains(&thread::current().id()) {
            threads.push(thread::current().id());
        }
        Ok(())
    }

    unsafe fn zero(&self, stream: &usize, _: *mut u8, _: usize) -> Result {
        queue(*stream, ZERO_TIME);
        Ok(())
    }

    fn wait_for(&self, stream: &usize, other: &usize) -> Result {
        let streams = &mut DEVICE.lock().streams;
        streams[*stream] = streams[*stream].max(streams[*other]);
        Ok(())
    }

    fn synchronize(&self, stream: &usize) -> Result {
        let mut device = DEVICE.lock();
        if device.streams[*stream] > device.now {
            device.now = device.streams[*stream];
            device.waits_for_work += 1;
        }
        THREAD_TIME.set(THREAD_TIME.get().max(device.streams[*stream]));
        Ok(())
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }

    fn compiler_identity(&self) -> Result<String> {
        match env::var_os(NO_COMPILER) {
            Some(_) => Err(RuntimeError::new("the machine has no compiler")),
            None => Ok("idle".to_owned()),
        }
    }

    fn image_target(&self) -> Option<String> {
        Some(format!("idle {}", env::var(ARCHITECTURE).as_deref().unwrap_or("1")))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        if let Some(signal) = env::var_os(HELD_COMPILER) {
            fs::write(signal, "").unwrap();
            io::read_to_string(io::stdin()).unwrap();
        }
        let mut device = DEVICE.lock();
        device.compiled += 1;
        device.image(source)
    }

    fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>>> {
        let mut device = DEVICE.lock();
        device.compiled_apart += 1;
        RESUMED.wait_while(&mut device, |device| device.apart == Apart::Blocks);
        (device.apart == Apart::Works).then(|| device.image(source))
    }

    unsafe fn load(&self, image: &[u8], _: &str) -> Result<Function> {
        let mut device = DEVICE.lock();
        if device.refuses_images {
            return Err(RuntimeError::new("the image does not load"));
        }
        let source = str::from_utf8(image).unwrap();
        assert!(source.starts_with("#define GRANUM_") && source.trim_end().ends_with('}'));
        device.loaded += 1;
        Ok(Function { source: source.into(), number: device.loaded - 1 })
    }

    fn resident_groups(&self, function: &Function, _: usize) -> Result<usize> {
        Ok(if (DEVICE.lock().fits)(&function.source) { 4 } else { 0 })
    }

    fn resources(&self, _: &Function) -> Option<Resources> {
        Some(Resources::new(40, 16))
    }

    fn peak_bandwidth(&self) -> Option<f64> {
        Some(96e9)
    }

    fn timestamp(&self, stream: &usize) -> Result<Timestamp> {
        let time = queue(*stream, Duration::ZERO);
        let device = &mut *DEVICE.lock();
        if device.refuses_timestamps {
            return Err(RuntimeError::new("this stream has no timestamps"));
        }
        device.made += 1;
        device.timestamps.insert(device.made, time);
        Ok(Timestamp(device.made))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        let mut device = DEVICE.lock();
        if device.has_failed {
            return Err(RuntimeError::new("the device is gone"));
        }
        let end = device.timestamps[&to.0];
        let distance = (end <= device.now).then(|| end - device.timestamps[&from.0]);
        device.longest_distance = device.longest_distance.max(distance.unwrap_or_default());
        Ok(distance)
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result {
        assert!(DEVICE.lock().timestamps.remove(&timestamp.0).is_some());
        Ok(())
    }

    unsafe fn launch(&self, stream: &usize, function: &Function, grid: Grid, _: &[u64]) -> Result {
        let mut device = DEVICE.lock();
        if !(device.fits)(&function.source) || !(device.accepts)(&function.source) {
            return Err(RuntimeError::new("the device has no room for a group"));
        }
        if device.is_capturing {
            device.graphs.last_mut().unwrap().push((function.clone(), grid));
            return Ok(());
        }
        let launch = Launch {
            number: device.launches.len(),
            function: function.clone(),
            grid,
            is_timed: !device.made.is_multiple_of(2),
        };
        let length = device.kernel_time.mul_f64((device.slowdown)(&launch));
        device.launches.push(launch);
        drop(device);
        queue(*stream, length);
        Ok(())
    }

    fn begin_capture(&self, _: &usize) -> Result {
        let mut device = DEVICE.lock();
        device.graphs.push(Vec::new());
        device.is_capturing = true;
        Ok(())
    }

    fn end_capture(&self, _: &usize) -> Result<GraphHandle> {
        let mut device = DEVICE.lock();
        device.is_capturing = false;
        Ok(GraphHandle(ptr::without_provenance_mut(device.graphs.len() - 1)))
    }

    unsafe fn launch_graph(&self, graph: GraphHandle, stream: &usize) -> Result {
        DEVICE.lock().replays += 1;
        let kernels = DEVICE.lock().graphs[graph.0.addr()].clone();
        // SAFETY: this driver's `launch` never reads its arguments or runs the kernel.
        kernels
            .iter()
            .try_for_each(|(function, grid)| unsafe { self.launch(stream, function, *grid, &[]) })
    }

    unsafe fn destroy_graph(&self, _: GraphHandle) -> Result {
        Ok(())
    }
}
