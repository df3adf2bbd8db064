//! Tests the containers that kernels modify. They are written in the kernel language, so they need
//! no code in a backend, but they stress its atomic operations.

mod bitsets;
mod lists;
mod maps;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    [lists::cases, bitsets::cases, maps::cases].into_iter().flat_map(|cases| cases()).collect()
}
