//! A sparse triangular solve with a `WorkGraph`. Each row is a work item, which runs after the rows
//! that its column indices refer to.

mod support;

use granum::prelude::*;
use granum::tasks::{WorkGraph, work};

/// A lower triangular matrix. The entries below the diagonal are in compressed sparse row (CSR)
/// format.
struct Lower<E: ExecutionSpace> {
    starts: View<u32, 1, E::Memory>,
    columns: View<u32, 1, E::Memory>,
    values: View<f64, 1, E::Memory>,
    diagonal: View<f64, 1, E::Memory>,
}

/// Replaces the right-hand side in `x` by the solution.
fn solve<E: ExecutionSpace>(
    exec: &E,
    matrix: &Lower<E>,
    rows: &WorkGraph<E>,
    x: &mut View<f64, 1, E::Memory>,
) -> Result<()> {
    let x = x.shared();
    rows.run(
        exec,
        "forward substitution",
        work!(|row| {
            let mut rest = x[row];
            for k in matrix.starts[row]..matrix.starts[row + 1] {
                rest -= matrix.values[k] * x[matrix.columns[k]];
            }
            x[row] = rest / matrix.diagonal[row];
        }),
    )
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // The sparsity pattern is the lower triangle of a seven-point stencil on a cube.
    const SIDE: usize = 20;
    const N: usize = SIDE.pow(3);
    let below = |row: usize| {
        let strides = [SIDE * SIDE, SIDE, 1].into_iter();
        let inside = strides.filter(move |stride| !(row / stride).is_multiple_of(SIDE));
        inside.map(move |stride| (row - stride, -1.0 - ((row + stride) % 5) as f64 / 8.0))
    };
    let diagonal: Vec<_> = (0..N).map(|row| 6.0 + (row % 3) as f64).collect();
    let entries = (0..N).flat_map(below).map(|(column, value)| (column as u32, value));
    let (columns, values): (Vec<_>, Vec<_>) = entries.unzip();
    let mut starts = vec![0];
    for row in 0..N {
        starts.push(starts[row] + below(row).count() as u32);
    }
    let matrix = Lower::<E> {
        starts: exec.view_from_slice("starts", &starts)?,
        columns: exec.view_from_slice("columns", &columns)?,
        values: exec.view_from_slice("values", &values)?,
        diagonal: exec.view_from_slice("diagonal", &diagonal)?,
    };
    let rows = WorkGraph::from_csr(exec, "rows", &matrix.starts, &matrix.columns)?;

    // The graph is analysed once and reused for every right-hand side. Each right-hand side is the
    // product of the matrix with a known solution.
    for frequency in [0.01, 1.0] {
        let known: Vec<_> = (0..N).map(|row| (frequency * row as f64).cos()).collect();
        let product = |row: usize| {
            let others: f64 = below(row).map(|(column, value)| value * known[column]).sum();
            diagonal[row] * known[row] + others
        };
        let mut x = exec.view_from_slice("x", &(0..N).map(product).collect::<Vec<_>>())?;
        solve(exec, &matrix, &rows, &mut x)?;
        for (row, found) in x.to_vec()?.into_iter().enumerate() {
            assert!((found - known[row]).abs() < 1e-13, "row {row}: {found}, not {}", known[row]);
        }
    }
    println!("{N} rows in {} levels take {} launches", rows.levels(), rows.launches());
    Ok(())
}

support::main!(run);
