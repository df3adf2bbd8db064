//! Leases, which lend a View to foreign work: work that Granum does not launch and cannot see.

use std::ffi::c_void;

use granum_ir::Access;

use super::constant::ConstView;
use crate::array::Element;
use crate::error::{Operation, Result};
use crate::instance::{Executor, Instance};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::Part;
use crate::space::MemorySpace;

/// Access to a View's memory for foreign work, such as a call to cuBLAS or MPI; see
/// [`ExecutionSpace::lease`](crate::ExecutionSpace::lease).
///
/// Submit the foreign work to the lease's [native queue](Self::native_queue) before you drop the
/// lease. Granum then orders that work as it would order a kernel. If the native queue is null, the
/// work must have finished before you drop the lease. While the lease lives, an operation that
/// conflicts with it fails with [`Error::Guarded`](crate::Error::Guarded).
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let mut x = exec.new_view::<f64, 1>("x", 3)?;
/// let lease = exec.lease_mut(&mut x)?;
/// // SAFETY: the lease lends three elements of host memory for writing.
/// unsafe { lease.as_ptr().add(2 * lease.strides()[0]).write(1.5) };
/// drop(lease);
/// assert_eq!(x.to_vec()?, [0.0, 0.0, 1.5]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the memory is lent only until the lease is dropped"]
pub struct Lease<'a, T, const R: usize> {
    data: *mut T,
    extents: [usize; R],
    strides: [usize; R],
    instance: &'a Instance,
    hold: Hold<'a, 1>,
}

impl<'a, T: Element, const R: usize> Lease<'a, T, R> {
    pub(crate) fn new(
        instance: &'a Instance,
        view: &'a ConstView<T, R, impl MemorySpace>,
        access: Access,
    ) -> Result<Self> {
        let mut hold = Hold::new(Holder::Guard, [view.part().claim(access)]);
        take_for_foreign_work(&mut hold, instance, view.part(), access)?;
        Ok(Self {
            data: view.data.as_ptr(),
            extents: view.extents(),
            strides: view.strides(),
            instance,
            hold,
        })
    }
}

/// Takes a hold for foreign work on the queue of `instance`. If the instance has no native queue,
/// the host waits for the conflicting work.
pub(crate) fn take_for_foreign_work(
    hold: &mut Hold<'_, 1>,
    instance: &Instance,
    part: Part<'_>,
    access: Access,
) -> Result<()> {
    let operation = Operation("a lease of", part.label());
    part.require_reach(instance, operation)?;
    instance.refuse_recording(operation, "is for work that Granum does not see")?;
    if let Some(open) = instance.device().filter(|_| access == Access::Write) {
        let start = part.data.addr();
        open.device.lent_for_writing(start..start + part.span() * part.element_size);
    }
    match instance.executor() {
        Executor::Device(timeline) if !instance.native_queue().is_null() => {
            hold.take_on_queue(operation, timeline)
        }
        _ => hold.take_on_host(operation),
    }
}

impl<T, const R: usize> Lease<'_, T, R> {
    /// Returns a pointer to the first element. Write through it only if the lease came from
    /// [`lease_mut`](crate::ExecutionSpace::lease_mut).
    pub fn as_ptr(&self) -> *mut T {
        self.data
    }

    /// Returns the extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.extents
    }

    /// Returns the stride of each dimension: the distance, in elements, between consecutive
    /// indices.
    pub fn strides(&self) -> [usize; R] {
        self.strides
    }

    /// Returns the [native queue](crate::ExecutionSpace::native_queue) of the instance that made
    /// the lease. It is null on the host and on OpenMP target.
    pub fn native_queue(&self) -> *mut c_void {
        self.instance.native_queue()
    }
}

impl<T, const R: usize> Drop for Lease<'_, T, R> {
    fn drop(&mut self) {
        if let Executor::Device(timeline) = self.instance.executor() {
            self.hold.queued(timeline);
        }
    }
}
