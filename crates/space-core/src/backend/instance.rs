//! The state behind an execution space's handle.

use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use super::{Backend, DeviceInfo, Mark, OpenDevice, RuntimeError, Timeline, gate};
use crate::error::Operation;
use crate::graph::Recording;
use crate::host::Workers;
use crate::tools::{self, Activity, Place};
use crate::{
    Checks, ConstView, Element, Error, MemorySpace, Result, View, allocation, copy, lifecycle,
};

/// An instance of some backend. Clones are the same instance.
#[derive(Clone)]
pub struct Instance {
    backend: &'static Backend,
    executor: Executor,
    /// Shared by the clones, to notice when the last is dropped.
    _tenancy: Option<Arc<Tenancy>>,
    /// Set if its operations are recorded, and not run.
    recording: Option<Arc<Recording>>,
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

/// Who destroys a stream or queue that an instance is made on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The caller, after the instance's last handle is dropped.
    Borrowed,
    /// Granum, as the instance's last handle is dropped.
    Owned,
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
    pub(super) fn on_host(backend: &'static Backend, workers: &'static Workers) -> Self {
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
        tools::span(
            Activity::Fence,
            label,
            || Some(self.place()),
            || {
                self.finish(operation)?.map_or(Ok(()), |mark| mark.report_any_fault(operation))?;
                allocation::release_finished();
                self.device().map_or(Ok(()), OpenDevice::report_failure_in_drop)
            },
        )
    }

    /// As [`ExecutionSpace::deep_copy`](crate::ExecutionSpace::deep_copy).
    #[doc(hidden)]
    pub fn deep_copy<T: Element, const R: usize>(
        &self,
        destination: &mut View<T, R, impl MemorySpace>,
        source: &ConstView<T, R, impl MemorySpace>,
    ) -> Result<()> {
        copy::copy(Some(self), destination.part(), source.part())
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

    pub(crate) fn recording(&self) -> Option<&Recording> {
        self.recording.as_deref()
    }

    pub(crate) fn recorder(&self, recording: Arc<Recording>) -> Self {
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
        self.recording().map_or(Ok(()), |recording| Err(recording.refusal(operation, reason)))
    }

    pub(crate) fn backend(&self) -> &'static Backend {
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
        lifecycle::admit(Operation("making an instance of", self.backend.name()))?;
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
        lifecycle::admit(Operation("making an instance of", self.backend.name()))?;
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
            space: self.backend.name(),
            space_type: self.backend.space_type,
            device: 0,
            instance: 1,
        }
    }

    /// Where it runs, as errors say it.
    pub(crate) fn location(&self) -> String {
        self.device().map_or_else(|| self.backend.name().to_owned(), OpenDevice::to_string)
    }

    /// Lines that describe it, and if `verbose`, Granum and the backend's other devices.
    pub(crate) fn configuration(&self, verbose: bool) -> String {
        let Place { space, device, instance, .. } = self.place();
        let mut text =
            format!("{space}, instance {instance}, on device {device}: {}\n", self.device_info());
        if verbose {
            text += concat!("  Granum ", env!("CARGO_PKG_VERSION"), "\n");
            let devices =
                self.device().and_then(|_| self.backend.devices().ok()).unwrap_or_default();
            text.extend(
                devices
                    .iter()
                    .enumerate()
                    .map(|(index, info)| format!("  device {index}: {info}\n")),
            );
        }
        text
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
