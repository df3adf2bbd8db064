//! Tests the reporting of kernel faults, such as an out-of-bounds index or a panic: what the error
//! says, and which thread receives it.

mod endings;
mod exit;
mod origins;
mod threads;
mod values;

use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules = [origins::cases, values::cases, threads::cases, exit::cases, endings::cases];
    modules.into_iter().flat_map(|cases| cases()).collect()
}

/// Sets `y[i]` to `x[i + shift]`. If `shift` is 1, the last work item reads out of bounds.
fn shifted<E: ExecutionSpace>(
    exec: &E,
    label: &str,
    y: &mut Vector<u32, E>,
    x: &Vector<u32, E>,
    shift: usize,
) -> Result<()> {
    exec.parallel_for(label, 0..y.len(), kernel!(|i| y[i] = x[i + shift]))
}
