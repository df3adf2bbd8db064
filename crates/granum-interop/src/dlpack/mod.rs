//! Converts Views to and from DLPack tensors, in host, CUDA and HIP memory.
//!
//! In DLPack's protocol, the consumer of a tensor names a stream, and the producer makes that
//! stream wait for the producer's pending work on the tensor.
//!
//! - To export a View, create an instance on the consumer's stream with
//!   [`with_native_queue`](ExecutionSpace::with_native_queue), and pass that instance to
//!   [`export`].
//! - To import a tensor, give the producer the [`native_queue`](ExecutionSpace::native_queue) of
//!   the instance that you pass to [`import`].
//!
//! ```
//! # use {granum_interop as interop, space_core::*};
//! use interop::dlpack::{self, dlpark::versioned::Dlpack};
//!
//! let exec = Threads::new()?;
//! let tensor: Dlpack = dlpack::export(&exec, exec.view_from_slice("x", &[1.0f32, 2.0])?)?;
//! // SAFETY: `export` made the tensor, so it describes valid, initialised memory that is ready for
//! // `exec`. Nothing but the imported View uses that memory.
//! let x: View<f32, 1, HostSpace> = unsafe { dlpack::import(&exec, "x", tensor) }?;
//! assert_eq!(x.to_vec()?, [1.0, 2.0]);
//! # Ok::<(), Error>(())
//! ```

mod names;

use std::array::from_fn;

pub use dlpark;
use dlpark::ffi::DLManagedTensorVersioned;
use dlpark::metadata::Fixed;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use space_core::__private::Loan;
use space_core::{
    Access, AccessibleFrom, ConstView, Error, ExecutionSpace, MemorySpace, Result, View,
};

pub use self::names::{DataType, device};
use crate::shape;

/// Exports a View as a writable tensor, which shares the View's elements and keeps them alive. `A`
/// selects DLPack's versioned or legacy ABI.
///
/// The queue of `consumer` waits for the pending work on the View. If `consumer` has no queue, the
/// host waits instead. The instance may be dropped after this call.
///
/// Until the tensor is deleted, an operation through any other handle to the elements is an error.
/// Deleting the tensor waits for the whole device, as `cudaFree` does.
///
/// # Errors
///
/// - [`Error::Shape`] if the View is in a kind of memory that DLPack cannot describe; see
///   [`device`].
/// - [`Error::Guarded`] if a guard, a lease or another exported tensor is using the elements.
/// - [`Error::WrongDevice`] if the View is not on the device of `consumer`.
/// - [`Error::Unrecordable`] if `consumer` is recording a graph.
/// - If the host waits, the fault of a kernel that it waits for.
pub fn export<A: ManagedTensorBase, T: DataType, const R: usize, E: ExecutionSpace>(
    consumer: &E,
    view: View<T, R, impl MemorySpace<Base: AccessibleFrom<E>> + 'static>,
) -> Result<Managed<A>> {
    lend(consumer, &view, Access::Write)
}

/// Like [`export`], but the tensor is flagged as read-only, and other handles may still read the
/// elements.
///
/// # Errors
///
/// The same as for [`export`], except that only a guard, lease or tensor that can write causes
/// [`Error::Guarded`].
pub fn export_const<T: DataType, const R: usize, E: ExecutionSpace>(
    consumer: &E,
    view: &ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<E>> + 'static>,
) -> Result<Managed<DLManagedTensorVersioned>> {
    lend(consumer, view, Access::Read)
}

fn lend<A: ManagedTensorBase, T: DataType, const R: usize, M: MemorySpace + 'static>(
    consumer: &impl ExecutionSpace,
    view: &ConstView<T, R, M>,
    access: Access,
) -> Result<Managed<A>> {
    let device = device::<M>(consumer)?;
    let loan = Box::new(Loan::new(consumer, view, access)?);
    let [extents, strides] = [view.extents(), view.strides()].map(|all| all.map(|n| n as i64));
    let tensor = Fixed::new(extents, strides).initialize_as::<A>(loan);
    let mut tensor = tensor.map_err(|error| Error::shape(view.label(), error))?;
    let data = if view.is_empty() { std::ptr::null() } else { view.as_ptr() };
    tensor.set_data(data.cast_mut().cast()).set_dtype(T::DATA_TYPE).set_device(device);
    if access == Access::Read {
        tensor.set_flags(DlpackFlags::READ_ONLY).expect("only IS_COPIED is refused");
    }
    // SAFETY: `finish` needs a descriptor whose fields are valid for as long as the tensor exists.
    // The pointer, type, device, extents and strides were all set from the View. The tensor owns
    // the loan, which keeps the View's memory alive until the tensor's deleter drops the loan.
    Ok(unsafe { tensor.finish() })
}

/// Imports a tensor as a View, without copying. The tensor is deleted once the last handle to the
/// View is dropped and all work on the View has finished.
///
/// # Errors
///
/// - [`Error::Shape`] if the tensor is read-only or malformed, if its element type, rank or device
///   differs from the View's, if its data is null or misaligned, or if its strides are negative or
///   overlap.
/// - [`Error::Guarded`] if a guard or a lease is using the same memory.
/// - [`Error::Unrecordable`] if `exec` is recording a graph.
///
/// # Safety
///
/// The caller must guarantee all of the following:
///
/// - The tensor describes initialised memory that stays valid until the tensor is deleted.
/// - The producer's work on that memory has finished, or is ordered before later work on the queue
///   of `exec`.
/// - Any access to the memory other than through Views is ordered with the Views' work, by a fence
///   or a lease.
pub unsafe fn import<T: DataType, const R: usize, M, E: ExecutionSpace>(
    exec: &E,
    label: &str,
    tensor: Managed<impl ManagedTensorBase + 'static>,
) -> Result<View<T, R, M>>
where
    M: MemorySpace<Base: AccessibleFrom<E>>,
{
    if tensor.flags().contains(DlpackFlags::READ_ONLY) {
        return Err(Error::shape(label, "the tensor is read-only"));
    }
    // SAFETY: `adopt` needs valid, initialised memory that is ready for `exec` and whose other uses
    // are ordered with the View's, which is what this function's caller guarantees. The View may
    // write, because the tensor was just checked not to be read-only.
    unsafe { adopt(exec, label, tensor) }
}

/// Like [`import`], but returns a View that can never write. The tensor may be read-only.
///
/// # Errors
///
/// The same as for [`import`], except that a read-only tensor is accepted.
///
/// # Safety
///
/// The caller must guarantee all of the following:
///
/// - The tensor describes initialised memory that stays valid until the tensor is deleted.
/// - The producer's writes to that memory have finished, or are ordered before later work on the
///   queue of `exec`.
/// - Any write to the memory other than through Views is ordered with the Views' work, by a fence
///   or a lease. Other code may read the memory at any time.
pub unsafe fn import_const<T: DataType, const R: usize, M, E: ExecutionSpace>(
    exec: &E,
    label: &str,
    tensor: Managed<impl ManagedTensorBase + 'static>,
) -> Result<ConstView<T, R, M>>
where
    M: MemorySpace<Base: AccessibleFrom<E>>,
{
    // SAFETY: `adopt` needs valid, initialised memory that is ready for `exec` and whose other
    // writes are ordered with the View's work, which is what this function's caller guarantees.
    // Other reads need no ordering, because the result becomes a `ConstView` and never writes.
    unsafe { adopt(exec, label, tensor) }.map(ConstView::from)
}

/// Validates a tensor, and makes a View that owns it.
///
/// # Safety
///
/// The tensor must describe initialised memory that stays valid until the tensor is deleted, and
/// that is ready for work on the queue of `exec`. Writes other than through Views must be ordered
/// with the View's work, by a fence or a lease. If the tensor is read-only, or if other code reads
/// it without such ordering, the caller must never write through the View.
unsafe fn adopt<T: DataType, const R: usize, M, E: ExecutionSpace>(
    exec: &E,
    label: &str,
    tensor: Managed<impl ManagedTensorBase + 'static>,
) -> Result<View<T, R, M>>
where
    M: MemorySpace<Base: AccessibleFrom<E>>,
{
    let described = tensor.validate().map_err(|error| Error::shape(label, error))?;
    names::require::<T, R, M>(exec, label, &described)?;
    let strides = described.strides_or_compact().map_err(|error| Error::shape(label, error))?;
    let (builder, data) = shape::builder::<T, R, M>(
        label,
        described.data_ptr().wrapping_byte_add(described.byte_offset() as usize).cast(),
        from_fn(|axis| described.shape()[axis] as usize),
        from_fn(|axis| strides[axis] as isize),
    )?;
    let is_read_only = tensor.flags().contains(DlpackFlags::READ_ONLY);
    // SAFETY: `foreign` needs initialised memory of the space `M` on the device of `exec`, which
    // stays valid until the closure runs and whose other uses are ordered with the View's.
    // `require` has checked the space, the device and the element type. The caller guarantees the
    // rest for as long as the tensor exists, and the closure owns the tensor.
    let mut view = unsafe { builder.on(exec).foreign(data, move || drop(tensor)) }?;
    // Only the queue of `exec` is ordered after the producer's work. Taking a write lease records
    // that work as a write on this queue, so that other instances wait for it too.
    match exec.lease_mut(&mut view).map(drop) {
        // The read-only tensor was exported from a View, so Granum already tracks the work on its
        // memory.
        Err(Error::Guarded { .. }) if is_read_only => Ok(view),
        leased => leased.map(|()| view),
    }
}
