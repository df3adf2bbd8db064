//! Tests the parallel patterns beyond a loop over a plain range: other policies, reducers, scans,
//! atomics, teams and graphs. It also tests the libraries that are built on those patterns.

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

/// Returns the tests of the task and algorithm libraries, which need no code in a backend.
pub(crate) fn library_cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let modules =
        [work_graphs::cases, tasks::cases, algorithms::cases, binning::cases, orderings::cases];
    modules.into_iter().flat_map(|cases| cases()).collect()
}
