//! The tentative prolongator, whose columns are the near-null vectors restricted to each aggregate.
//!
//! With one vector, each column is that vector's restriction to one aggregate, and the coarse
//! near-null vector is all ones. With several vectors, their restriction to each aggregate is
//! factored as `Q R`. `Q` becomes the aggregate's block of the prolongator, and `R` becomes its
//! rows of the coarse near-null vectors.
//!
//! The restriction can be rank-deficient, as the rotations of an aggregate of two nodes are. `Q`
//! then gets a column of zeros. The corresponding coarse unknown has a zero diagonal entry, and
//! every later step ignores it.

use granum::prelude::*;

use super::aggregation::{Aggregates, NONE};
use super::candidates::Candidates;
use crate::csr::validate;
use crate::pattern::starts_of_rows;
use crate::share::{Columns, Share};
use crate::{CsrMatrix, Error, Field, Partition, SparsityPattern};

/// Returns the near-null space of the next coarser level.
pub(super) fn coarse_candidates<E: ExecutionSpace, T: Field>(
    exec: &E,
    rows: &Partition,
    aggregates: &Aggregates<E::Memory>,
    candidates: &Candidates<T, E::Memory>,
) -> Result<Candidates<T, E::Memory>, Error> {
    let Candidates::Blocks { size, vectors } = candidates else {
        return Ok(Candidates::Scalar(None));
    };
    let count = candidates.count();
    let coarse_rows = aggregates.columns.partition.total_rows().saturating_mul(count);
    validate::shape(coarse_rows, coarse_rows)?;
    let z = indicator::<E, T>(exec, &aggregates.of_node, *size, aggregates.columns.clone())?;
    let members = z.adjoint(exec, rows, None)?;
    let vectors = extend_all(exec, &members.columns, vectors)?;
    let factors = triangular_factors(exec, members.matrix.pattern(), &vectors)?;
    Ok(Candidates::Blocks { size: count, vectors: factors.into() })
}

/// Builds the tentative prolongator. For a block problem, `coarse` holds the `R` factors, from
/// which `Q` is recovered by substitution.
pub(super) fn tentative<E: ExecutionSpace, T: Field>(
    exec: &E,
    aggregates: &Aggregates<E::Memory>,
    fine: &Candidates<T, E::Memory>,
    coarse: &Candidates<T, E::Memory>,
) -> Result<Share<T, E::Memory>, Error> {
    let Aggregates { of_node, columns } = aggregates;
    let (size, vectors, factors) = match (fine, coarse) {
        (Candidates::Blocks { size, vectors }, Candidates::Blocks { vectors: factors, .. }) => {
            (*size, vectors, factors)
        }
        (Candidates::Scalar(Some(vector)), _) => {
            let pattern = pattern(exec, of_node, 1, 1, columns)?;
            let mut values = exec.new_view::<T, 1>("values", pattern.entry_count())?;
            let indices = pattern.indices();
            let out = values.shared();
            let copy = kernel!(|row| {
                for entry in indices.row(row) {
                    out[entry] = vector[row];
                }
            });
            exec.parallel_for("tentative prolongator", 0..vector.len(), copy)?;
            let matrix = CsrMatrix::from_parts(pattern, values);
            return Ok(Share { matrix, columns: columns.clone() });
        }
        _ => return indicator(exec, of_node, 1, columns.clone()),
    };

    let count = fine.count();
    let columns = columns.expanded(count);
    let factors = extend_all(exec, &columns, factors)?;
    let pattern = pattern(exec, of_node, size, count, &columns)?;
    let mut values = exec.new_view::<T, 1>("values", pattern.entry_count())?;
    let indices = pattern.indices();
    let q = values.shared();
    let substitute = kernel!(|row| {
        let start = indices.starts[row] as usize;
        for k in 0..indices.length(row) as usize {
            let top = indices.column(start);
            let mut rest = vectors[[row, k]];
            for earlier in 0..k {
                rest -= q[start + earlier] * factors[[top + earlier, k]];
            }
            let pivot = factors[[top + k, k]];
            q[start + k] = if pivot.vanishes() { T::zero() } else { rest.divided_by(pivot.real()) };
        }
    });
    exec.parallel_for("tentative prolongator", 0..indices.rows(), substitute)?;
    Ok(Share { matrix: CsrMatrix::from_parts(pattern, values), columns })
}

/// Returns the matrix in which each row `i` has a single one, in column `groups[i / size]`.
pub(super) fn indicator<E: ExecutionSpace, T: Field>(
    exec: &E,
    groups: &ConstView<u32, 1, E::Memory>,
    size: usize,
    columns: Columns,
) -> Result<Share<T, E::Memory>, Error> {
    let pattern = pattern(exec, groups, size, 1, &columns)?;
    let mut ones = exec.new_view("ones", pattern.entry_count())?;
    exec.fill(&mut ones, T::one())?;
    Ok(Share { matrix: CsrMatrix::from_parts(pattern, ones), columns })
}

/// Returns the pattern in which row `i` has `width` consecutive columns, starting at
/// `width * groups[i / size]`. The row is empty if that group is [`NONE`].
fn pattern<E: ExecutionSpace>(
    exec: &E,
    groups: &ConstView<u32, 1, E::Memory>,
    size: usize,
    width: usize,
    columns: &Columns,
) -> Result<SparsityPattern<E::Memory>, Error> {
    let rows = groups.len() * size;
    let group = kernel!(|row: usize| groups[if size == 1 { row } else { row / size }]);
    let mut lengths = exec.new_view::<u32, 1>("row lengths", rows)?;
    let measure =
        kernel!(|row| lengths[row] = if group.call(row) == NONE { 0 } else { width as u32 });
    exec.parallel_for("aggregates, lengths", 0..rows, measure)?;
    let (starts, entries) = columns.partition.agree(starts_of_rows(exec, &lengths))?;
    let mut indices = exec.new_view::<u32, 1>("column indices", entries)?;
    let out = indices.shared();
    let fill_row = kernel!(|row| {
        for k in 0..lengths[row] {
            out[starts[row] + k] = group.call(row) * width as u32 + k;
        }
    });
    exec.parallel_for("aggregates, columns", 0..rows, fill_row)?;
    Ok(SparsityPattern::from_valid_views(exec, columns.len(), starts, indices)?)
}

/// Extends each column of `vectors` with its ghost entries.
fn extend_all<E: ExecutionSpace, T: Field>(
    exec: &E,
    columns: &Columns,
    vectors: &ConstView<T, 2, E::Memory>,
) -> Result<ConstView<T, 2, E::Memory>, Error> {
    if !columns.partition.is_shared() {
        return Ok(vectors.clone());
    }
    let extended = exec.new_view::<T, 2>("near-null space", [columns.len(), vectors.extent(1)])?;
    for k in 0..vectors.extent(1) {
        let vector = columns.extend(exec, &vectors.subview((.., k))?)?;
        exec.deep_copy(&mut extended.subview((.., k))?, &vector)?;
    }
    Ok(extended.into())
}

/// Returns the `R` factors of all aggregates, stacked vertically. Each QR factorization adds one
/// row at a time by Givens rotations.
fn triangular_factors<E: ExecutionSpace, T: Field>(
    exec: &E,
    members: &SparsityPattern<E::Memory>,
    vectors: &ConstView<T, 2, E::Memory>,
) -> Result<View<T, 2, E::Memory>> {
    let members = members.indices();
    let count = vectors.extent(1);
    let mut factors = exec.new_view::<T, 2>("near-null space", [members.rows() * count, count])?;
    let mut incoming = exec.new_view::<T, 2>("rows to rotate", [members.rows(), count])?;
    let r = factors.shared();
    let negligible: T::Real = T::Real::EPSILON.cast::<f64>().powf(2.0 / 3.0).cast();
    let factor = kernel!(|aggregate| {
        let top = aggregate * count;
        for entry in members.row(aggregate) {
            for k in 0..count {
                incoming[[aggregate, k]] = vectors[[members.column(entry), k]];
            }
            rotate_in(r, top, incoming.own(aggregate));
        }
        // If column `k` is linearly dependent on the earlier columns, clear row `k` and rotate the
        // rest of that row into the later rows.
        for k in 0..count {
            let mut largest = T::Real::ZERO;
            for above in 0..k {
                largest = largest.max(r[[top + above, k]].magnitude());
            }
            if r[[top + k, k]].real() <= negligible * largest {
                for later in 0..count {
                    incoming[[aggregate, later]] =
                        if later > k { r[[top + k, later]] } else { T::zero() };
                    r[[top + k, later]] = T::zero();
                }
                rotate_in(r, top, incoming.own(aggregate));
            }
        }
    });
    exec.parallel_for("factor aggregates", 0..members.rows(), factor)?;
    Ok(factors)
}

/// Eliminates `row` by Givens rotations against the triangular factor that starts at row `top` of
/// `r`. The diagonal of the factor stays real and nonnegative.
#[device]
fn rotate_in<T: Field>(r: Shared<'_, T, 2>, top: usize, row: Own<'_, T, 1>) {
    for k in 0..row.len() {
        if row[k].vanishes() {
            continue;
        }
        let length = r[[top + k, k]].real().hypot(row[k].magnitude());
        let cosine = r[[top + k, k]].real() / length;
        let sine = row[k].divided_by(length);
        r[[top + k, k]] = T::from_real(length);
        for later in k + 1..row.len() {
            let upper = r[[top + k, later]];
            let lower = row[later];
            r[[top + k, later]] = upper.times(cosine) + sine.conjugate() * lower;
            row[later] = lower.times(cosine) - sine * upper;
        }
    }
}
