//! The benchmarks on a sparse matrix: the 27-point stencil of a cubic grid.

use anyhow::{Result, ensure};
use granum::prelude::*;
use granum_solvers::{CsrMatrix, Jacobi, Options, Solver};

use super::check;
use super::random;
use super::timing::Timing;

/// The number of iterations in each timed solve.
const ITERATIONS: usize = 50;

/// Times a sparse matrix-vector product.
pub(super) fn spmv<E: ExecutionSpace>(exec: &E, side: usize) -> Result<f64> {
    let matrix = matrix(exec, side)?;
    let n = side.pow(3);
    let p = random::vector(exec, "p", n, 5)?;
    let mut q = exec.new_view("q", n)?;
    let time = Timing { samples: 11, batch: 5 }.median(|| matrix.spmv(exec, &p, &mut q))?;
    let input = random::values(n, 5);
    check::elements(&q, |row| row_product(side, row, &input))?;
    Ok(time)
}

/// Times a solve by the library's conjugate gradients with no preconditioner, and divides the time
/// by the number of iterations. The result therefore includes the convergence tests, and a part of
/// the cost of the initial and final residuals.
pub(super) fn cg<E: ExecutionSpace>(exec: &E, side: usize) -> Result<f64> {
    let matrix = matrix(exec, side)?;
    let n = side.pow(3);
    let b = random::vector(exec, "b", n, 6)?;
    let mut x = exec.new_view("x", n)?;
    let mut solver = Solver::cg(exec, &matrix, Jacobi::identity(exec, n)?)?;
    let mut options = Options::default();
    options.tolerance = f64::MIN_POSITIVE;
    options.max_iterations = ITERATIONS;

    let mut reported = f64::NAN;
    let time = Timing { samples: 5, batch: 1 }.median(|| {
        exec.fill(&mut x, 0.0)?;
        let outcome = solver.solve(&b, &mut x, &options)?;
        ensure!(outcome.iterations == ITERATIONS, "CG stopped early: {}", outcome.status);
        reported = outcome.relative_residual;
        Ok(())
    })?;

    // Check the reported residual, and that the iterate is orthogonal to its residual, as it is
    // when CG starts from zero.
    let b = random::values(n, 6);
    let x = x.to_vec()?;
    let r: Vec<_> = (0..n).map(|row| b[row] - row_product(side, row, &x)).collect();
    let dot = |u: &[f64], v: &[f64]| u.iter().zip(v).map(|(u, v)| u * v).sum::<f64>();
    check::value(reported, (dot(&r, &r) / dot(&b, &b)).sqrt())?;
    check::value(dot(&x, &r) / dot(&x, &b), 0.0)?;
    Ok(time / ITERATIONS as f64)
}

fn matrix<E: ExecutionSpace>(exec: &E, side: usize) -> Result<CsrMatrix<f64, E::Memory>> {
    let n = side.pow(3);
    let mut row_starts = vec![0];
    let mut columns = Vec::new();
    let mut values = Vec::new();
    for row in 0..n {
        for (column, value) in entries(side, row) {
            columns.push(column as u32);
            values.push(value);
        }
        row_starts.push(columns.len() as u32);
    }
    Ok(CsrMatrix::new(exec, [n, n], &row_starts, &columns, &values)?)
}

fn row_product(side: usize, row: usize, x: &[f64]) -> f64 {
    entries(side, row).map(|(column, value)| value * x[column]).sum()
}

/// Returns the columns and values of a row: 26 on the diagonal, and -1 for each neighbouring point
/// of the grid.
fn entries(side: usize, row: usize) -> impl Iterator<Item = (usize, f64)> {
    let around = move |stride: usize| {
        let centre = row / stride % side;
        (centre.saturating_sub(1)..side.min(centre + 2)).map(move |near| near * stride)
    };
    around(side * side)
        .flat_map(move |z| around(side).flat_map(move |y| around(1).map(move |x| x + y + z)))
        .map(move |column| (column, if column == row { 26.0 } else { -1.0 }))
}
