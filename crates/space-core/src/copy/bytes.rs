//! Copies and zeroes memory that has no gaps, with the runtime's own calls.

use granum_ir::Access::{Read, Write};

use crate::cpu;
use crate::error::{Error, Finding, Operation, Result};
use crate::instance::{Executor, Instance};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::Part;
use crate::recording::{Recording, Step};
use crate::runtime::MemoryKind;

/// Copies between distinct parts that are laid out alike. `worker` or the host reaches each.
pub(super) fn copy(worker: &Instance, to: Part<'_>, from: Part<'_>) -> Result<()> {
    let operation = Operation("the copy into", to.label());
    let claims = [to.claim(Write), from.claim(Read)];
    let bytes = to.bytes();
    let kind = |part: Part<'_>| {
        if part.home().is_reached_by(worker) { part.home().kind } else { MemoryKind::Host }
    };
    let source = from;
    let to = (to.data, kind(to));
    let from = (from.data.cast_const(), kind(from));
    if let Some(recording) = Recording::of(worker) {
        return recording.add(operation, Step::Copy { to, from, bytes }, claims);
    }
    let mut hold = Hold::<2>::new(Holder::Operation, claims);
    match worker.executor() {
        Executor::Host(workers) => {
            hold.take_on_host(operation)?;
            // SAFETY: the host reaches both, they are distinct and of one size, and both are held.
            unsafe { cpu::copy(workers, to.0, from.0.cast_mut(), bytes) };
        }
        Executor::Device(timeline) => {
            // SAFETY: they are distinct and of one size. The records keep the memory until the copy
            // is over, and `submit` waits for it if any is borrowed.
            let copy = || unsafe { timeline.queue.copy(to, from, bytes) };
            hold.submit(operation, timeline, copy).map_err(|error| naming(source, error))?;
        }
    }
    Ok(())
}

/// A queue knows only which byte of a copy's source is uninitialised. This names its View and element.
fn naming(source: Part<'_>, mut error: Error) -> Error {
    if let Error::Finding { finding, .. } = &mut error
        && let [byte] = finding.index[..]
    {
        // The source has no gaps, so each stride is a product of the other extents.
        let element = byte as usize / source.element_size;
        let dimensions = source.extents.iter().zip(source.strides);
        let index: Vec<_> = dimensions
            .map(|(extent, stride)| (element / stride.max(&1) % extent) as i128)
            .collect();
        let shown = if let [only] = index[..] { only.to_string() } else { format!("{index:?}") };
        let description =
            format!("read uninitialised memory of {:?} at index {shown}", source.label());
        **finding = Finding::new(finding.check, description);
        finding.view = Some(source.label().to_owned());
        finding.index = index;
    }
    error
}

/// Zeroes a part on `instance` if that reaches it, or else on the default instance of its backend.
pub(crate) fn zero(instance: Option<&Instance>, to: Part<'_>) -> Result<()> {
    if to.bytes() == 0 {
        return Ok(());
    }
    let operation = Operation("zeroing", to.label());
    let claims = [to.claim(Write)];
    let worker = to.home().instance(instance)?;
    if let Some(recording) = Recording::of(worker) {
        return recording.add(operation, Step::Zero { to: to.data, bytes: to.bytes() }, claims);
    }
    let mut hold = Hold::<1>::new(Holder::Operation, claims);
    match worker.executor() {
        Executor::Host(workers) => {
            hold.take_on_host(operation)?;
            // SAFETY: the host reaches the part, and it is held.
            unsafe { cpu::zero(workers, to.data, to.bytes()) };
        }
        Executor::Device(timeline) => {
            // SAFETY: the memory is the backend's, and its record keeps it until this is over.
            hold.submit(operation, timeline, || unsafe {
                timeline.queue.zero(to.data, to.bytes())
            })?;
        }
    }
    Ok(())
}
