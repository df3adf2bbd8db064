//! Dense linear algebra.

use granum::prelude::*;

use crate::Row;
use crate::data::{check1, check2, check3, fill2, random1, random2, random3};
use crate::timing::median_us;

/// Solves many small tridiagonal systems with the Thomas algorithm.
pub(crate) fn batched_tridiagonal<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let (systems, n): (usize, usize) = (if small { 5000 } else { 250_000 }, 200);
    let a = random2(exec, [systems, n], 1, -1.0, 0.0)?;
    let b = random2(exec, [systems, n], 2, 2.5, 3.5)?;
    let c = random2(exec, [systems, n], 3, -1.0, 0.0)?;
    let d = random2(exec, [systems, n], 4, -1.0, 1.0)?;
    let mut work = exec.new_view::<f64, 2>("work", [systems, n])?;
    let mut x = exec.new_view::<f64, 2>("x", [systems, n])?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "thomas",
            0..systems,
            kernel!(|s| {
                work[[s, 0]] = c[[s, 0]] / b[[s, 0]];
                x[[s, 0]] = d[[s, 0]] / b[[s, 0]];
                for k in 1..n {
                    let r = 1.0 / (b[[s, k]] - a[[s, k]] * work[[s, k - 1]]);
                    work[[s, k]] = c[[s, k]] * r;
                    x[[s, k]] = (d[[s, k]] - a[[s, k]] * x[[s, k - 1]]) * r;
                }
                for k in (0..n - 1).rev() {
                    x[[s, k]] -= work[[s, k]] * x[[s, k + 1]];
                }
            }),
        )
    })?;
    Ok((us, check2(exec, &x)?))
}

/// Multiplies a matrix by a vector, with one team for each row. The matrix is therefore row-major
/// both here and in the Kokkos counterpart, as the Kokkos tutorial recommends.
pub(crate) fn gemv_team<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 2500 } else { 16000 };
    let a = fill2(
        exec,
        View::builder("a", [n, n]).layout(Layout::Right).on(exec).zeroed()?,
        1,
        -1.0,
        1.0,
    )?;
    let x = random1::<E, f64>(exec, n, 2, -1.0, 1.0)?;
    let mut y = exec.new_view::<f64, 1>("y", n)?;
    let us = median_us(exec, 2, || {
        let out = y.shared();
        exec.parallel_for(
            "gemv",
            TeamPolicy::new(n),
            kernel!(|team: Team| {
                let i = team.league_rank();
                let sum = team.parallel_reduce(0..n, Sum, |j| a[[i, j]] * x[j]);
                team.single(|| out[i] = sum);
            }),
        )
    })?;
    Ok((us, check1(exec, &y)?))
}

/// Multiplies two matrices, with one work item for each element of the result.
pub(crate) fn naive_matmul<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 250 } else { 1500 };
    let a = random2(exec, [n, n], 1, -1.0, 1.0)?;
    let b = random2(exec, [n, n], 2, -1.0, 1.0)?;
    let mut c = exec.new_view::<f64, 2>("c", [n, n])?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "matmul",
            MdRange::new([0..n, 0..n]),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for k in 0..n {
                    sum += a[[i, k]] * b[[k, j]];
                }
                c[[i, j]] = sum;
            }),
        )
    })?;
    Ok((us, check2(exec, &c)?))
}

/// Computes the moments of an angular flux, as in discrete-ordinates transport codes.
pub(crate) fn ltimes<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let (nz, ng, nm, nd): (usize, usize, usize, usize) =
        (if small { 250 } else { 15000 }, 32, 25, 64);
    let ell = random2(exec, [nm, nd], 1, -1.0, 1.0)?;
    let psi = random3::<E, f64>(exec, [nz, ng, nd], 2, 0.0, 1.0)?;
    let mut phi = exec.new_view::<f64, 3>("phi", [nz, ng, nm])?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "ltimes",
            MdRange::new([0..nz, 0..ng, 0..nm]),
            kernel!(|[z, g, m]| {
                for d in 0..nd {
                    phi[[z, g, m]] += ell[[m, d]] * psi[[z, g, d]];
                }
            }),
        )
    })?;
    Ok((us, check3(exec, &phi)?))
}
