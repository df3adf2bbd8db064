//! The benchmarks of latency. Their work is so small that they measure the cost of starting it.

use std::hint::black_box;

use anyhow::Result;
use granum::prelude::*;

use super::check;
use super::random::{self, uniform};
use super::timing::Timing;

const LAUNCH: Timing = Timing { samples: 15, batch: 500 };

/// Times the launch of a kernel with `n` work items, followed by a call of `after`.
pub(super) fn launch<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    after: impl Fn() -> granum::Result<()>,
) -> Result<f64> {
    let mut a = exec.new_view::<f64, 1>("a", n)?;
    let time = LAUNCH.median(|| {
        exec.parallel_for("launch", 0..n, kernel!(|i| a[i] += 1.0))?;
        after()
    })?;
    check::elements(&a, |_| LAUNCH.calls() as f64)?;
    Ok(time)
}

/// Times a sum of `n` elements whose result is returned to the host.
pub(super) fn reduce<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let a = random::vector(exec, "a", n, 7)?;
    let mut sum = 0.0;
    let time = LAUNCH.median(|| {
        exec.parallel_reduce("sum", 0..n, Sum, kernel!(|i| a[i])).map(|total| sum = total)
    })?;
    check::value(sum, (0..n).map(|i| uniform(7, n, i)).sum())?;
    Ok(time)
}

/// Times the creation and the drop of a View of `n` zeros.
pub(super) fn allocate<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let make = || exec.new_view::<f64, 1>("t", n);
    let time =
        Timing { samples: 11, batch: 50 }.median(|| make().map(|view| drop(black_box(view))))?;
    // Check that recycled memory is zeroed: `fresh` is likely to reuse the memory of this View.
    exec.fill(&mut make()?, 1.0)?;
    let fresh = make()?;
    check::elements(&fresh, |_| 0.0)?;
    Ok(time)
}
