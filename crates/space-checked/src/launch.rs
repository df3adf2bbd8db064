//! Runs one launch: selects the checks, runs and compares the kernel, and delivers its result.

use space_core::Checks;
use space_core::backend::{Launch, Output, Words};

use crate::comparison::{self, Rival};
use crate::device::CheckedDevice;
use crate::group::Group;
use crate::layout::Layout;
use crate::machine::{Vigilance, write_word};
use crate::program::Program;
use crate::report::{Stop, Word};

/// The state that all runs of one launch share.
pub(crate) struct Context<'a> {
    pub(crate) launch: &'a Launch<'a>,
    /// The unoptimised program of the kernel.
    pub(crate) program: &'a Program,
    pub(crate) layouts: Vec<Layout>,
    pub(crate) group: Group,
}

/// Runs a launch. Returns the result of a reduction or a scan if the host is to receive it.
///
/// # Safety
///
/// The launch's plan must describe its Views correctly. The Views, and the output element if there
/// is one, must be valid memory until this function returns. Meanwhile nothing else may write them,
/// or read those that the launch writes.
pub(crate) unsafe fn run(
    device: &CheckedDevice,
    launch: &Launch<'_>,
) -> Result<Option<Words>, Stop> {
    let plan = launch.plan;
    let program = &*device.kernels.traced(launch)?;
    let layouts = launch
        .views
        .iter()
        .zip(&program.views)
        .map(|(view, declared)| Layout::new(view, declared.size));
    let context = Context {
        launch,
        program,
        layouts: layouts.collect(),
        group: Group::new(plan, program.registers),
    };

    let mut checks = plan.checks.unwrap_or(device.checks);
    if !launch.has_native_body() {
        // This is one of the core's own copy or fill kernels. Their Views span gaps between
        // elements, which they have no right to access.
        checks = checks.without(Checks::RACES | Checks::NATIVE | Checks::OPTIMISER);
    }
    let vigilance = Vigilance {
        finds_races: checks.contains(Checks::RACES) && !plan.allows_races,
        finds_uninitialized: checks.contains(Checks::UNINITIALIZED),
        finds_overflow: checks.contains(Checks::OVERFLOW),
        finds_non_finite: checks.contains(Checks::NON_FINITE),
        prints: true,
        written: launch
            .views
            .iter()
            .map(|view| device.memory.incomplete(view.data().addr()))
            .collect(),
        ..Vigilance::default()
    };
    let is_optimised = checks.contains(Checks::OPTIMISER) && plan.items.count > 0;
    let optimised = is_optimised.then(|| device.kernels.optimised(launch)).transpose()?;
    let native = checks.contains(Checks::NATIVE).then_some(Rival::Native);
    let rivals: Vec<_> =
        optimised.as_deref().map(Rival::Optimised).into_iter().chain(native).collect();
    // SAFETY: `comparison::run` needs valid Views free of conflicting accesses, which the caller
    // guarantees until this function returns.
    let output = unsafe { comparison::run(&context, vigilance, &rivals) }?;

    if let (Output::Memory(element), Some(reducer)) = (launch.output, &program.reducer) {
        for ((bits, offset), (result, _)) in
            output.iter().zip(&reducer.offsets).zip(&reducer.finish.results)
        {
            let scalar = element.wrapping_add(*offset);
            // SAFETY: the scalar must be writable. The caller guarantees exclusive access to the
            // output element, and `offset` and `result.ty` describe a field of that element's type.
            unsafe { write_word(scalar, Word { bits: *bits, ty: result.ty }) };
            device.memory.mark(scalar.addr()..scalar.addr() + result.ty.size());
        }
    }
    Ok(matches!(launch.output, Output::Host).then(|| output.into()))
}
