//! Stencils on structured grids.

use std::mem::swap;

use granum::prelude::*;

use crate::Row;
use crate::data::{check2, check3, random2, random3, uniform, weigh};
use crate::timing::median_us;

const CX: [i32; 19] = [0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0];
const CY: [i32; 19] = [0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1];
const CZ: [i32; 19] = [0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1];
const W0: f64 = 1.0 / 3.0;
const W1: f64 = 1.0 / 18.0;
const W2: f64 = 1.0 / 36.0;
const W: [f64; 19] = [W0, W1, W1, W1, W1, W1, W1, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2, W2];

#[device]
fn upwind(i: usize, c: i32, n: usize) -> usize {
    let (j, n) = (i as i32 - c, n as i32);
    (if j < 0 {
        j + n
    } else if j >= n {
        j - n
    } else {
        j
    }) as usize
}

/// Runs a step of the lattice Boltzmann method with 19 velocities, on a periodic cube.
pub(crate) fn lbm_d3q19<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 44 } else { 200 };
    let omega = 1.2f64;
    let mut src = exec.new_view::<f64, 4>("src", [n, n, n, 19])?;
    let mut dst = exec.new_view::<f64, 4>("dst", [n, n, n, 19])?;
    let cells = || MdRange::new([0..n, 0..n, 0..n]);
    exec.parallel_for(
        "lbm_init",
        cells(),
        kernel!(|[x, y, z]| {
            for q in 0..19 {
                src[[x, y, z, q]] = W[q] * uniform(((x * n + y) * n + z) * 19 + q, 1, 0.9, 1.1);
            }
        }),
    )?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "lbm",
            cells(),
            kernel!(|[x, y, z]| {
                let mut f = [0.0f64; 19];
                let (mut rho, mut ux, mut uy, mut uz) = (0.0, 0.0, 0.0, 0.0);
                for q in 0..19 {
                    f[q] = src[[upwind(x, CX[q], n), upwind(y, CY[q], n), upwind(z, CZ[q], n), q]];
                    rho += f[q];
                    ux += CX[q] as f64 * f[q];
                    uy += CY[q] as f64 * f[q];
                    uz += CZ[q] as f64 * f[q];
                }
                ux /= rho;
                uy /= rho;
                uz /= rho;
                let usq = ux * ux + uy * uy + uz * uz;
                for q in 0..19 {
                    let cu = CX[q] as f64 * ux + CY[q] as f64 * uy + CZ[q] as f64 * uz;
                    let feq = W[q] * rho * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * usq);
                    dst[[x, y, z, q]] = f[q] + omega * (feq - f[q]);
                }
            }),
        )?;
        swap(&mut src, &mut dst);
        Ok(())
    })?;
    let sum = exec.parallel_reduce(
        "lbm_check",
        cells(),
        Sum,
        kernel!(|[x, y, z]| {
            let mut s = 0.0;
            for q in 0..19 {
                s += weigh(((x * n + y) * n + z) * 19 + q, src[[x, y, z, q]] - W[q]);
            }
            s
        }),
    )?;
    Ok((us, sum))
}

/// Runs a step of the finite-difference time-domain method for Maxwell's equations.
pub(crate) fn fdtd_2d<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 1200 } else { 6000 };
    let mut ex = random2(exec, [n, n], 1, -1.0, 1.0)?;
    let mut ey = random2(exec, [n, n], 2, -1.0, 1.0)?;
    let mut hz = random2(exec, [n, n], 3, -1.0, 1.0)?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "ey",
            MdRange::new([1..n, 0..n]),
            kernel!(|[i, j]| ey[[i, j]] -= 0.5 * (hz[[i, j]] - hz[[i - 1, j]])),
        )?;
        exec.parallel_for(
            "ex",
            MdRange::new([0..n, 1..n]),
            kernel!(|[i, j]| ex[[i, j]] -= 0.5 * (hz[[i, j]] - hz[[i, j - 1]])),
        )?;
        exec.parallel_for(
            "hz",
            MdRange::new([0..n - 1, 0..n - 1]),
            kernel!(|[i, j]| {
                hz[[i, j]] -= 0.7 * (ex[[i, j + 1]] - ex[[i, j]] + ey[[i + 1, j]] - ey[[i, j]]);
            }),
        )
    })?;
    Ok((us, check2(exec, &hz)?))
}

/// Runs a step of the wave equation with an eighth-order Laplacian.
pub(crate) fn stencil_25pt_f32<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 108 } else { 456 };
    let mut cur = random3::<E, f32>(exec, [n, n, n], 1, -1.0, 1.0)?;
    let mut old = random3::<E, f32>(exec, [n, n, n], 1, -1.0, 1.0)?;
    let vel = random3::<E, f32>(exec, [n, n, n], 2, 0.05, 0.1)?;
    let c: [f32; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "wave",
            MdRange::new([4..n - 4, 4..n - 4, 4..n - 4]),
            kernel!(|[i, j, k]| {
                let mut lap = 3.0 * c[0] * cur[[i, j, k]];
                for r in 1..=4 {
                    lap += c[r]
                        * (cur[[i + r, j, k]]
                            + cur[[i - r, j, k]]
                            + cur[[i, j + r, k]]
                            + cur[[i, j - r, k]]
                            + cur[[i, j, k + r]]
                            + cur[[i, j, k - r]]);
                }
                old[[i, j, k]] = 2.0 * cur[[i, j, k]] - old[[i, j, k]] + vel[[i, j, k]] * lap;
            }),
        )?;
        swap(&mut cur, &mut old);
        Ok(())
    })?;
    Ok((us, check3(exec, &cur)?))
}
