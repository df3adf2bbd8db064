//! Measures the cost of bounds checks. It times the sparse matrix-vector product of the row
//! `spmv_large` of `granum bench`, with and without them.

use granum::prelude::*;

use crate::row;

const SIDE: i32 = 128;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut starts = vec![0];
    let mut columns = Vec::new();
    let n = SIDE.pow(3) as usize;
    for row in 0..SIDE.pow(3) {
        let around = |stride: i32| {
            (-1..=1)
                .filter(move |step| (0..SIDE).contains(&(row / stride % SIDE + step)))
                .map(move |step| step * stride)
        };
        let near = around(SIDE * SIDE)
            .flat_map(|z| around(SIDE).flat_map(move |y| around(1).map(move |x| x + y + z)));
        columns.extend(near.map(|offset| (row + offset) as u32));
        starts.push(columns.len() as u32);
    }
    let random = |label, length: usize| {
        exec.view_from_slice(label, &(0..length).map(|i| (i as f64).sin()).collect::<Vec<_>>())
    };
    let values = random("values", columns.len())?;
    let x = random("x", n)?;
    let starts = exec.view_from_slice("starts", &starts)?;
    let columns = exec.view_from_slice("columns", &columns)?;
    let mut first = exec.new_view("y", n)?;
    let mut second = exec.new_view("y", n)?;
    let policy = TeamPolicy::new(n / 32).team_size(32).vector_length(4);

    let y = first.shared();
    let checked = kernel!(|team: Team| {
        team.parallel_for(32 * team.league_rank()..32 * team.league_rank() + 32, |i| {
            y[i] = team.vector_reduce(starts[i]..starts[i + 1], Sum, |k| values[k] * x[columns[k]]);
        });
    });
    row("spmv_checked", 5, || exec.parallel_for("checked", policy, checked))?;

    let y = second.shared();
    let unchecked = kernel!(|team: Team| {
        // SAFETY: every index must be in bounds. The checked kernel above has made the same
        // accesses, to Views of the same extents, without a fault.
        team.parallel_for(32 * team.league_rank()..32 * team.league_rank() + 32, |i| unsafe {
            let entries = starts.get_unchecked(i)..starts.get_unchecked(i + 1);
            let sum = team.vector_reduce(entries, Sum, |k| {
                values.get_unchecked(k) * x.get_unchecked(columns.get_unchecked(k))
            });
            y.set_unchecked(i, sum);
        });
    });
    row("spmv_unchecked", 5, || exec.parallel_for("unchecked", policy, unchecked))?;
    assert!(first.to_vec()? == second.to_vec()?);
    Ok(())
}
