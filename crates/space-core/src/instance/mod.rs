//! The state behind an execution space's handle.

mod delivery;
mod device;
mod exit;
mod queues;
mod timeline;

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

pub(crate) use self::delivery::keeping_faults;
pub(crate) use self::device::{BackendState, OpenDevice};
pub use self::exit::report_faults_at_exit;
pub(crate) use self::exit::{enter_to_start, report_remaining_faults};
pub(crate) use self::queues::{finish, finish_timing, unlist_settled, wait_for_tool};
pub(crate) use self::timeline::{Mark, Timeline};
use crate::cpu::Workers;
use crate::error::{Checks, Error, Operation, Result, RuntimeError};
use crate::event::{Activity, Place};
use crate::runtime::{DeviceInfo, Ownership, deferred, gate};
use crate::{event, lifecycle};

/// An instance of some backend. Clones are the same instance.
#[derive(Clone)]
pub struct Instance {
    backend: &'static BackendState,
    executor: Executor,
    /// Shared by the clones, to notice when the last is dropped.
    _tenancy: Option<Arc<Tenancy>>,
    /// Set if its operations are recorded, and not run.
    recording: Option<Arc<dyn Recorder>>,
    /// What `Checked` looks for in its kernels, if that is not what the environment says.
    checks: Option<Checks>,
}

/// What runs an instance's work.
#[derive(Clone, Copy)]
pub(crate) enum Executor {
    /// The caller and these workers, before the operation returns.
    Host(&'static Workers),
    /// This queue, some time after the operation returns.
    Device(&'static Timeline),
}

/// The graph that an instance is recording. The module `recording` has the one implementation.
pub(crate) trait Recorder: Any + Send + Sync {
    /// The error for an operation that cannot be a step of the graph.
    fn refusal(&self, operation: Operation<'_>, reason: &'static str) -> Error;
}

struct Tenancy {
    timeline: &'static Timeline,
    /// Set if the queue runs on a stream of the caller's.
    adopted: Option<Ownership>,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        let Self { timeline, adopted } = *self;
        if let Some(ownership) = adopted {
            // SAFETY: the stream was adopted on these terms, and the instance is gone.
            let returned = gate::call(|| unsafe { timeline.queue.disown(ownership) });
            returned.unwrap_or_else(|cause| timeline.device.failed_in_drop(cause));
        }
        timeline.device.vacate(timeline);
    }
}

impl Instance {
    pub(crate) fn on_host(backend: &'static BackendState, workers: &'static Workers) -> Self {
        Self {
            backend,
            executor: Executor::Host(workers),
            _tenancy: None,
            recording: None,
            checks: None,
        }
    }

    pub(super) fn on_device(timeline: &'static Timeline, adopted: Option<Ownership>) -> Self {
        Self {
            backend: timeline.device.backend,
            executor: Executor::Device(timeline),
            _tenancy: Some(Arc::new(Tenancy { timeline, adopted })),
            recording: None,
            checks: None,
        }
    }

    /// As [`ExecutionSpace::fence`](crate::ExecutionSpace::fence).
    #[doc(hidden)]
    pub fn fence(&self, label: &str) -> Result<()> {
        let operation = Operation("fence", label);
        lifecycle::admit(operation)?;
        event::span(
            Activity::Fence,
            label,
            || Some(self.place()),
            || {
                self.finish(operation)?.map_or(Ok(()), |mark| mark.report_any_fault(operation))?;
                deferred::release_finished();
                self.device().map_or(Ok(()), OpenDevice::report_failure_in_drop)
            },
        )
    }

    /// The same instance, on which `Checked` makes these checks.
    #[doc(hidden)]
    pub fn with_checks(&self, checks: Checks) -> Self {
        Self { checks: Some(checks), ..self.clone() }
    }

    /// What [`with_checks`](Self::with_checks) was given.
    #[doc(hidden)]
    pub fn checks(&self) -> Option<Checks> {
        self.checks
    }

    /// Waits for all its work, unseen by tools. It reports no fault of an unrelated thread.
    pub(crate) fn wait(&self, operation: Operation<'_>) -> Result<()> {
        self.finish(operation)?.map_or(Ok(()), |mark| mark.report_faults(operation))
    }

    /// Waits for all its work. On a device, it gives the point after that.
    fn finish(&self, operation: Operation<'_>) -> Result<Option<Mark>> {
        self.refuse_recording(operation, "makes the host wait")?;
        let Executor::Device(timeline) = self.executor else { return Ok(None) };
        let mark = timeline.everything();
        mark.finish(operation).map(|()| Some(mark))
    }

    /// Whether its operations go into a graph.
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Where its operations go, if they are recorded.
    #[inline]
    pub(crate) fn recorder(&self) -> Option<&dyn Recorder> {
        self.recording.as_deref()
    }

    /// The same instance, whose operations go into `recording`.
    pub(crate) fn recording_into(&self, recording: Arc<dyn Recorder>) -> Self {
        Self { recording: Some(recording), ..self.clone() }
    }

    /// The same instance, on which operations run.
    pub(crate) fn unrecorded(&self) -> Self {
        Self { recording: None, ..self.clone() }
    }

    pub(crate) fn refuse_recording(
        &self,
        operation: Operation<'_>,
        reason: &'static str,
    ) -> Result<()> {
        self.recording
            .as_ref()
            .map_or(Ok(()), |recording| Err(recording.refusal(operation, reason)))
    }

    pub(crate) fn backend(&self) -> &'static BackendState {
        self.backend
    }

    pub(crate) fn executor(&self) -> Executor {
        self.executor
    }

    pub(crate) fn device(&self) -> Option<&'static OpenDevice> {
        match self.executor {
            Executor::Host(_) => None,
            Executor::Device(timeline) => Some(timeline.device),
        }
    }

    pub(crate) fn sibling(&self) -> Result<Self> {
        lifecycle::admit(Operation("making an instance of", self.backend.name))?;
        let (Some(device), None) = (self.device(), &self.recording) else {
            return Ok(self.clone());
        };
        let timeline =
            device.timeline().map_err(|cause| device.failure("making an instance", cause))?;
        Ok(Self { checks: self.checks, ..Self::on_device(timeline, None) })
    }

    /// # Safety
    ///
    /// As for [`ExecutionSpace::with_native_queue`](crate::ExecutionSpace::with_native_queue).
    pub(crate) unsafe fn adopting(
        &self,
        native: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        let operation = "adopting a queue";
        lifecycle::admit(Operation("making an instance of", self.backend.name))?;
        let Some(device) = self.device() else {
            let cause = RuntimeError::new("the host has no queues");
            return Err(Error::Runtime {
                operation: operation.to_owned(),
                cause,
                location: self.location(),
            });
        };
        let timeline = device.timeline().map_err(|cause| device.failure(operation, cause))?;
        // SAFETY: no instance has this queue, and the stream is the caller's promise.
        if let Err(cause) = gate::call(|| unsafe { timeline.queue.adopt(native) }) {
            device.vacate(timeline);
            return Err(device.failure(operation, cause));
        }
        timeline.share_with_foreign_work();
        Ok(Self::on_device(timeline, Some(ownership)))
    }

    pub(crate) fn native_queue(&self) -> *mut c_void {
        let Executor::Device(timeline) = self.executor else { return ptr::null_mut() };
        timeline.share_with_foreign_work();
        timeline.queue.native()
    }

    pub(crate) fn device_info(&self) -> &DeviceInfo {
        match self.executor {
            Executor::Host(workers) => workers.info(),
            Executor::Device(timeline) => &timeline.device.info,
        }
    }

    pub(crate) fn place(&self) -> Place {
        if let Executor::Device(timeline) = self.executor {
            return timeline.place();
        }
        Place {
            space: self.backend.name,
            space_type: self.backend.space_type,
            device: 0,
            instance: 1,
        }
    }

    /// Where it runs, as errors say it.
    pub(crate) fn location(&self) -> String {
        self.device().map_or_else(|| self.backend.name.to_owned(), OpenDevice::to_string)
    }
}

impl PartialEq for Instance {
    fn eq(&self, other: &Self) -> bool {
        match (self.executor, other.executor) {
            (Executor::Device(left), Executor::Device(right)) => ptr::eq(left, right),
            _ => ptr::eq(self.backend, other.backend),
        }
    }
}

impl Eq for Instance {}

impl fmt::Debug for Instance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, instance {}", self.location(), self.place().instance)
    }
}
