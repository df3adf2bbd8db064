//! Builds the matrix of the damped Jacobi step that smooths the tentative prolongator.
//!
//! A scalar problem uses the filtered matrix, which has only the strong couplings and so keeps the
//! coarse levels sparse. The weak couplings are lumped onto the diagonal, so that the filtered
//! matrix has the same near-null vector. Each row is then damped by its own absolute row sum.
//!
//! Lumping cannot preserve several vectors at once. A block problem therefore uses the whole
//! matrix, damped by the largest eigenvalue of `D⁻¹ A`.

use granum::prelude::*;

use super::candidates::{Candidates, ScalarVector};
use super::smoother::Smoother;
use super::strength::{STRONG, WEAK, phase};
use crate::pattern::starts_of_rows;
use crate::share::Share;
use crate::{CsrMatrix, Error, Field};

/// The usual damping factor of smoothed aggregation, which minimises the energy of the coarse basis
/// functions.
const OMEGA: f64 = 4.0 / 3.0;
/// The damping factor if an absolute row sum replaces the largest eigenvalue. It is larger than
/// `OMEGA` because the row sum is an overestimate.
const ROW_OMEGA: f64 = 1.5;
/// A row that is more than this many times as long as the mean is not smoothed. Smoothing it would
/// add about the square of its length in entries to the coarse matrix.
const LONG_ROW: usize = 32;

/// Returns the matrix `I - ω D⁻¹ A` of one smoothing step. `kinds` holds the strength class of each
/// entry of a scalar problem, and is empty for a block problem.
pub(super) fn damping<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    smoother: &Smoother<T, E::Memory>,
    candidates: &Candidates<T, E::Memory>,
    kinds: &ConstView<u8, 1, E::Memory>,
) -> Result<Share<T, E::Memory>, Error> {
    let indices = a.matrix.pattern().indices();
    let values = a.matrix.values();
    let first = a.columns.own().start;
    let rows = indices.rows();
    let partition = &a.columns.partition;
    let mean = (partition.count(values.len() as u64)? as usize).div_ceil(partition.total_rows());
    let longest = LONG_ROW * mean;
    let (is_filtered, vector) = match candidates {
        Candidates::Scalar(vector) => (true, vector.as_ref()),
        Candidates::Blocks { .. } => (false, None),
    };
    let vector = ScalarVector::extended(exec, &a.columns, vector)?;
    let is_kept = kernel!(|[row, entry]: [usize; 2]| {
        indices.column(entry) == first + row
            || indices.length(row) as usize <= longest && (!is_filtered || kinds[entry] >= STRONG)
    });

    let mut lengths = exec.new_view::<u32, 1>("row lengths", rows)?;
    let count = kernel!(|row| {
        lengths[row] =
            indices.row(row).into_iter().map(|k| u32::from(is_kept.call([row, k]))).sum();
    });
    exec.parallel_for("damping, lengths", 0..rows, count)?;
    let (starts, entries) = starts_of_rows(exec, &lengths)?;
    let mut columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut factors = exec.new_view::<T, 1>("values", entries)?;
    let to_columns = columns.shared();
    let to_factors = factors.shared();

    let inverse_diagonal = &smoother.inverse_diagonal;
    let omega: T::Real = ROW_OMEGA.cast();
    let uniform: T::Real = (OMEGA / smoother.spectrum.estimate).cast();
    let fill_row = kernel!(|row| {
        let mut diagonal = T::zero();
        let mut strong = T::Real::ZERO;
        for entry in indices.row(row) {
            let column = indices.column(entry);
            let term = values[entry] * vector.ratio(column, first + row);
            if column == first + row || is_filtered && kinds[entry] == WEAK {
                diagonal += term;
            } else if is_filtered && kinds[entry] >= STRONG {
                strong += term.magnitude();
            }
        }
        let damping = if lengths[row] <= 1 || is_filtered && strong == T::Real::ZERO {
            T::zero()
        } else if is_filtered {
            phase(inverse_diagonal[row]).times(omega / (diagonal.magnitude() + strong))
        } else {
            inverse_diagonal[row].times(uniform)
        };
        let mut place = starts[row];
        for entry in indices.row(row) {
            if is_kept.call([row, entry]) {
                to_columns[place] = indices.columns[entry];
                to_factors[place] = if indices.column(entry) == first + row {
                    T::one() - damping * diagonal
                } else {
                    -damping * values[entry]
                };
                place += 1;
            }
        }
    });
    exec.parallel_for("damping", 0..rows, fill_row)?;
    let matrix = CsrMatrix::from_valid_views(exec, a.columns.len(), starts, columns, factors)?;
    Ok(Share { matrix, columns: a.columns.clone() })
}
