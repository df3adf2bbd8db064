//! The kernel and the simulated launch times that most tests share.

use space_core::*;

use crate::driver::{DEVICE, Launch};
use crate::{Timed, TimedSpace};

/// Enough items for a kernel without loops to be tuned.
pub(crate) const ITEMS: usize = 100_000;
/// The group size that the cost model picks, and the group size that the simulation makes fastest.
pub(crate) const FIRST: usize = 256;
pub(crate) const BEST: usize = 64;

pub(crate) type Vector = View<f64, 1, TimedSpace>;

/// Opens the device. `slowdown` returns the factor by which each launch takes longer than the base
/// time.
pub(crate) fn open(slowdown: fn(&Launch) -> f64) -> Result<Timed> {
    DEVICE.lock().slowdown = slowdown;
    Timed::new()
}

/// Makes a launch 10% slower for each doubling or halving of the best group size.
pub(crate) fn planted(launch: &Launch) -> f64 {
    away_from(BEST, launch)
}

pub(crate) fn away_from(best: usize, launch: &Launch) -> f64 {
    1.0 + 0.1 * f64::from(launch.grid.group_size.ilog2().abs_diff(best.ilog2()))
}

pub(crate) fn increment(exec: &Timed, x: &mut Vector) -> Result<()> {
    exec.parallel_for("increment", 0..x.len(), kernel!(|i| x[i] += 1.0))
}

/// Launches `increment` this many times, with the times of `planted`.
pub(crate) fn increments(launches: usize) -> Result<()> {
    let exec = open(planted)?;
    let mut x = exec.new_view("x", ITEMS)?;
    (0..launches).try_for_each(|_| increment(&exec, &mut x))?;
    assert_eq!(DEVICE.lock().launches.len(), launches);
    Ok(())
}
