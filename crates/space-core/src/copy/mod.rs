//! `deep_copy` and fills.
//!
//! This file chooses the *worker*, which is the instance that does the work. If no single instance
//! can do a copy in one step, the data is staged in a temporary buffer. [`bytes`] handles
//! contiguous memory with the runtime's own calls, and [`strided`] has the kernels for all other
//! layouts.

mod bytes;
mod strided;

use std::ptr::NonNull;

use granum_ir::Access;

pub(crate) use self::bytes::zero;
use crate::array::Element;
use crate::error::{Error, Operation, Result};
use crate::event::{Event, Memory};
use crate::instance::Instance;
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::{Buffer, Home, Part, Record};
use crate::registry::THREADS;
use crate::runtime::MemoryKind;
use crate::space::{HostSpace, MemorySpace};
use crate::view::{ConstView, View};
use crate::{event, lifecycle};

/// The highest rank of a View.
const MOST_DIMENSIONS: usize = 8;

/// Copies `source` into `destination`, whatever their memory spaces and layouts, and waits until
/// the copy has finished. A copy of a View onto itself only waits for the earlier work on that
/// View.
///
/// ```
/// # use space_core::*;
/// let x = Threads::new()?.view_from_slice("x", &[1, 2, 3])?;
/// let mut host = x.mirror()?;
/// deep_copy(&mut host, &x)?;
/// assert_eq!(*host.read()?, [1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// Returns [`Error::ShapeMismatch`] if the extents differ, and [`Error::CopyOverlap`] if the Views
/// partly overlap. In both cases the destination is untouched. Returns [`Error::Allocation`] if the
/// copy needs a staging buffer that cannot be allocated. See also the [common
/// errors](crate::Error#errors-common-to-all-operations).
pub fn deep_copy<T: Element, const R: usize, D: MemorySpace, S: MemorySpace>(
    destination: &mut impl AsMut<View<T, R, D>>,
    source: &impl AsRef<ConstView<T, R, S>>,
) -> Result<()> {
    copy(None, destination.as_mut().part(), source.as_ref().part())
}

/// Copies `from` into `to`. The copy is ordered on `instance`, or has finished on return if there
/// is no instance.
pub(crate) fn copy(instance: Option<&Instance>, to: Part<'_>, from: Part<'_>) -> Result<()> {
    if to.extents != from.extents {
        return Err(Error::ShapeMismatch {
            to: to.label().to_owned(),
            to_extents: to.extents.to_vec(),
            from: from.label().to_owned(),
            from_extents: from.extents.to_vec(),
        });
    }
    let identical = to.is_identical_to(&from);
    if !identical && to.overlaps(&from) {
        return Err(Error::CopyOverlap {
            to: to.label().to_owned(),
            from: from.label().to_owned(),
        });
    }
    announced(to, from.memory(), || {
        if instance.is_none() {
            wait_for(to, Some(from))?;
        }
        if identical {
            return Ok(());
        }
        let worker = worker(instance, &[to.home(), from.home()])?;
        ordered(instance, worker, to, || transfer(worker, to, from))
    })
}

/// Sets every element of `to` to the bytes of `value`. `instance` has the same meaning as in
/// [`copy`].
pub(crate) fn fill(instance: Option<&Instance>, to: Part<'_>, value: &[u8]) -> Result<()> {
    announced(
        to,
        Memory { space: HostSpace::NAME, label: "Scalar", address: value.as_ptr().addr() },
        || {
            if instance.is_none() {
                wait_for(to, None)?;
            }
            let worker = worker(instance, &[to.home()])?;
            ordered(instance, worker, to, || spread(worker, to, value))
        },
    )
}

/// Sends the tools the events that begin and end a copy. Between them it runs `work`, unless there
/// is nothing to copy.
fn announced(to: Part<'_>, from: Memory<'_>, work: impl FnOnce() -> Result<()>) -> Result<()> {
    lifecycle::admit(Operation("the copy into", to.label()))?;
    event::emit(|| Event::BeginDeepCopy { to: to.memory(), from, bytes: to.bytes() });
    let outcome = if to.bytes() == 0 { Ok(()) } else { work() };
    event::emit(|| Event::EndDeepCopy);
    outcome
}

/// Sets every element of `to`, which `worker` can access, to the bytes of `value`.
fn spread(worker: &Instance, to: Part<'_>, value: &[u8]) -> Result<()> {
    let is_word = value.len() == strided::word_size(&[to]);
    if to.is_contiguous() && value.iter().all(|byte| *byte == 0) {
        return zero(Some(worker), to);
    }
    if to.is_contiguous() && is_word {
        return strided::fill_words(worker, to, value);
    }
    // Store one element where the worker can access it, and broadcast it by a copy with zero
    // strides.
    let element = Buffer::like(Part { extents: &[], strides: &[], ..to }, to.home())?;
    if is_word {
        spread(worker, element.part(), value)?;
    } else {
        let record = Record::borrow(to.label(), NonNull::from(value).cast(), value.len());
        bytes::copy(
            worker,
            element.part(),
            Part { record: &record, data: record.data.as_ptr(), ..element.part() },
        )?;
    }
    let strides = &[0; MOST_DIMENSIONS][..to.extents.len()];
    strided::copy(worker, to, Part { extents: to.extents, strides, ..element.part() })
}

/// Waits on the host for the queued work that conflicts with a blocking copy.
///
/// Making the default queue wait instead would affect the other threads that use that queue: the
/// earlier work would delay them, and they would receive its faults.
fn wait_for(to: Part<'_>, from: Option<Part<'_>>) -> Result<()> {
    let claims =
        from.map(|from| from.claim(Access::Read)).into_iter().chain([to.claim(Access::Write)]);
    Hold::<2>::new(Holder::Operation, claims).take_on_host(Operation("the copy into", to.label()))
}

/// Chooses the instance that works on memory in `homes`: the caller's instance if that is suitable,
/// and otherwise a default instance.
fn worker<'a>(instance: Option<&'a Instance>, homes: &[Home]) -> Result<&'a Instance> {
    if let Some(home) = homes.iter().find(|home| home.kind == MemoryKind::Device) {
        let owns = |instance: &&Instance| {
            homes.iter().any(|home| home.kind == MemoryKind::Device && home.is_reached_by(instance))
        };
        return instance.filter(owns).map_or_else(|| home.instance(None), Ok);
    }
    let reaches_all = |instance: &&Instance| homes.iter().all(|home| home.is_reached_by(instance));
    match instance.filter(reaches_all) {
        Some(instance) => Ok(instance),
        None => host(),
    }
}

fn host() -> Result<&'static Instance> {
    THREADS.default_instance()
}

/// Runs `work`, which uses `worker`, as if it ran in the order of `instance`. If there is no
/// instance, or if it is not the worker, the work has finished on return.
fn ordered(
    instance: Option<&Instance>,
    worker: &Instance,
    to: Part<'_>,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let operation = Operation("the copy into", to.label());
    match instance {
        Some(instance)
            if instance == worker && instance.is_recording() == worker.is_recording() =>
        {
            return work();
        }
        Some(instance) => instance.wait(operation)?,
        None => {}
    }
    work()?;
    worker.wait(operation)
}

/// Copies between two parts that have equal extents and do not overlap. `worker` can access at
/// least one of them, called the *near* part. The other is the *far* part.
fn transfer(worker: &Instance, to: Part<'_>, from: Part<'_>) -> Result<()> {
    let writes_near = to.home().is_reached_by(worker);
    let (near, far) = if writes_near { (to, from) } else { (from, to) };
    let reaches_both = far.home().is_reached_by(worker);
    if !reaches_both && far.home().kind == MemoryKind::Device {
        // A copy between two devices is staged in host memory.
        worker.refuse_recording(Operation("the copy into", to.label()), "needs the host")?;
        let staged = Buffer::like(from, Home::HOST)?;
        transfer(from.home().instance(Some(worker))?, staged.part(), from)?;
        let second = to.home().instance(Some(worker))?;
        return ordered(Some(worker), second, to, || transfer(second, to, staged.part()));
    }
    if to.is_contiguous() && to.is_laid_out_as(&from) {
        return bytes::copy(worker, to, from);
    }
    if reaches_both {
        return strided::copy(worker, to, from);
    }
    if !far.is_contiguous() {
        worker.refuse_recording(Operation("the copy into", to.label()), "needs the host")?;
    }
    // Only contiguous bytes cross between the host and the device, in the element order of the far
    // part. The host packs or unpacks the far part if it has gaps, and the device does any other
    // change of layout.
    let (home, far_worker) =
        if far.is_contiguous() { (near.home(), worker) } else { (Home::HOST, host()?) };
    let staged = Buffer::like(far, home)?;
    let (first, second) = if writes_near { (far_worker, worker) } else { (worker, far_worker) };
    transfer(first, staged.part(), from)?;
    transfer(second, to, staged.part())
}

impl Instance {
    /// Implements [`ExecutionSpace::deep_copy`](crate::ExecutionSpace::deep_copy).
    #[doc(hidden)]
    pub fn deep_copy<T: Element, const R: usize>(
        &self,
        destination: &mut View<T, R, impl MemorySpace>,
        source: &ConstView<T, R, impl MemorySpace>,
    ) -> Result<()> {
        copy(Some(self), destination.part(), source.part())
    }
}
