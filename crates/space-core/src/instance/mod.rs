//! [`Instance`], the state behind a value of an execution space, and the devices and queues that
//! instances run on.
//!
//! - [`device`] is an open device, which owns the queues of its instances.
//! - [`timeline`] counts the operations of one queue, and defines marks.
//! - [`queues`] lists all queues, for the waits that cover them all.
//! - [`delivery`] decides which wait returns the fault of a kernel.
//! - [`exit`] reports the remaining faults as the process exits.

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

/// An instance of any backend. Its clones are handles to the same instance.
#[derive(Clone)]
pub struct Instance {
    backend: &'static BackendState,
    executor: Executor,
    /// Shared by the clones of a device instance, so that the last one to be dropped frees the
    /// queue for reuse.
    _tenancy: Option<Arc<Tenancy>>,
    /// Set if operations on this handle are recorded into a graph instead of being run.
    recording: Option<Arc<dyn Recorder>>,
    /// The checks that `Checked` makes, if they override those of the environment.
    checks: Option<Checks>,
}

/// What runs an instance's work.
#[derive(Clone, Copy)]
pub(crate) enum Executor {
    /// The calling thread and this pool run an operation before it returns.
    Host(&'static Workers),
    /// This queue runs an operation, possibly after the operation has returned.
    Device(&'static Timeline),
}

/// The graph that an instance is recording. The module `recording` has the one implementation.
pub(crate) trait Recorder: Any + Send + Sync {
    /// Returns the error for an operation that cannot be a step of the graph.
    fn refusal(&self, operation: Operation<'_>, reason: &'static str) -> Error;
}

/// An instance's use of a queue. Dropping it returns the queue to its device.
struct Tenancy {
    timeline: &'static Timeline,
    /// Set if the queue runs on the caller's own stream.
    adopted: Option<Ownership>,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        let Self { timeline, adopted } = *self;
        if let Some(ownership) = adopted {
            // SAFETY: the caller of `adopting` chose `ownership`, and promised that nobody else
            // destroys an owned stream. The instance's last handle is gone, so Granum does not use
            // the stream again.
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

    /// Implements [`ExecutionSpace::fence`](crate::ExecutionSpace::fence).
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

    /// Returns a handle to the same instance, on which `Checked` makes these checks.
    #[doc(hidden)]
    pub fn with_checks(&self, checks: Checks) -> Self {
        Self { checks: Some(checks), ..self.clone() }
    }

    /// Returns the checks that [`with_checks`](Self::with_checks) set, if any.
    #[doc(hidden)]
    pub fn checks(&self) -> Option<Checks> {
        self.checks
    }

    /// Waits for all the instance's work. Unlike a fence, it sends no event to tools, and returns
    /// no fault of an unrelated thread.
    pub(crate) fn wait(&self, operation: Operation<'_>) -> Result<()> {
        self.finish(operation)?.map_or(Ok(()), |mark| mark.report_faults(operation))
    }

    /// Waits for all the instance's work, without reporting faults. On a device it returns the mark
    /// after that work.
    fn finish(&self, operation: Operation<'_>) -> Result<Option<Mark>> {
        self.refuse_recording(operation, "makes the host wait")?;
        let Executor::Device(timeline) = self.executor else { return Ok(None) };
        let mark = timeline.everything();
        mark.finish(operation).map(|()| Some(mark))
    }

    /// Returns whether operations on this handle are recorded into a graph.
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Returns the recording that operations on this handle go into, if any.
    #[inline]
    pub(crate) fn recorder(&self) -> Option<&dyn Recorder> {
        self.recording.as_deref()
    }

    /// Returns a handle to the same instance, whose operations go into `recording`.
    pub(crate) fn recording_into(&self, recording: Arc<dyn Recorder>) -> Self {
        Self { recording: Some(recording), ..self.clone() }
    }

    /// Returns a handle to the same instance, whose operations run instead of being recorded.
    pub(crate) fn unrecorded(&self) -> Self {
        Self { recording: None, ..self.clone() }
    }

    /// Returns [`Error::Unrecordable`] with `reason` if this handle is recording.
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

    /// Returns an instance with another queue on the same device. On the host, or while recording,
    /// it returns this same instance.
    pub(crate) fn sibling(&self) -> Result<Self> {
        lifecycle::admit(Operation("making an instance of", self.backend.name))?;
        let (Some(device), None) = (self.device(), &self.recording) else {
            return Ok(self.clone());
        };
        let timeline =
            device.timeline().map_err(|cause| device.failure("making an instance", cause))?;
        Ok(Self { checks: self.checks, ..Self::on_device(timeline, None) })
    }

    /// Returns an instance on the same device, whose work goes to the caller's own stream.
    ///
    /// # Safety
    ///
    /// `native` must be a stream or queue of this device's runtime, on this device. If it is
    /// borrowed, it must stay valid until the instance's last handle is dropped. If it is owned,
    /// nobody else may destroy it.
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
        // SAFETY: the caller guarantees that `native` is a stream of this device, and that it stays
        // valid until the instance is dropped, which calls `disown`. No other instance has this
        // queue.
        if let Err(cause) = gate::call(|| unsafe { timeline.queue.adopt(native) }) {
            device.vacate(timeline);
            return Err(device.failure(operation, cause));
        }
        timeline.share_with_foreign_work();
        Ok(Self::on_device(timeline, Some(ownership)))
    }

    /// Returns the runtime's handle of the queue, or null on the host. From then on, waits assume
    /// that other code may have added work to the queue.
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

    /// Returns where the instance runs, as error messages show it: `Cuda, device 0`, for example.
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
