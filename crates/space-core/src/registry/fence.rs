//! The fence that covers every backend.

use super::open_devices;
use crate::error::{Operation, Result};
use crate::event::Activity;
use crate::instance::{OpenDevice, finish, unlist_settled};
use crate::runtime::deferred;
use crate::{event, lifecycle};

/// Waits for all work on every instance of every backend. It starts no backend. Tools and error
/// messages show the fence under `label`.
///
/// # Errors
///
/// Returns the first unreported kernel fault of any thread, as
/// [`Error::OutOfBounds`](crate::Error::OutOfBounds) or
/// [`Error::KernelPanic`](crate::Error::KernelPanic). Returns
/// [`Error::Runtime`](crate::Error::Runtime) if a device fails, or failed earlier while a View or
/// an instance was being dropped. See also the [common
/// errors](crate::Error#errors-common-to-all-operations).
pub fn fence(label: &str) -> Result<()> {
    let operation = Operation("fence", label);
    lifecycle::admit(operation)?;
    event::span(
        Activity::Fence,
        label,
        || None,
        || {
            let marks = finish(None, operation)?;
            deferred::release_finished();
            marks.iter().try_for_each(|mark| mark.report_faults(operation))?;
            marks.iter().try_for_each(|mark| mark.report_any_fault(operation))?;
            unlist_settled();
            open_devices().into_iter().try_for_each(OpenDevice::report_failure_in_drop)
        },
    )
}
