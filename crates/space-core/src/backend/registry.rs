//! The backends that have started, with their devices and queues.

use std::mem::replace;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};
use std::{fmt, ptr};

use parking_lot::Mutex;

use super::traits::Detail;
use super::{Device, DeviceInfo, Instance, Mark, Runtime, RuntimeError, Timeline, exit, gate};
use crate::error::Operation;
use crate::host::Workers;
use crate::tools::{self, Activity};
use crate::{Error, Result, Settings, allocation, lifecycle};

static DEVICES: Mutex<Vec<&'static OpenDevice>> = Mutex::new(Vec::new());
/// The queues of every backend that have an instance, or whose work no fence has covered yet. Queues
/// are reused, never destroyed, so that the work of a dropped instance can still be waited for, and
/// its faults reported.
static TIMELINES: Mutex<Vec<&'static Timeline>> = Mutex::new(Vec::new());

/// Whether a queue has an instance, and whether it is in [`TIMELINES`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Occupancy {
    /// It has none, and is not in the list.
    #[default]
    Unlisted,
    Occupied,
    /// It has none, but is still in the list.
    Vacant,
}

/// Waits for all work on every instance of every backend. It starts no backend.
pub fn fence(label: &str) -> Result<()> {
    let operation = Operation("fence", label);
    lifecycle::admit(operation)?;
    tools::span(
        Activity::Fence,
        label,
        || None,
        || {
            let marks = finish(None, operation)?;
            allocation::release_finished();
            marks.iter().try_for_each(|mark| mark.report_faults(operation))?;
            marks.iter().try_for_each(|mark| mark.report_any_fault(operation))?;
            unlist_settled();
            open_devices().into_iter().try_for_each(OpenDevice::report_failure_in_drop)
        },
    )
}

/// Spares later fences the queues that have no instance, and nothing left to wait for or to report.
fn unlist_settled() {
    // A profile collects its last times from the listed queues.
    if tools::profile::is_profiling() {
        return;
    }
    TIMELINES.lock().retain(|timeline| {
        let mut occupancy = timeline.occupancy.lock();
        if *occupancy == Occupancy::Vacant && timeline.latest().is_settled() {
            *occupancy = Occupancy::Unlisted;
        }
        *occupancy != Occupancy::Unlisted
    });
}

/// Waits for every queue of one backend, or of all. Faults stay for a later wait to report.
pub(crate) fn finish(backend: Option<&Backend>, operation: Operation<'_>) -> Result<Vec<Mark>> {
    let chosen = |timeline: &&&Timeline| {
        backend.is_none_or(|backend| ptr::eq(backend, timeline.device.backend))
    };
    let marks: Vec<_> =
        TIMELINES.lock().iter().filter(chosen).map(|timeline| timeline.everything()).collect();
    // One queue's failure does not keep the others from being waited for.
    let outcomes: Vec<_> = marks.iter().map(|mark| mark.finish(operation)).collect();
    outcomes.into_iter().collect::<Result<()>>().map(|()| marks)
}

/// Waits for the queues whose work a profile must time by the host's clock. Whatever has gone
/// wrong is left for the program's own next wait to report.
pub(crate) fn finish_untimed() {
    let timelines = TIMELINES.lock().clone();
    for timeline in timelines.into_iter().filter(|timeline| !timeline.queue.is_timed()) {
        drop(timeline.everything().reach());
    }
}

/// Waits until the profile, if there is one, has the times of all work that is queued.
pub(crate) fn finish_timing() {
    let timelines = TIMELINES.lock().clone();
    timelines.iter().for_each(|timeline| timeline.queue.finish_timing());
}

pub(super) fn timelines() -> Vec<&'static Timeline> {
    TIMELINES.lock().clone()
}

pub(crate) fn open_devices() -> Vec<&'static OpenDevice> {
    DEVICES.lock().clone()
}

/// A backend. Its crate keeps one in a `static`, and it starts on first use.
pub struct Backend {
    name: &'static str,
    /// What Kokkos Tools calls this kind of execution space.
    pub(super) space_type: u8,
    kind: Kind,
    default: OnceLock<Instance>,
    /// Held while a device is opened. It has them all, also those whose first queue failed.
    opening: Mutex<Vec<&'static OpenDevice>>,
    queues: AtomicU32,
    /// Done once its runtime has listed its devices, and so has started.
    started: Once,
}

enum Kind {
    /// How many threads it has.
    Host(fn(&Settings) -> usize),
    Device(&'static dyn Runtime),
}

impl Backend {
    /// A device backend, named as its execution space is.
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        id: crate::BackendId,
        runtime: &'static dyn Runtime,
    ) -> Self {
        Self::of_kind(name, id.number(), Kind::Device(runtime))
    }

    pub(crate) const fn host(
        name: &'static str,
        space_type: u8,
        threads: fn(&Settings) -> usize,
    ) -> Self {
        Self::of_kind(name, space_type, Kind::Host(threads))
    }

    const fn of_kind(name: &'static str, space_type: u8, kind: Kind) -> Self {
        Self {
            name,
            space_type,
            kind,
            default: OnceLock::new(),
            opening: Mutex::new(Vec::new()),
            queues: AtomicU32::new(0),
            started: Once::new(),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    /// Its devices. Asking starts neither Granum nor the backend.
    pub(crate) fn devices(&self) -> Result<Vec<DeviceInfo>> {
        match (&self.kind, self.default.get()) {
            (Kind::Host(_), Some(instance)) => Ok(vec![instance.device_info().clone()]),
            (Kind::Host(threads), None) => {
                Ok(vec![Workers::describe(threads(&lifecycle::prospective_settings()?))])
            }
            (Kind::Device(runtime), _) => {
                self.list_devices(*runtime).map_err(|cause| self.unavailable(cause))
            }
        }
    }

    /// The default instance of the default device. A start that failed is tried again by the next call.
    pub(crate) fn default_instance(&'static self) -> Result<&'static Instance> {
        lifecycle::admit(Operation("starting", self.name))?;
        if let Some(instance) = self.default.get() {
            return Ok(instance);
        }
        let mut opening = self.opening.lock();
        if let Some(instance) = self.default.get() {
            return Ok(instance);
        }
        let settings = lifecycle::settings();
        let started = match self.kind {
            Kind::Host(threads) => Workers::new(threads(settings))
                .map(|workers| Instance::on_host(self, Box::leak(Box::new(workers)))),
            Kind::Device(runtime) => (self.list_devices(runtime))
                .and_then(|devices| settings.default_device(devices.len()))
                .and_then(|index| self.open(&mut opening, runtime, index))
                .cloned(),
        };
        let instance = started.map_err(|cause| self.unavailable(cause))?;
        if settings.print_configuration == Some(true) {
            drop(std::io::Write::write_all(
                &mut std::io::stdout(),
                instance.configuration(true).as_bytes(),
            ));
        }
        Ok(self.default.get_or_init(|| instance))
    }

    /// The default instance of the device at `index`.
    pub(crate) fn instance_on(&'static self, index: usize) -> Result<&'static Instance> {
        lifecycle::admit(Operation("starting", self.name))?;
        match self.kind {
            Kind::Host(_) if index == 0 => self.default_instance(),
            Kind::Host(_) => Err(self.unavailable(no_such_device(index, 1))),
            Kind::Device(runtime) => self
                .open(&mut self.opening.lock(), runtime, index)
                .map_err(|cause| self.unavailable(cause)),
        }
    }

    fn open(
        &'static self,
        opening: &mut Vec<&'static OpenDevice>,
        runtime: &dyn Runtime,
        index: usize,
    ) -> Result<&'static Instance, RuntimeError> {
        let is_it = |open: &&OpenDevice| ptr::eq(open.backend, self) && open.index == index;
        if let Some(open) = open_devices().into_iter().find(is_it) {
            return Ok(open.default_instance());
        }
        let _pass = exit::enter_to_start()?;
        let open = match opening.iter().copied().find(is_it) {
            Some(open) => open,
            None => {
                let devices = self.list_devices(runtime)?;
                let info =
                    devices.get(index).ok_or_else(|| no_such_device(index, devices.len()))?;
                *opening.push_mut(Box::leak(Box::new(OpenDevice {
                    backend: self,
                    index,
                    info: info.clone(),
                    device: runtime.open(index)?,
                    default: OnceLock::new(),
                    idle: Mutex::default(),
                    failure_in_drop: Mutex::default(),
                })))
            }
        };
        let instance = Instance::on_device(open.timeline()?, None);
        let instance = open.default.get_or_init(|| instance);
        DEVICES.lock().push(open);
        Ok(instance)
    }

    fn list_devices(&self, runtime: &dyn Runtime) -> Result<Vec<DeviceInfo>, RuntimeError> {
        let _pass = exit::enter_to_start()?;
        let devices = runtime.devices();
        self.started.call_once(super::report_faults_at_exit);
        devices
    }

    fn unavailable(&self, cause: RuntimeError) -> Error {
        Error::unavailable(self.name, cause)
    }
}

fn no_such_device(index: usize, count: usize) -> RuntimeError {
    RuntimeError::new(format_args!("device {index} was asked for, but it has {count}"))
}

impl fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// A device in use.
pub(crate) struct OpenDevice {
    pub(crate) backend: &'static Backend,
    pub(crate) index: usize,
    pub(crate) info: DeviceInfo,
    pub(crate) device: Box<dyn Device>,
    default: OnceLock<Instance>,
    /// The queues of dropped instances.
    idle: Mutex<Vec<&'static Timeline>>,
    failure_in_drop: Mutex<Option<RuntimeError>>,
}

impl OpenDevice {
    pub(crate) fn default_instance(&self) -> &Instance {
        self.default.get().expect("a device has its default instance from the start")
    }

    /// A queue that no instance has.
    pub(super) fn timeline(&'static self) -> Result<&'static Timeline, RuntimeError> {
        let _pass = gate::enter()?;
        let idle = self.idle.lock().pop();
        let timeline = idle.map_or_else(|| self.new_timeline(), Ok)?;
        let mut listed = TIMELINES.lock();
        if replace(&mut *timeline.occupancy.lock(), Occupancy::Occupied) == Occupancy::Unlisted {
            listed.push(timeline);
        }
        Ok(timeline)
    }

    /// Takes back a queue whose instance is gone.
    pub(super) fn vacate(&self, timeline: &'static Timeline) {
        // This counts the foreign work that it may hold, so that a fence still waits for that.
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
        if tools::profile::is_profiling() {
            timeline.queue.start_timing(timeline.place());
        }
        super::report_faults_at_exit();
        Ok(timeline)
    }

    pub(crate) fn failure(&self, operation: impl fmt::Display, cause: RuntimeError) -> Error {
        let location = self.to_string();
        let Detail::Finding(finding) = cause.detail else {
            return Error::Runtime { operation: operation.to_string(), cause, location };
        };
        // In a graph the operation is the replay, which has many kernels.
        let kernel = finding.kernel.as_ref().map(|label| Operation("kernel", label).to_string());
        Error::Finding {
            operation: kernel.unwrap_or_else(|| operation.to_string()),
            finding,
            location,
        }
    }

    /// Keeps a failure that has no caller to return to, for the next fence.
    pub(crate) fn failed_in_drop(&self, cause: RuntimeError) {
        self.failure_in_drop.lock().get_or_insert(cause);
    }

    pub(super) fn report_failure_in_drop(&self) -> Result<()> {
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
