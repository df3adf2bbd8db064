//! An open device, which owns the queues of its instances.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Instance;
use super::exit::report_faults_at_exit;
use super::queues::{Occupancy, occupy};
use super::timeline::Timeline;
use crate::error::{Detail, Error, Operation, Result, RuntimeError};
use crate::event;
use crate::runtime::{Device, DeviceInfo, gate};

/// The state that the devices and the instances of one backend share. Its address identifies the
/// backend.
pub(crate) struct BackendState {
    pub(crate) name: &'static str,
    /// The number that Kokkos Tools gives this kind of execution space.
    pub(crate) space_type: u8,
    /// The number of queues that have been made on all the backend's devices.
    queues: AtomicU32,
}

impl BackendState {
    pub(crate) const fn new(name: &'static str, space_type: u8) -> Self {
        Self { name, space_type, queues: AtomicU32::new(0) }
    }
}

/// A device that has been opened. It stays open for the rest of the program.
pub(crate) struct OpenDevice {
    pub(crate) backend: &'static BackendState,
    pub(crate) index: usize,
    pub(crate) info: DeviceInfo,
    pub(crate) device: Box<dyn Device>,
    default: OnceLock<Instance>,
    /// The queues of dropped instances, which new instances reuse.
    idle: Mutex<Vec<&'static Timeline>>,
    failure_in_drop: Mutex<Option<RuntimeError>>,
}

impl OpenDevice {
    pub(crate) fn new(
        backend: &'static BackendState,
        index: usize,
        info: DeviceInfo,
        device: Box<dyn Device>,
    ) -> Self {
        Self {
            backend,
            index,
            info,
            device,
            default: OnceLock::new(),
            idle: Mutex::default(),
            failure_in_drop: Mutex::default(),
        }
    }

    /// Makes the device's first queue, and with it the default instance.
    pub(crate) fn start(&'static self) -> Result<&'static Instance, RuntimeError> {
        let instance = Instance::on_device(self.timeline()?, None);
        Ok(self.default.get_or_init(|| instance))
    }

    pub(crate) fn default_instance(&self) -> &Instance {
        self.default.get().expect("a device has its default instance from the start")
    }

    /// Returns a queue for a new instance: an idle queue if there is one, and otherwise a new one.
    pub(super) fn timeline(&'static self) -> Result<&'static Timeline, RuntimeError> {
        let _pass = gate::enter()?;
        let idle = self.idle.lock().pop();
        let timeline = idle.map_or_else(|| self.new_timeline(), Ok)?;
        occupy(timeline);
        Ok(timeline)
    }

    /// Takes back a queue whose instance has been dropped.
    pub(super) fn vacate(&self, timeline: &'static Timeline) {
        // This counts any work that other code has added, so that a fence still waits for that
        // work.
        timeline.everything();
        *timeline.occupancy.lock() = Occupancy::Vacant;
        self.idle.lock().push(timeline);
    }

    fn new_timeline(&'static self) -> Result<&'static Timeline, RuntimeError> {
        let queue = self.device.new_queue()?;
        let timeline = Box::leak(Box::new(Timeline::new(
            self,
            queue,
            self.backend.queues.fetch_add(1, Relaxed) + 1,
        )));
        if event::is_profiling() {
            timeline.queue.start_timing(timeline.place());
        }
        report_faults_at_exit();
        Ok(timeline)
    }

    /// Converts a failure of this device during `operation` into an [`Error`].
    pub(crate) fn failure(&self, operation: impl fmt::Display, cause: RuntimeError) -> Error {
        let location = self.to_string();
        let Detail::Finding(finding) = cause.detail else {
            return Error::Runtime { operation: operation.to_string(), cause, location };
        };
        // In a graph the operation is the whole replay, so the finding's own kernel is the better
        // name.
        let kernel = finding.kernel.as_ref().map(|label| Operation("kernel", label).to_string());
        Error::Finding {
            operation: kernel.unwrap_or_else(|| operation.to_string()),
            finding,
            location,
        }
    }

    /// Stores a failure that occurred in a destructor, so that the next fence returns it.
    pub(crate) fn failed_in_drop(&self, cause: RuntimeError) {
        self.failure_in_drop.lock().get_or_insert(cause);
    }

    pub(crate) fn report_failure_in_drop(&self) -> Result<()> {
        self.failure_in_drop
            .lock()
            .take()
            .map_or(Ok(()), |cause| Err(self.failure("an earlier drop", cause)))
    }
}

impl fmt::Display for OpenDevice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, device {}", self.backend.name, self.index)
    }
}
