//! Kernels of the finite-element and spectral-element methods.

use granum::math::Matrix;
use granum::prelude::*;

use crate::Row;
use crate::data::{V, check1, check2, check3, fill2, random1, random2, uniform};
use crate::timing::median_us;

const SX: [f64; 8] = [-1.0, 1.0, 1.0, -1.0, -1.0, 1.0, 1.0, -1.0];
const SY: [f64; 8] = [-1.0, -1.0, 1.0, 1.0, -1.0, -1.0, 1.0, 1.0];
const SZ: [f64; 8] = [-1.0, -1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0];

#[allow(clippy::manual_div_ceil, reason = "the benchmark keeps its wording")]
fn hex_mesh<E: ExecutionSpace>(exec: &E, n: usize) -> Result<(V<i32, 2, E>, V<f64, 2, E>)> {
    let p = n + 1;
    let mut conn = exec.new_view::<i32, 2>("conn", [n * n * n, 8])?;
    let mut coords = exec.new_view::<f64, 2>("coords", [p * p * p, 3])?;
    exec.parallel_for(
        "conn",
        0..n * n * n,
        kernel!(|e| {
            for a in 0..8 {
                let (i, j, k) = (e % n + (a + 1) / 2 % 2, e / n % n + a / 2 % 2, e / n / n + a / 4);
                conn[[e, a]] = (i + p * (j + p * k)) as i32;
            }
        }),
    )?;
    exec.parallel_for(
        "coords",
        0..p * p * p,
        kernel!(|v| {
            coords[[v, 0]] = (v % p) as f64 + uniform(v, 1, -0.15, 0.15);
            coords[[v, 1]] = (v / p % p) as f64 + uniform(v, 2, -0.15, 0.15);
            coords[[v, 2]] = (v / p / p) as f64 + uniform(v, 3, -0.15, 0.15);
        }),
    )?;
    Ok((conn, coords))
}

#[device]
fn invert3(m: &[[f64; 3]; 3], inv: &mut [[f64; 3]; 3]) -> f64 {
    let c0 = m[1][1] * m[2][2] - m[1][2] * m[2][1];
    let c1 = m[1][2] * m[2][0] - m[1][0] * m[2][2];
    let c2 = m[1][0] * m[2][1] - m[1][1] * m[2][0];
    let det = m[0][0] * c0 + m[0][1] * c1 + m[0][2] * c2;
    let r = 1.0 / det;
    inv[0][0] = c0 * r;
    inv[0][1] = (m[0][2] * m[2][1] - m[0][1] * m[2][2]) * r;
    inv[0][2] = (m[0][1] * m[1][2] - m[0][2] * m[1][1]) * r;
    inv[1][0] = c1 * r;
    inv[1][1] = (m[0][0] * m[2][2] - m[0][2] * m[2][0]) * r;
    inv[1][2] = (m[0][2] * m[1][0] - m[0][0] * m[1][2]) * r;
    inv[2][0] = c2 * r;
    inv[2][1] = (m[0][1] * m[2][0] - m[0][0] * m[2][1]) * r;
    inv[2][2] = (m[0][0] * m[1][1] - m[0][1] * m[1][0]) * r;
    det
}

/// Computes the stiffness matrix of each hexahedron by Gaussian quadrature.
pub(crate) fn fem_hex_stiffness<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 22 } else { 120 };
    let elements = n * n * n;
    let (conn, coords) = hex_mesh(exec, n)?;
    let mut stiffness = exec.new_view::<f64, 3>("stiffness", [elements, 8, 8])?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "stiffness",
            0..elements,
            kernel!(|e| {
                let mut x = [[0.0f64; 3]; 8];
                for a in 0..8 {
                    let node = conn[[e, a]] as usize;
                    for d in 0..3 {
                        x[a][d] = coords[[node, d]];
                    }
                }
                let mut ke = [[0.0f64; 8]; 8];
                for q in 0..8 {
                    let g = 0.5773502691896258;
                    let (xi, eta, zeta) = (g * SX[q], g * SY[q], g * SZ[q]);
                    let mut dn = [[0.0f64; 3]; 8];
                    for a in 0..8 {
                        dn[a][0] = 0.125 * SX[a] * (1.0 + SY[a] * eta) * (1.0 + SZ[a] * zeta);
                        dn[a][1] = 0.125 * SY[a] * (1.0 + SX[a] * xi) * (1.0 + SZ[a] * zeta);
                        dn[a][2] = 0.125 * SZ[a] * (1.0 + SX[a] * xi) * (1.0 + SY[a] * eta);
                    }
                    let mut jac = [[0.0f64; 3]; 3];
                    for a in 0..8 {
                        for i in 0..3 {
                            for j in 0..3 {
                                jac[i][j] += dn[a][i] * x[a][j];
                            }
                        }
                    }
                    let mut inv = [[0.0f64; 3]; 3];
                    let det = invert3(&jac, &mut inv);
                    let mut grad = [[0.0f64; 3]; 8];
                    for a in 0..8 {
                        for i in 0..3 {
                            grad[a][i] =
                                inv[i][0] * dn[a][0] + inv[i][1] * dn[a][1] + inv[i][2] * dn[a][2];
                        }
                    }
                    for a in 0..8 {
                        for b in 0..8 {
                            ke[a][b] += det
                                * (grad[a][0] * grad[b][0]
                                    + grad[a][1] * grad[b][1]
                                    + grad[a][2] * grad[b][2]);
                        }
                    }
                }
                for a in 0..8 {
                    for b in 0..8 {
                        stiffness[[e, a, b]] = ke[a][b];
                    }
                }
            }),
        )
    })?;
    Ok((us, check3(exec, &stiffness)?))
}

const CORNERS: [[f64; 3]; 8] = [
    [-1.0, -1.0, -1.0],
    [1.0, -1.0, -1.0],
    [1.0, 1.0, -1.0],
    [-1.0, 1.0, -1.0],
    [-1.0, -1.0, 1.0],
    [1.0, -1.0, 1.0],
    [1.0, 1.0, 1.0],
    [-1.0, 1.0, 1.0],
];

/// Computes the same matrices as [`fem_hex_stiffness`], with iterators and `granum::math`.
pub(crate) fn fem_hex_iterators<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 22 } else { 120 };
    let elements = n * n * n;
    let (conn, coords) = hex_mesh(exec, n)?;
    let mut stiffness = exec.new_view::<f64, 3>("stiffness", [elements, 8, 8])?;
    let us = median_us(exec, 2, || {
        let element = kernel!(|e| {
            let x = Matrix::<f64, 8, 3>::from_fn(|a, d| coords[[conn[[e, a]] as usize, d]]);
            let ke: Matrix<f64, 8, 8> = CORNERS
                .iter()
                .map(|corner| {
                    let [xi, eta, zeta] = corner.map(|side| 0.5773502691896258 * side);
                    let dn = Matrix(CORNERS.map(|[sx, sy, sz]| {
                        [
                            0.125 * sx * (1.0 + sy * eta) * (1.0 + sz * zeta),
                            0.125 * sy * (1.0 + sx * xi) * (1.0 + sz * zeta),
                            0.125 * sz * (1.0 + sx * xi) * (1.0 + sy * eta),
                        ]
                    }));
                    let jac = dn.transpose() * x;
                    let grad = dn * jac.inverse().unwrap().transpose();
                    grad * grad.transpose() * jac.determinant()
                })
                .sum();
            for (a, row) in ke.0.iter().enumerate() {
                for (entry, value) in stiffness.own(e).row(a).iter_mut().zip(row) {
                    *entry = *value;
                }
            }
        });
        exec.parallel_for("stiffness", 0..elements, element)
    })?;
    Ok((us, check3(exec, &stiffness)?))
}

/// Assembles a residual. Each element gathers values from its nodes, and adds its contributions to
/// those nodes atomically.
pub(crate) fn fem_scatter<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 56 } else { 240 };
    let elements = n * n * n;
    let (conn, coords) = hex_mesh(exec, n)?;
    let nodes = coords.extent(0);
    let u = random1::<E, f64>(exec, nodes, 4, 0.0, 1.0)?;
    let kappa = random1::<E, f64>(exec, elements, 5, 0.5, 1.5)?;
    let mut residual = exec.new_view::<f64, 1>("residual", nodes)?;
    let us = median_us(exec, 2, || {
        exec.fill(&mut residual, 0.0)?;
        let sums = residual.atomic();
        exec.parallel_for(
            "scatter",
            0..elements,
            kernel!(|e| {
                let (mut node, mut ue, mut mean) = ([0i32; 8], [0.0f64; 8], 0.0);
                for a in 0..8 {
                    node[a] = conn[[e, a]];
                    ue[a] = u[node[a]];
                    mean += 0.125 * ue[a];
                }
                for a in 0..8 {
                    sums.add(node[a], kappa[e] * (ue[a] - mean));
                }
            }),
        )
    })?;
    Ok((us, check1(exec, &residual)?))
}

const P: usize = 8;

/// Computes the gradient on spectral elements by sum factorisation. One team handles each element,
/// so an element's points are contiguous both here and in the Kokkos counterpart.
#[rustfmt::skip] // rustfmt would add braces to the kernel.
pub(crate) fn sumfact_team<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let elements: usize = if small { 1000 } else { 100_000 };
    let rows = |label, m: usize| View::builder(label, [elements, m]).layout(Layout::Right).on(exec).zeroed();
    let u = fill2(exec, rows("u", P * P * P)?, 1, -1.0, 1.0)?;
    let metric = fill2(exec, rows("metric", 9)?, 2, -1.0, 1.0)?;
    let deriv = random2(exec, [P, P], 3, -1.0, 1.0)?;
    let mut grad: V<f64, 2, E> = rows("grad", 3 * P * P * P)?;
    let sd = Scratch::<f64, 2>::level_0("d", [P, P])?;
    let su = Scratch::<f64, 3>::level_0("u", [P, P, P])?;
    let sg = Scratch::<f64, 2>::level_0("g", [3, P * P * P])?;
    let us = median_us(exec, 2, || {
        let out = grad.shared();
        exec.parallel_for("gradient", TeamPolicy::new(elements), kernel!(|team: Team| {
            let e = team.league_rank();
            team.parallel_for(0..P * P, |at| sd[[at / P, at % P]] = deriv[[at / P, at % P]]);
            team.parallel_for(0..P * P * P, |at| su[[at / (P * P), at / P % P, at % P]] = u[[e, at]]);
            team.barrier();
            team.parallel_for(0..P * P * P, |at| {
                let (k, j, i) = (at / (P * P), at / P % P, at % P);
                let (mut ur, mut us, mut ut) = (0.0, 0.0, 0.0);
                for l in 0..P {
                    ur += sd[[i, l]] * su[[k, j, l]];
                    us += sd[[j, l]] * su[[k, l, i]];
                    ut += sd[[k, l]] * su[[l, j, i]];
                }
                sg[[0, at]] = ur;
                sg[[1, at]] = us;
                sg[[2, at]] = ut;
            });
            team.barrier();
            team.parallel_for(0..3 * P * P * P, |at| {
                let (p, d) = (at / 3, at % 3);
                out[[e, at]] = metric[[e, 3 * d]] * sg[[0, p]] + metric[[e, 3 * d + 1]] * sg[[1, p]] + metric[[e, 3 * d + 2]] * sg[[2, p]];
            });
        }))
    })?;
    Ok((us, check2(exec, &grad)?))
}
