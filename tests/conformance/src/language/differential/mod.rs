//! Differential tests, which compile the same source as plain Rust and as a kernel, and compare the
//! results.

mod effects;
mod floats;
mod integers;
mod loops;
mod programs;
mod table;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    [integers::cases, floats::cases, programs::cases, loops::cases, effects::cases]
        .into_iter()
        .flat_map(|cases| cases())
        .collect()
}
