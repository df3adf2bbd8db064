//! Lends a View to work that Granum does not see.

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

/// A View's pointer and strides, for a vendor's library or MPI; see
/// [`ExecutionSpace::lease`](crate::ExecutionSpace::lease).
///
/// Foreign work is ordered as a kernel would be if, before the lease is dropped, it is put on the
/// [queue](Self::native_queue). Where there is no queue it must be over by then. While the lease
/// lives, an operation that conflicts with it is an error.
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

/// Takes a hold for foreign work on the queue of `instance`, or on the host if it has none.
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
    /// The first element. Only a lease from `lease_mut` may be written through.
    pub fn as_ptr(&self) -> *mut T {
        self.data
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.extents
    }

    /// The distance in elements between neighbours in each dimension.
    pub fn strides(&self) -> [usize; R] {
        self.strides
    }

    /// As [`ExecutionSpace::native_queue`](crate::ExecutionSpace::native_queue).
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
