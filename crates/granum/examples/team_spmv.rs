//! A sparse matrix-vector product with three levels of parallelism. Each team handles 32 rows, each
//! of its threads handles one row at a time, and the thread's vector lanes share the row's entries.

mod support;

use granum::prelude::*;

fn spmv<E: ExecutionSpace>(
    exec: &E,
    starts: &ConstView<u32, 1, E::Memory>,
    columns: &ConstView<u32, 1, E::Memory>,
    values: &ConstView<f64, 1, E::Memory>,
    x: &ConstView<f64, 1, E::Memory>,
    y: &mut View<f64, 1, E::Memory>,
) -> Result<()> {
    let n = y.len();
    let y = y.shared();
    let rows = kernel!(|team: Team| {
        let first = 32 * team.league_rank();
        team.parallel_for(first..n.min(first + 32), |row| {
            let entries = starts[row]..starts[row + 1];
            y[row] = team.vector_reduce(entries, Sum, |k| values[k] * x[columns[k]]);
        });
    });
    exec.parallel_for("spmv", TeamPolicy::new(n.div_ceil(32)).vector_length(8), rows)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // Row r has ones in its first r % 41 columns. With x[c] = 2c + 1, the row's result is a sum of
    // the first odd numbers, which is (r % 41)².
    let mut starts = vec![0];
    let mut columns = Vec::new();
    for row in 0..1000 {
        columns.extend(0..row % 41);
        starts.push(columns.len() as u32);
    }
    let values = exec.view_from_slice("values", &vec![1.0; columns.len()])?;
    let starts = exec.view_from_slice("starts", &starts)?;
    let columns = exec.view_from_slice("columns", &columns)?;
    let odd: Vec<_> = (0..41).map(|column| f64::from(2 * column + 1)).collect();
    let x = exec.view_from_slice("x", &odd)?;
    let mut y = exec.new_view("y", 1000)?;
    spmv(exec, &starts, &columns, &values, &x, &mut y)?;
    assert!(y.to_vec()?.into_iter().eq((0..1000).map(|row| f64::from(row % 41).powi(2))));
    println!("all 1000 rows are right");
    Ok(())
}

support::main!(run);
