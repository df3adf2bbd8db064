//! The benchmarks on Views of rank 2 and 3.

use anyhow::Result;
use granum::prelude::*;

use super::check;
use super::random::{self, uniform};
use super::timing::Timing;

/// Times a seven-point stencil over the interior of a grid of `n`³ points.
pub(super) fn stencil<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let input = random::values(n.pow(3), 3);
    let u = View::<f64, 3, E::Memory>::builder("u", [n; 3]).on(exec).copied_from(&input)?;
    let mut v = exec.new_view::<f64, 3>("v", [n; 3])?;
    let time = Timing { samples: 9, batch: 1 }.median(|| {
        let point = kernel!(|[i, j, k]| {
            let along_i = u[[i - 1, j, k]] + u[[i + 1, j, k]];
            let along_j = u[[i, j - 1, k]] + u[[i, j + 1, k]];
            let along_k = u[[i, j, k - 1]] + u[[i, j, k + 1]];
            v[[i, j, k]] = 0.4 * u[[i, j, k]] + 0.1 * (along_i + along_j + along_k);
        });
        exec.parallel_for("stencil", MdRange::new([1..n - 1, 1..n - 1, 1..n - 1]), point)
    })?;

    drop(u);
    let strides = [1, n, n * n];
    check::elements(&v, |at| {
        if strides.iter().any(|stride| [0, n - 1].contains(&(at / stride % n))) {
            return 0.0;
        }
        let pairs = strides.iter().map(|stride| input[at - stride] + input[at + stride]);
        0.4 * input[at] + 0.1 * pairs.sum::<f64>()
    })?;
    Ok(time)
}

/// Times the copy of an `n` x `n` matrix from the row-major layout to the column-major layout.
pub(super) fn relayout<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let matrix =
        |label, layout| View::<f64, 2, E::Memory>::builder(label, [n, n]).on(exec).layout(layout);
    let right = matrix("right", Layout::Right).copied_from(&random::values(n * n, 4))?;
    let mut left = matrix("left", Layout::Left).zeroed()?;
    let time = Timing { samples: 7, batch: 1 }.median(|| exec.deep_copy(&mut left, &right))?;
    check::elements(&left, |at| uniform(4, n * n, at))?;
    Ok(time)
}
