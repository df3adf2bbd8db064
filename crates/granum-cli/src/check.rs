//! `granum check`: tests that each backend can run a kernel on this machine, and that a View can be
//! copied between any two backends.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use granum::prelude::{ConstView, ExecutionSpace, MemorySpace, Sum, View, kernel};
use granum::{BackendName, Visitor};

use crate::{console, thorough};

/// The length of the View that is copied.
const LENGTH: u32 = 100_000;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The backends to check [default: all that are available]
    #[arg(value_name = "BACKEND")]
    backends: Vec<BackendName>,

    /// Run a compact conformance suite on each backend instead, and print a report to send to the
    /// developers
    #[arg(long)]
    thorough: bool,

    /// Print the report of --thorough as one JSON object
    #[arg(long, requires = "thorough")]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut backends = arguments.backends.clone();
    if backends.is_empty() {
        backends.extend(BackendName::ALL.iter().filter(|backend| backend.devices().is_ok()));
    }
    if arguments.thorough {
        return thorough::run(&backends, arguments.json);
    }
    for from in &backends {
        for &to in &backends {
            let check = || from.visit(Source(to))?;
            check().with_context(|| format!("from {from} to {to}"))?;
            console::print(format_args!("{from} to {to}: ok"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A visitor that fills a View on the visited backend, and has the backend in its field copy and
/// sum that View.
struct Source(BackendName);

/// A visitor that copies a View from any memory space to the visited backend, and sums the copy.
struct Destination<M>(View<u64, 1, M>);

impl Visitor for Source {
    type Output = Result<()>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Result<()> {
        let mut odd = exec.new_view("odd numbers", LENGTH as usize)?;
        exec.parallel_for("count", 0..LENGTH, kernel!(|i| odd[i] = 2 * i as u64 + 1))?;
        let sum = self.0.visit(Destination(odd))??;
        let expected = u64::from(LENGTH).pow(2);
        ensure!(sum == expected, "the first {LENGTH} odd numbers sum to {sum}, not {expected}");
        Ok(())
    }
}

impl<M: MemorySpace> Visitor for Destination<M> {
    type Output = granum::Result<u64>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        let mut copy = exec.new_view("copy", self.0.len())?;
        exec.deep_copy(&mut copy, &self.0)?;
        sum(&exec, &copy)
    }
}

/// Sums `x`. This is a separate function so that its kernel is compiled once for each backend, and
/// not once for each pair of backends.
fn sum<E: ExecutionSpace>(exec: &E, x: &ConstView<u64, 1, E::Memory>) -> granum::Result<u64> {
    exec.parallel_reduce("sum", 0..x.len(), Sum, kernel!(|i| x[i]))
}
