//! Cases that launch on `n` instances or `n` threads, or launch `n` times on one instance.

use granum::{ExecutionSpace, Result};

use crate::probe::Probe;
use crate::{Vector, add, increment};

/// Creates `n` instances, and calls `launch` several times with each. It then drops the instances
/// and measures a fixed number of launches and fences, whose time should not depend on `n`.
fn over_instances<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    probe: &Probe,
    mut launch: impl FnMut(&E, usize) -> Result<()>,
) -> Result<()> {
    const ROUNDS: usize = 5;
    const LATER_LAUNCHES: usize = 2000;

    let instances = (0..n).map(|_| exec.new_instance()).collect::<Result<Vec<_>>>()?;
    probe.measure("rounds", || {
        (0..ROUNDS * n).try_for_each(|at| launch(&instances[at % n], at % n))
    })?;
    drop(instances);
    probe.measure("after_their_drop", || {
        (0..LATER_LAUNCHES).try_for_each(|_| launch(exec, 0).and_then(|()| granum::fence("each")))
    })
}

/// All instances read the same View, and each writes a different View.
pub(crate) fn reading_instances<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    probe: &Probe,
) -> Result<()> {
    let x = exec.new_view("x", 4)?;
    let mut targets = (0..n).map(|_| exec.new_view("y", 4)).collect::<Result<Vec<_>>>()?;
    over_instances(exec, n, probe, |exec, number| add(exec, &mut targets[number], &x))
}

/// Each instance writes its own part of one View.
pub(crate) fn instances_on_parts<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    probe: &Probe,
) -> Result<()> {
    let y: Vector<E> = exec.new_view("y", 4 * n)?;
    over_instances(exec, n, probe, |exec, at| increment(exec, &mut y.subview(4 * at..4 * at + 4)?))
}

/// All instances write the same View, so each waits for the previous instance.
pub(crate) fn instances_in_turn<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    probe: &Probe,
) -> Result<()> {
    let mut y = exec.new_view("y", 4)?;
    over_instances(exec, n, probe, |exec, _| increment(exec, &mut y))
}

pub(crate) fn without_a_wait<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let mut y = exec.new_view("y", 4)?;
    probe.measure("all", || (0..n).try_for_each(|_| increment(exec, &mut y)))
}

pub(crate) fn with_fences<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let mut y = exec.new_view("y", 4)?;
    probe.measure("all", || {
        (0..n).try_for_each(|_| increment(exec, &mut y).and_then(|()| exec.fence("each")))
    })
}

/// Launches one work item for each thread. `main` has configured `Threads` with `n` threads.
pub(crate) fn on_many_threads<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    const LAUNCHES: usize = 5000;

    let mut y = exec.new_view("y", n)?;
    probe.measure("launches", || (0..LAUNCHES).try_for_each(|_| increment(exec, &mut y)))
}
