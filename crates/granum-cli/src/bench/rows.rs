//! The list of the benchmarks (rows), and their problem sizes.

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;
use granum::ExecutionSpace;

use super::{grids, latencies, sparse, streams};

/// The benchmarks, in the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum Row {
    Triad,
    Dot,
    Scan,
    Histogram,
    Sort,
    Upload,
    Download,
    Stencil,
    Relayout,
    SpmvLarge,
    CgLarge,
    SpmvSmall,
    CgSmall,
    Launch,
    LaunchFence,
    ReduceSmall,
    #[value(name = "alloc_8k")]
    Alloc8k,
    #[value(name = "alloc_8m")]
    Alloc8m,
}

impl Row {
    /// Allocates the benchmark's data, times it and checks its result. Returns the median time in
    /// microseconds.
    pub(super) fn measure(self, exec: &impl ExecutionSpace, sizes: &Sizes) -> Result<f64> {
        match self {
            Self::Triad => streams::triad(exec, sizes.stream),
            Self::Dot => streams::dot(exec, sizes.stream),
            Self::Scan => streams::scan(exec, sizes.stream),
            Self::Histogram => streams::histogram(exec, sizes.stream),
            Self::Sort => streams::sort(exec, sizes.stream / 2),
            Self::Upload => streams::upload(exec, sizes.stream),
            Self::Download => streams::download(exec, sizes.stream),
            Self::Stencil => grids::stencil(exec, sizes.stencil_side),
            Self::Relayout => grids::relayout(exec, sizes.relayout_side),
            Self::SpmvLarge => sparse::spmv(exec, sizes.large_side),
            Self::CgLarge => sparse::cg(exec, sizes.large_side),
            Self::SpmvSmall => sparse::spmv(exec, sizes.small_side),
            Self::CgSmall => sparse::cg(exec, sizes.small_side),
            Self::Launch => latencies::launch(exec, sizes.launch, || Ok(())),
            Self::LaunchFence => latencies::launch(exec, sizes.launch, || exec.fence("launch")),
            Self::ReduceSmall => latencies::reduce(exec, sizes.launch),
            Self::Alloc8k => latencies::allocate(exec, 1 << 10),
            Self::Alloc8m => latencies::allocate(exec, 1 << 20),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.to_possible_value().expect("no row is hidden").get_name())
    }
}

/// The problem sizes. A field that ends in `_side` is the number of points along each side of a
/// grid, and the other fields are lengths of vectors.
pub(super) struct Sizes {
    stream: usize,
    stencil_side: usize,
    relayout_side: usize,
    large_side: usize,
    small_side: usize,
    launch: usize,
}

impl Sizes {
    pub(super) const FULL: Self = Self {
        stream: 1 << 27,
        stencil_side: 512,
        relayout_side: 8192,
        large_side: 128,
        small_side: 32,
        launch: 1024,
    };

    pub(super) const SMALL: Self = Self {
        stream: 1 << 25,
        stencil_side: 256,
        relayout_side: 4096,
        large_side: 64,
        small_side: 16,
        launch: 1024,
    };
}

#[cfg(test)]
mod tests {
    use granum::Serial;

    use super::*;

    #[test]
    fn every_row_passes_its_own_check() {
        let tiny = Sizes {
            stream: 1000,
            stencil_side: 7,
            relayout_side: 33,
            large_side: 5,
            small_side: 4,
            launch: 8,
        };
        let exec = Serial::new().unwrap();
        for row in Row::value_variants() {
            row.measure(&exec, &tiny).unwrap_or_else(|error| panic!("{row}: {error:#}"));
        }
    }
}
