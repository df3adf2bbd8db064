//! Tests the basics of compiling and running kernels. A new backend should pass these tests next
//! after those of `memory`.

mod arithmetic;
mod bounds;
mod boxes;
mod control_flow;
mod elements;
mod functions;
mod launches;
mod layouts;
mod loops;
mod modes;
mod order;
mod proofs;
mod reductions;
pub(crate) mod schedules;
mod tiles;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules = [
        launches::cases,
        layouts::cases,
        arithmetic::cases,
        control_flow::cases,
        functions::cases,
        modes::cases,
        reductions::cases,
        bounds::cases,
        proofs::cases,
        tiles::cases,
        order::cases,
        boxes::cases,
        elements::cases,
        loops::cases,
    ];
    modules.into_iter().flat_map(|cases| cases()).collect()
}
