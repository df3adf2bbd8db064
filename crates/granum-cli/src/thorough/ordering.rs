//! Checks that operations take effect in program order, both between instances and within a graph.

use anyhow::Result;
use granum::prelude::{ConstView, ExecutionSpace, Sum, View, kernel};

use super::compare;

const LENGTH: usize = 1000;
/// The number of loop iterations in the slow work item. They take a few milliseconds on a GPU.
const DELAY: u32 = 100_000;

/// Adds `x + 1` to `y`. The first work item is slow, so that a later operation which fails to wait
/// for this kernel overtakes it and sees a wrong value.
fn add_slowly<E: ExecutionSpace>(
    exec: &E,
    y: &mut View<u32, 1, E::Memory>,
    x: &ConstView<u32, 1, E::Memory>,
) -> granum::Result<()> {
    let add = kernel!(|i| {
        // The state of a xorshift generator never becomes zero. A compiler cannot prove that, so it
        // cannot remove the loop.
        let mut state = x[i] | 1;
        for _ in 0..if i == 0 { DELAY } else { 0 } {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
        }
        y[i] += x[i] + u32::from(state != 0);
    });
    exec.parallel_for("add slowly", 0..LENGTH, add)
}

pub(super) fn instances<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let mut x = exec.new_view("x", LENGTH)?;
    let mut y = exec.new_view("y", LENGTH)?;
    let mut copy = exec.new_view("copy", LENGTH)?;
    // The sequence runs twice, because the first pass may wait for the device compiler, which would
    // hide a missing dependency.
    for round in 1..=2 {
        exec.fill(&mut x, 10)?;
        add_slowly(&other, &mut y, &x)?;
        exec.fill(&mut x, 0)?;
        add_slowly(&other, &mut y, &x)?;
        exec.deep_copy(&mut copy, &y)?;
        other.fill(&mut x, 99)?;
        compare::elements("what two instances computed", &copy.to_vec()?, |_| 12 * round)?;
    }
    Ok(())
}

pub(super) fn graphs<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view("x", LENGTH)?;
    let mut y = exec.new_view("y", LENGTH)?;
    let mut copy = exec.new_view("copy", LENGTH)?;
    let mut total = exec.new_view::<u32, 0>("total", [])?;
    let graph = exec.record("steps", |exec| {
        add_slowly(exec, &mut y, &x)?;
        exec.deep_copy(&mut copy, &y)?;
        exec.fill(&mut x, 0)?;
        // A device backend fuses the next two kernels into one.
        exec.parallel_for("shift", 0..LENGTH, kernel!(|i| x[i] += copy[i] + i as u32))?;
        exec.parallel_reduce_into("total", 0..LENGTH, Sum, &mut total, kernel!(|i| x[i]))
    })?;
    compare::value("the total before any replay", total.value()?, 0)?;
    (0..3).try_for_each(|_| graph.launch())?;
    // The replays make `x[i]` equal to i + 1, then 2 i + 3, and then 4 i + 7.
    let expected = |i| 4 * i as u32 + 7;
    compare::elements("the View after three replays", &x.to_vec()?, expected)?;
    compare::value("the total after three replays", total.value()?, (0..LENGTH).map(expected).sum())
}
