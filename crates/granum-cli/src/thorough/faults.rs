//! Checks kernel faults, such as an out-of-bounds index. A fault must be returned as an error, must
//! not touch memory outside the kernel's Views, and must leave the device usable.

use std::panic;

use anyhow::{Result, bail};
use granum::Error;
use granum::prelude::{ExecutionSpace, Sum, Team, TeamPolicy, kernel};

use super::compare;

const LENGTH: usize = 1000;
/// The index of the work item that faults.
const CULPRIT: usize = 777;

/// On the host, the faults that these checks provoke are panics. This installs a panic hook that
/// keeps their messages out of the report.
pub(super) fn hide_expected_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|location| location.file() != file!()) {
            usual(panic);
        }
    }));
}

/// Checks faults in a kernel over a range: out-of-bounds reads and writes, and a division by zero.
pub(super) fn of_items<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[6u32; LENGTH])?;
    let whole = exec.new_view::<u32, 1>("y", LENGTH + 1)?;
    let mut part = whole.subview(0..LENGTH)?;
    let mut launch = |from: usize, to: usize, divisor: u32| {
        let y = part.shared();
        let divide = kernel!(|i| {
            let (from, to, divisor) = if i == CULPRIT { (from, to, divisor) } else { (i, i, 2) };
            y[to] = x[from] / divisor;
        });
        exec.parallel_for("divide", 0..LENGTH, divide).and_then(|()| exec.fence("the fault"))
    };
    let far = 1 << 40;
    out_of_bounds("a read just past the end", launch(LENGTH, CULPRIT, 2), "x", LENGTH)?;
    out_of_bounds("a read far past the end", launch(far, CULPRIT, 2), "x", far)?;
    out_of_bounds("a write just past the end", launch(CULPRIT, LENGTH, 2), "y", LENGTH)?;
    match launch(CULPRIT, CULPRIT, 0) {
        Err(Error::KernelPanic { message, .. }) if message.contains("zero") => {}
        other => bail!("a division by zero gives {}", described(other)),
    }
    launch(CULPRIT, CULPRIT, 2)?;
    compare::elements("the View after the faults", &whole.to_vec()?, |i| 3 * u32::from(i < LENGTH))
}

/// Checks a fault in a team. One thread faults before a barrier, and the other threads must not
/// wait for it forever.
pub(super) fn of_teams<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const TEAMS: usize = 5;

    let x = exec.view_from_slice("x", &[1u32; LENGTH])?;
    let launch = |count: usize| {
        let sum = kernel!(|team: Team| {
            let own = if team.league_rank() == 2 { count } else { LENGTH };
            let first = team.parallel_reduce(0..own, Sum, |i| x[i]);
            team.barrier();
            first
        });
        exec.parallel_reduce("sum", TeamPolicy::new(TEAMS), Sum, sum)
    };
    out_of_bounds("a read past the end", launch(LENGTH + 1).map(drop), "x", LENGTH)?;
    compare::value("the sum after the fault", launch(LENGTH)?, (TEAMS * LENGTH) as u32)
}

fn out_of_bounds(what: &str, outcome: granum::Result<()>, label: &str, at: usize) -> Result<()> {
    match outcome {
        Err(Error::OutOfBounds { view, index, .. }) if view == label && index == at as i128 => {
            Ok(())
        }
        other => bail!("{what}, of {label:?} at {at}, gives {}", described(other)),
    }
}

fn described(outcome: granum::Result<()>) -> String {
    outcome.map_or_else(|error| format!("this error: {error}"), |()| "no error".to_owned())
}
