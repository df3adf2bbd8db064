//! Queries of a matrix's entries: its diagonal, and whether it is symmetric and finite.

use granum::prelude::*;

use crate::field::non_finite_part;
use crate::pattern::IndicesInKernel;
use crate::{CsrMatrix, Error, Field};

/// The tolerance of the symmetry check, in multiples of the machine epsilon. Entries that should be
/// equal can differ if their terms were summed in different orders.
const ROUNDING_ERRORS: u32 = 256;

/// Returns the diagonal of a square matrix, with zero where a diagonal entry is not stored.
pub(crate) fn diagonal<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
) -> Result<View<T, 1, E::Memory>, Error> {
    matrix.check_square()?;
    Ok(shifted_diagonal(exec, matrix, 0)?)
}

/// Returns the entry in column `first + i` of each row `i`, or zero where that entry is not stored.
pub(crate) fn shifted_diagonal<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
    first: usize,
) -> Result<View<T, 1, E::Memory>> {
    let indices = matrix.pattern.indices();
    let values = matrix.values();
    let mut diagonal = exec.new_view("diagonal", matrix.rows())?;
    let look_up = kernel!(|i| diagonal[i] = value_at(&indices, values, i, first + i));
    exec.parallel_for("diagonal", 0..matrix.rows(), look_up)?;
    Ok(diagonal)
}

/// Returns the [`position`] of the first entry that differs from the conjugate of its transposed
/// entry, or `u64::MAX` if there is none. `matrix` is a diagonal block that starts at row `offset`
/// of the global matrix.
pub(crate) fn first_asymmetry<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
    diagonal: &View<T, 1, E::Memory>,
    offset: usize,
) -> Result<u64> {
    let indices = matrix.pattern.indices();
    let values = matrix.values();
    let first_in_row = kernel!(|row| {
        for entry in indices.row(row) {
            let column = indices.column(entry);
            let mirrored = value_at(&indices, values, column, row);
            if differ(values[entry], mirrored, diagonal[row], diagonal[column]) {
                return position(offset + row, offset + column);
            }
        }
        u64::MAX
    });
    exec.parallel_reduce("symmetry", 0..matrix.rows(), Min, first_in_row)
}

/// Converts the result of [`first_asymmetry`] to an error, if it found an entry.
pub(crate) fn refuse_asymmetry<T: Field>(first: u64) -> Result<(), Error> {
    let row = (first >> 32) as usize;
    let column = first as u32 as usize;
    match first {
        u64::MAX => Ok(()),
        _ if T::IS_COMPLEX => Err(Error::NotHermitian { row, column }),
        _ => Err(Error::NotSymmetric { row, column }),
    }
}

/// Packs a row into the high half and a column into the low half of a 64-bit word, so that the
/// minimum is the first entry in row-major order.
#[device]
pub(crate) fn position(row: usize, column: usize) -> u64 {
    ((row as u64) << 32) | column as u64
}

/// Whether `value` differs from the conjugate of its transposed entry `mirrored` by more than
/// rounding. `in_row` and `in_column` are the diagonal entries of its row and its column.
#[device]
pub(crate) fn differ<T: Field>(value: T, mirrored: T, in_row: T, in_column: T) -> bool {
    let difference = value - mirrored.conjugate();
    if difference.vanishes() {
        return false;
    }
    // An entry whose terms almost cancelled still has the rounding errors of those terms, so the
    // tolerance also scales with the diagonal.
    let terms = in_row.magnitude().sqrt() * in_column.magnitude().sqrt();
    let tolerance = T::Real::EPSILON * ROUNDING_ERRORS.cast::<T::Real>();
    difference.magnitude() > tolerance * terms.max(value.magnitude())
}

/// Finds the value of an entry by binary search. Returns zero if the entry is not stored.
#[device]
fn value_at<T: Field, M: MemorySpace>(
    indices: &IndicesInKernel<'_, M>,
    values: Read<'_, T, 1>,
    row: usize,
    column: usize,
) -> T {
    indices.find(row, column).map_or(T::zero(), |entry| values[entry])
}

/// Returns an error that names the first infinite or NaN value, if the matrix has one.
pub(super) fn check_finite<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
) -> Result<(), Error> {
    let values = matrix.values();
    let test = kernel!(|entry| if values[entry].has_finite_parts() { usize::MAX } else { entry });
    let entry = exec.parallel_reduce("finite values", 0..values.len(), Min, test)?;
    if entry == usize::MAX {
        return Ok(());
    }
    Err(Error::NonFiniteEntry {
        row: matrix.row_starts().to_vec()?.partition_point(|start| *start as usize <= entry) - 1,
        column: matrix.column_indices().subview(entry)?.value()? as usize,
        value: non_finite_part(values.subview(entry)?.value()?).unwrap_or(f64::NAN),
    })
}
