//! A driver that does no work, on a clock that moves only when a test or a wait moves it.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr::NonNull;
use std::time::Duration;

use parking_lot::Mutex;
use space_device::{
    DeviceInfo, Dialect, Driver, Grid, MemoryKind, Resources, RuntimeError, Timestamp,
};

type Result<T = ()> = std::result::Result<T, RuntimeError>;

pub(crate) const COPY_TIME: Duration = Duration::from_millis(2);
pub(crate) const ZERO_TIME: Duration = Duration::from_millis(1);

pub(crate) static DEVICE: Mutex<Device> = Mutex::new(Device {
    now: Duration::ZERO,
    kernel_time: Duration::from_secs(1),
    refuses_timestamps: false,
    has_failed: false,
    waits_for_work: 0,
    timestamps: BTreeMap::new(),
    longest_distance: Duration::ZERO,
    made: 0,
    streams: Vec::new(),
});

pub(crate) struct Device {
    pub(crate) now: Duration,
    pub(crate) kernel_time: Duration,
    pub(crate) refuses_timestamps: bool,
    /// If so, no time can be read.
    pub(crate) has_failed: bool,
    /// How often the host has waited for a stream that was busy.
    pub(crate) waits_for_work: usize,
    /// The time of each live timestamp.
    pub(crate) timestamps: BTreeMap<usize, Duration>,
    /// The longest time that `elapsed` has given.
    pub(crate) longest_distance: Duration,
    made: usize,
    /// When the work of each stream ends.
    streams: Vec<Duration>,
}

/// Queues work of this length, and gives its end.
fn queue(stream: usize, length: Duration) -> Duration {
    let mut device = DEVICE.lock();
    device.streams[stream] = device.streams[stream].max(device.now) + length;
    device.streams[stream]
}

pub(crate) struct Idle<const TIMESTAMPS: bool>;

impl<const TIMESTAMPS: bool> Dialect for Idle<TIMESTAMPS> {
    fn prelude(&self) -> &str {
        ""
    }
}

// SAFETY: it touches no memory but the host's side of a copy, and its tests use no result.
unsafe impl<const TIMESTAMPS: bool> Driver for Idle<TIMESTAMPS> {
    type Stream = usize;
    type Function = ();

    const TIMESTAMPS: bool = TIMESTAMPS;

    fn devices() -> Result<Vec<DeviceInfo>> {
        Ok(vec![DeviceInfo::new("idle", "none", 1)])
    }

    /// Like a vendor's runtime, it shuts down at exit, before the handlers that were there earlier.
    fn open(_: usize) -> Result<Self> {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> c_int;
        }

        extern "C" fn shut_down() {
            DEVICE.lock().has_failed = true;
        }

        atexit(shut_down);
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
            // SAFETY: the memory is the caller's promise, and the device's is all zeros.
            unsafe { to.write_bytes(0, bytes) };
        }
        queue(*stream, COPY_TIME);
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
        Ok(())
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok("idle".to_owned())
    }

    fn compile(&self, _: &str) -> Result<Vec<u8>> {
        Ok(vec![0])
    }

    unsafe fn load(&self, _: &[u8], _: &str) -> Result {
        Ok(())
    }

    fn resident_groups(&self, (): &(), _: usize) -> Result<usize> {
        Ok(4)
    }

    fn resources(&self, (): &()) -> Option<Resources> {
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

    unsafe fn launch(&self, stream: &usize, (): &(), _: Grid, _: &[u64]) -> Result {
        let length = DEVICE.lock().kernel_time;
        queue(*stream, length);
        Ok(())
    }
}
