//! Message buffers.
//!
//! A *parcel* is the contiguous memory that MPI is given for a View: either the View's own memory
//! or a copy that MPI can access. A *loan* is a [`Lease`] on that memory. It keeps Granum's other
//! operations from conflicting with MPI.

use std::ptr;

use granum::prelude::*;
use granum::{AccessibleFrom, Lease, MemoryKind};

use crate::Communicator;

/// The buffer of one message. In every variant the elements are contiguous and in row-major order.
pub(crate) enum Parcel<T, const R: usize, E: ExecutionSpace> {
    /// The View's own memory.
    Direct,
    /// A contiguous copy in the memory of the execution space.
    Packed(View<T, R, E::Memory>),
    /// A copy in host memory, for memory that MPI cannot access.
    Staged(View<T, R, E::Staging>),
}

#[derive(PartialEq)]
enum Form {
    Direct,
    Packed,
    Staged,
}

/// A lease on the memory of a parcel, which is held while MPI uses that memory.
pub(crate) struct Loan<'a, T, const R: usize>(Lease<'a, T, R>);

/// Takes leases on parcels: on `host` for a staged parcel, and otherwise on `exec`.
pub(crate) struct Lender<E> {
    exec: E,
    host: Serial,
}

impl<T: Element, const R: usize, E: ExecutionSpace> Parcel<T, R, E> {
    /// Chooses the kind of parcel that `view` needs, and allocates a buffer unless the existing
    /// buffer fits.
    ///
    /// `takes_device_memory` says whether the MPI call that will use the parcel accepts device
    /// pointers.
    pub(crate) fn fit<M: MemorySpace>(
        &mut self,
        exec: &E,
        ranks: &Communicator,
        view: &ConstView<T, R, M>,
        may_be_direct: bool,
        takes_device_memory: bool,
    ) -> Result<()> {
        let reaches = |kind| is_on_host(kind) || takes_device_memory;
        let form = match () {
            () if may_be_direct && reaches(M::KIND) && is_in_a_row(view) => Form::Direct,
            () if reaches(E::Memory::KIND) => Form::Packed,
            () => Form::Staged,
        };
        let label = view.label();
        let extents = view.extents();
        if form == Form::Staged {
            ranks.count(|traffic| traffic.staged_bytes += (view.len() * size_of::<T>()) as u64);
        }
        *self = match (&*self, form) {
            (_, Form::Direct) => Self::Direct,
            (Self::Packed(copy), Form::Packed) if copy.extents() == extents => return Ok(()),
            (Self::Staged(copy), Form::Staged) if copy.extents() == extents => return Ok(()),
            (_, Form::Packed) => Self::Packed(buffer(exec, label, extents)?),
            (_, Form::Staged) => Self::Staged(buffer(exec, label, extents)?),
        };
        Ok(())
    }

    /// Whether the parcel is in host memory, given that its View is in the memory space `M`.
    pub(crate) fn is_on_host<M: MemorySpace>(&self) -> bool {
        match self {
            Self::Direct => is_on_host(M::KIND),
            Self::Packed(_) => is_on_host(E::Memory::KIND),
            Self::Staged(_) => true,
        }
    }

    /// Copies `view` into the parcel, without waiting for the copy.
    pub(crate) fn pack(
        &mut self,
        exec: &E,
        view: &ConstView<T, R, impl MemorySpace>,
    ) -> Result<()> {
        match self {
            Self::Direct => Ok(()),
            Self::Packed(copy) => exec.deep_copy(copy, view),
            Self::Staged(copy) => exec.deep_copy(copy, view),
        }
    }

    /// Copies the data that MPI has written from the parcel into `view`, without waiting for the
    /// copy.
    pub(crate) fn unpack(&self, exec: &E, view: &mut View<T, R, impl MemorySpace>) -> Result<()> {
        match self {
            Self::Direct => Ok(()),
            Self::Packed(copy) => exec.deep_copy(view, copy),
            Self::Staged(copy) => exec.deep_copy(view, copy),
        }
    }
}

impl<E: ExecutionSpace> Lender<E> {
    pub(crate) fn new(exec: &E) -> Result<Self> {
        Ok(Self { exec: exec.clone(), host: Serial::new()? })
    }

    pub(crate) fn lend<'a, T: Element, const R: usize>(
        &'a self,
        parcel: &'a Parcel<T, R, E>,
        view: &'a ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<Loan<'a, T, R>> {
        match parcel {
            Parcel::Direct => self.exec.lease(view),
            Parcel::Packed(copy) => self.exec.lease(copy),
            Parcel::Staged(copy) => self.host.lease(copy),
        }
        .map(Loan)
    }

    pub(crate) fn lend_mut<'a, T: Element, const R: usize>(
        &'a self,
        parcel: &'a mut Parcel<T, R, E>,
        view: &'a mut View<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<Loan<'a, T, R>> {
        match parcel {
            Parcel::Direct => self.exec.lease_mut(view),
            Parcel::Packed(copy) => self.exec.lease_mut(copy),
            Parcel::Staged(copy) => self.host.lease_mut(copy),
        }
        .map(Loan)
    }

    /// Waits until MPI may use the leased memory. A lease on a device queue orders only the later
    /// work on that queue, and MPI does not use the queue, so the host must wait.
    pub(crate) fn settle<'a, 'lent: 'a, T: 'a, const R: usize>(
        &self,
        loans: impl IntoIterator<Item = &'a Loan<'lent, T, R>>,
    ) -> Result<()> {
        if loans.into_iter().any(|loan| !loan.0.native_queue().is_null()) {
            self.exec.fence("before MPI")?;
        }
        Ok(())
    }
}

impl<T, const R: usize> Loan<'_, T, R> {
    pub(crate) fn bytes(&self) -> *mut [u8] {
        let length = self.0.extents().iter().product::<usize>() * size_of::<T>();
        ptr::slice_from_raw_parts_mut(self.0.as_ptr().cast(), length)
    }
}

fn is_on_host(kind: MemoryKind) -> bool {
    matches!(kind, MemoryKind::Host | MemoryKind::Pinned)
}

/// Whether the elements of `view` are contiguous and in row-major order.
fn is_in_a_row<T: Element, const R: usize>(view: &ConstView<T, R, impl MemorySpace>) -> bool {
    let mut next = 1;
    view.is_empty()
        || view.extents().into_iter().zip(view.strides()).rev().all(|(extent, stride)| {
            let fits = extent == 1 || stride == next;
            next *= extent;
            fits
        })
}

fn buffer<T: Element, const R: usize, M: MemorySpace>(
    exec: &impl ExecutionSpace,
    label: &str,
    extents: [usize; R],
) -> Result<View<T, R, M>> {
    // SAFETY: no element may be read before it is written. `pack` fills a parcel before MPI reads
    // it, and `unpack` is called only after MPI has filled the whole parcel.
    unsafe { View::builder(label, extents).layout(Layout::Right).on(exec).uninitialized() }
}
