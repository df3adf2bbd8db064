//! Copies and zeroes contiguous memory with the runtime's own calls, without a kernel.

use granum_ir::Access::{Read, Write};

use crate::cpu;
use crate::error::{Error, Finding, Operation, Result};
use crate::instance::{Executor, Instance};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::Part;
use crate::recording::{Recording, Step};
use crate::runtime::MemoryKind;

/// Copies between two contiguous parts that have the same layout and size, and do not overlap. Each
/// part must be accessible either to `worker` or to the host.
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
            // SAFETY: `transfer` and `spread` pass a host worker only parts that the host can
            // access, of `bytes` each and without overlap. The hold keeps conflicting accesses
            // away.
            unsafe { cpu::copy(workers, to.0, from.0.cast_mut(), bytes) };
        }
        Executor::Device(timeline) => {
            // SAFETY: the parts have `bytes` each and do not overlap, and a part that is not this
            // device's has the kind `Host`. `submit` holds both and orders the copy after all
            // conflicting work. The records keep the memory alive until the copy has finished, and
            // `submit` waits for the copy if either part is borrowed.
            let copy = || unsafe { timeline.queue.copy(to, from, bytes) };
            hold.submit(operation, timeline, copy).map_err(|error| naming(source, error))?;
        }
    }
    Ok(())
}

/// Adds the View and the element to a finding of `Checked`, whose queue knows only which byte of
/// the copy's source is uninitialised.
fn naming(source: Part<'_>, mut error: Error) -> Error {
    if let Error::Finding { finding, .. } = &mut error
        && let [byte] = finding.index[..]
    {
        // The source is contiguous, so each stride is a product of other extents.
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

/// Zeroes a contiguous part. The work runs on `instance` if that instance can access the part, and
/// otherwise on the default instance of the part's device.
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
            // SAFETY: `Home::instance` chose a worker that can access the part, the part is
            // contiguous, and the hold keeps all other accesses away.
            unsafe { cpu::zero(workers, to.data, to.bytes()) };
        }
        Executor::Device(timeline) => {
            // SAFETY: `Home::instance` chose a worker on the part's device, and the part is
            // contiguous and not empty. `submit` holds it and orders the work after all conflicting
            // work. The record keeps the memory alive until the work has finished.
            hold.submit(operation, timeline, || unsafe {
                timeline.queue.zero(to.data, to.bytes())
            })?;
        }
    }
    Ok(())
}
