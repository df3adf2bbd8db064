//! Tests the parts of the memory model that need kernels, if only the built-in kernels that copy
//! strided Views.

mod crowds;
mod current_dual_views;
mod dual_views;
mod foreign;
mod hooks;
mod imports;
mod lifecycle;
mod mechanisms;
mod offset_views;
mod random_chains;
mod random_dual_views;
mod random_programs;
mod reshapes;
pub(crate) mod shared_and_pinned;
mod subviews;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules = [
        subviews::cases,
        reshapes::cases,
        imports::cases,
        offset_views::cases,
        dual_views::cases,
        current_dual_views::cases,
        foreign::cases,
        mechanisms::cases,
        hooks::cases,
        lifecycle::cases,
        crowds::cases,
        random_chains::cases,
        random_dual_views::cases,
        random_programs::cases,
    ];
    modules.into_iter().flat_map(|cases| cases()).collect()
}
