//! `granum check --thorough`: a compact conformance suite, with a report that a user can send to
//! the developers.
//!
//! rustc compiles each kernel here once for every backend, so each kernel is written to serve many
//! inputs. Some devices lack `f64`, so only the checks whose names start with `f64` use that type.

mod atomics;
mod compare;
mod faults;
mod memory;
mod numbers;
mod ordering;
mod patterns;
mod report;
mod settings;
mod solves;
mod teams;

use std::process::ExitCode;

use anyhow::Result;
use granum::{BackendName, ExecutionSpace, SharesMemory, Visitor};

use self::report::Report;
use crate::console;

/// A named check, which becomes one line of the report.
struct Check {
    name: &'static str,
    run: Box<dyn Fn() -> Result<()>>,
}

impl Check {
    /// Wraps a check so that it runs on a new instance. A fault that an earlier check left
    /// unreported is therefore not blamed on this check.
    fn new<E: ExecutionSpace>(name: &'static str, check: fn(&E) -> Result<()>) -> Self {
        let run = move || {
            let exec = E::new()?.new_instance()?;
            let outcome = check(&exec);
            outcome.and(exec.fence("the end of the check").map_err(Into::into))
        };
        Self { name, run: Box::new(run) }
    }
}

pub(crate) fn run(backends: &[BackendName], as_json: bool) -> Result<ExitCode> {
    for backend in backends {
        backend.devices()?;
    }
    faults::hide_expected_panics();
    // The JSON is printed only at the end, so the text goes to the standard error in the meantime,
    // and shows where a crash or a hang happens.
    let mut show = |text: &str| {
        if as_json {
            console::note_part(text);
            return Ok(());
        }
        console::print_part(text).map(drop)
    };
    let mut report = Report::start(&mut show)?;
    for &backend in backends {
        report.begin_backend(backend)?;
        match backend.visit(Listing) {
            Ok((index, device, checks)) => {
                report.describe_device(index, &device)?;
                for check in checks.iter().chain(&of_shared_memory(backend)) {
                    report.run(check.name, &check.run)?;
                }
            }
            Err(error) => report.run("start", || Err(error.into()))?,
        }
    }
    report.conclude()?;
    if as_json {
        console::print(report.as_json())?;
    }
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A visitor that returns the index and the description of a backend's default device, and the
/// checks that apply to every backend.
struct Listing;

impl Visitor for Listing {
    type Output = (usize, granum::DeviceInfo, Vec<Check>);

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        // The simplest checks come first. The fault checks come last, because a broken device may
        // stop working after them.
        let checks = [
            Check::new::<E>("copies", memory::copies),
            Check::new::<E>("copies between layouts", memory::layouts),
            Check::new::<E>("fills and new Views", memory::fills),
            Check::new::<E>("integer arithmetic", numbers::integer_arithmetic),
            Check::new::<E>("shifts, bits and casts", numbers::integer_bits),
            Check::new::<E>("f32 strict arithmetic", numbers::single::strict_arithmetic),
            Check::new::<E>("f32 subnormals and limits", numbers::single::extremes),
            Check::new::<E>("f32 casts", numbers::single::casts),
            Check::new::<E>("f32 math functions", numbers::single::functions),
            Check::new::<E>("f64 strict arithmetic", numbers::double::strict_arithmetic),
            Check::new::<E>("f64 subnormals and limits", numbers::double::extremes),
            Check::new::<E>("f64 casts", numbers::double::casts),
            Check::new::<E>("f64 math functions", numbers::double::functions),
            Check::new::<E>("boxes", patterns::boxes),
            Check::new::<E>("i64 reductions", patterns::reductions::<E, i64>),
            Check::new::<E>("f32 reductions", patterns::reductions::<E, f32>),
            Check::new::<E>("f64 reductions", patterns::reductions::<E, f64>),
            Check::new::<E>("scans", patterns::scans),
            Check::new::<E>("sort", patterns::sort),
            Check::new::<E>("i32 atomics", atomics::updates::<E, i32>),
            Check::new::<E>("u64 atomics", atomics::updates::<E, u64>),
            Check::new::<E>("f32 atomics", atomics::updates::<E, f32>),
            Check::new::<E>("f64 atomics", atomics::updates::<E, f64>),
            Check::new::<E>("atomic bits and scatters", atomics::bits_and_scatters),
            Check::new::<E>("team scratch and barriers", teams::scratch),
            Check::new::<E>("team collectives and lanes", teams::collectives),
            Check::new::<E>("order between instances", ordering::instances),
            Check::new::<E>("graphs", ordering::graphs),
            Check::new::<E>("f32 solve by relaxation", solves::relaxation),
            Check::new::<E>("f64 solve by CG", solves::conjugate_gradients),
            Check::new::<E>("faults as errors", faults::of_items),
            Check::new::<E>("faults in teams", faults::of_teams),
        ];
        (exec.device_id(), exec.device().clone(), checks.into())
    }
}

/// Returns the checks of pinned and shared memory, if the backend has those spaces. A [`Visitor`]
/// cannot list these checks, because they need the bound `SharesMemory`.
fn of_shared_memory(backend: BackendName) -> Vec<Check> {
    fn of<E: SharesMemory>() -> Vec<Check> {
        vec![
            Check::new::<E>("pinned memory", memory::in_turns::<E, E::Pinned>),
            Check::new::<E>("shared memory", memory::in_turns::<E, E::Shared>),
        ]
    }

    match backend {
        BackendName::Checked => of::<granum::Checked>(),
        #[cfg(feature = "cuda")]
        BackendName::Cuda => of::<granum::Cuda>(),
        #[cfg(feature = "hip")]
        BackendName::Hip => of::<granum::Hip>(),
        #[cfg(feature = "sycl")]
        BackendName::Sycl => of::<granum::Sycl>(),
        _ => Vec::new(),
    }
}
