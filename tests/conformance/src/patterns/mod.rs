//! The parallel patterns beyond a plain range.

mod algorithms;
mod atomics;
mod binning;
mod fusion;
mod graphs;
mod orderings;
mod policies;
mod random_graphs;
mod recordings;
mod reducers;
mod scans;
mod tasks;
mod team_faults;
mod teams;
mod work_graphs;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules = [
        policies::cases,
        reducers::cases,
        scans::cases,
        atomics::cases,
        teams::cases,
        team_faults::cases,
        graphs::cases,
        recordings::cases,
        fusion::cases,
        random_graphs::cases,
    ];
    modules.into_iter().flat_map(|cases| cases()).collect()
}

/// The tests of the libraries that are made of those patterns.
pub(crate) fn library_cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules =
        [work_graphs::cases, tasks::cases, algorithms::cases, binning::cases, orderings::cases];
    modules.into_iter().flat_map(|cases| cases()).collect()
}
