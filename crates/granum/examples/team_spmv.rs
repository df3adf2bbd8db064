//! A sparse product with three levels: a team takes some rows, a thread one, and a lane an entry.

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
    // Row r has r % 41 ones, in the first columns. With x[c] = 2c + 1 they sum to a square.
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
