//! The coarsest-level solver: a dense inverse, computed by Gauss-Jordan elimination on the device.
//!
//! The matrix is scaled to a unit diagonal, and each pivot is the largest remaining diagonal entry.
//! Unknowns whose pivots are negligible are set to zero. A singular matrix therefore gets a
//! generalised inverse, which solves every consistent system, and the inverse of a Hermitian matrix
//! is Hermitian. Every rank inverts the whole level redundantly, and keeps only its own rows of the
//! inverse.

use granum::prelude::*;

use crate::csr::entries::diagonal;
use crate::share::{Columns, Share};
use crate::{CsrMatrix, Error, Field};

/// The rounding error that one row of the finest level contributes to the coarsest level, in
/// machine epsilons.
const ROUNDING_ERRORS: f64 = 16.0;
const NO_PIVOT: usize = usize::MAX;

pub(super) fn inverse<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    finest_rows: usize,
) -> Result<Share<T, E::Memory>, Error> {
    let partition = &a.columns.partition;
    let n = partition.total_rows();
    let columns = Columns::new(partition.clone(), (0..n as u32).collect());
    // Every row has a diagonal entry, so fetching all rows gives a matrix that has all columns.
    let whole = a.rows_for(exec, &columns)?.matrix;
    let indices = whole.pattern().indices();
    let values = whole.values();
    let diagonal = diagonal(exec, &whole)?;
    let scale = kernel!(|i: usize| {
        let size = diagonal[i].magnitude();
        if size == T::Real::ZERO { size } else { size.sqrt().recip() }
    });
    let mut dense = exec.new_view::<T, 2>("coarsest matrix", [n, n])?;
    let spread = kernel!(|i| {
        for entry in indices.row(i) {
            let j = indices.column(entry);
            dense[[i, j]] = values[entry].times(scale.call(i)).times(scale.call(j));
        }
    });
    exec.parallel_for("coarsest matrix", 0..n, spread)?;
    let eliminated = eliminate(exec, &mut dense, negligible(finest_rows))?;

    let first = partition.own_rows().start;
    let rows = partition.own_rows().len();
    let mut starts = exec.new_view::<u32, 1>("row starts", rows + 1)?;
    exec.parallel_for("inverse, starts", 0..rows + 1, kernel!(|i| starts[i] = (i * n) as u32))?;
    let mut indices = exec.new_view::<u32, 1>("column indices", rows * n)?;
    let mut values = exec.new_view::<T, 1>("values", rows * n)?;
    let collect = kernel!(|k| {
        let i = first + k / n;
        let j = k % n;
        indices[k] = j as u32;
        if eliminated[i] == 1 && eliminated[j] == 1 {
            values[k] = dense[[i, j]].times(scale.call(i)).times(scale.call(j));
        }
    });
    exec.parallel_for("inverse, entries", 0..rows * n, collect)?;
    Ok(Share { matrix: CsrMatrix::from_valid_views(exec, n, starts, indices, values)?, columns })
}

/// Returns the largest pivot that counts as zero. The computed energy of a null vector contains the
/// rounding errors of all rows of the finest level. They add up like a random walk, so they grow
/// with the square root of the number of rows.
fn negligible<R: Real>(finest_rows: usize) -> R {
    let epsilon: f64 = R::EPSILON.cast();
    (ROUNDING_ERRORS * epsilon * (finest_rows as f64).sqrt()).clamp(epsilon.powf(0.75), 0.01).cast()
}

/// Inverts `dense` in place. The returned View holds 1 for each unknown that had a usable pivot,
/// and 0 for the others.
fn eliminate<E: ExecutionSpace, T: Field>(
    exec: &E,
    dense: &mut View<T, 2, E::Memory>,
    negligible: T::Real,
) -> Result<View<u32, 1, E::Memory>> {
    let n = dense.extent(0);
    let mut eliminated = exec.new_view::<u32, 1>("eliminated", n)?;
    let mut pivot = exec.new_view::<usize, 0>("pivot", [])?;
    let mut row = exec.new_view::<T, 1>("pivot row", n)?;
    let mut column = exec.new_view::<T, 1>("pivot column", n)?;
    for _ in 0..n {
        let done = eliminated.shared();
        let chosen = pivot.shared();
        let to_row = row.shared();
        let to_column = column.shared();
        let choose = kernel!(|team| {
            let candidate = |i: usize| {
                (if done[i] == 1 { T::Real::ZERO } else { dense[[i, i]].magnitude() }, i)
            };
            let (size, p) = Team::parallel_reduce(team, 0..n, MaxLoc, candidate);
            let is_usable = size > negligible;
            if is_usable {
                let reciprocal = T::one().over(dense[[p, p]]);
                team.parallel_for(0..n, |k| {
                    to_row[k] = if k == p { reciprocal } else { dense[[p, k]] * reciprocal };
                    to_column[k] = dense[[k, p]];
                });
            }
            team.barrier();
            if team.rank() == 0 {
                chosen[[]] = if is_usable { p } else { NO_PIVOT };
                if is_usable {
                    done[p] = 1;
                }
            }
        });
        exec.parallel_for("choose a pivot", TeamPolicy::new(1), choose)?;
        let update = kernel!(|[i, j]| {
            let p = pivot[[]];
            if p != NO_PIVOT {
                let kept = if j == p { T::zero() } else { dense[[i, j]] };
                dense[[i, j]] = if i == p { row[j] } else { kept - column[i] * row[j] };
            }
        });
        exec.parallel_for("eliminate", MdRange::new([0..n, 0..n]), update)?;
    }
    Ok(eliminated)
}
