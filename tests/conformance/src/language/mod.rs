//! Tests the Rust constructs that a kernel may use, written as a user would write them. These tests
//! mostly exercise the kernel compiler that all devices share, so the abridged suite omits them.

mod arms;
mod arrays;
mod callees;
mod closures;
mod diagnostics;
mod differential;
mod enums;
mod holders;
mod inference;
mod iterators;
mod long;
mod long_arrays;
mod matching;
mod math;
mod numbers;
mod order;
mod own_traits;
mod standard_traits;
mod structs;
mod subviews;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules = [
        structs::cases,
        arrays::cases,
        long_arrays::cases,
        matching::cases,
        arms::cases,
        enums::cases,
        closures::cases,
        iterators::cases,
        holders::cases,
        subviews::cases,
        numbers::cases,
        callees::cases,
        own_traits::cases,
        standard_traits::cases,
        math::cases,
        inference::cases,
        order::cases,
        diagnostics::cases,
        differential::cases,
        long::cases,
    ];
    modules.into_iter().flat_map(|cases| cases()).collect()
}
