//! What is found by looking entries up: the diagonal, and whether a matrix is symmetric and finite.

use granum::prelude::*;

use crate::field::non_finite_part;
use crate::pattern::IndicesInKernel;
use crate::{CsrMatrix, Error, Field};

/// Mirrored entries may differ by this many rounding errors, as sums in another order do.
const ROUNDING_ERRORS: u32 = 256;

/// The diagonal of a square matrix, with zero where an entry is absent.
pub(crate) fn diagonal<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
) -> Result<View<T, 1, E::Memory>, Error> {
    matrix.check_square()?;
    Ok(shifted_diagonal(exec, matrix, 0)?)
}

/// The entry in column `first + i` of each row `i`.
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

/// The [`position`] of the first entry that differs from its mirror image, or `u64::MAX`. The
/// matrix is a block on the diagonal of another, from row `offset` on.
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

/// The error for what [`first_asymmetry`] found, if anything.
pub(crate) fn refuse_asymmetry<T: Field>(first: u64) -> Result<(), Error> {
    let row = (first >> 32) as usize;
    let column = first as u32 as usize;
    match first {
        u64::MAX => Ok(()),
        _ if T::IS_COMPLEX => Err(Error::NotHermitian { row, column }),
        _ => Err(Error::NotSymmetric { row, column }),
    }
}

/// A row above a column in one word, so that the smallest is the first.
#[device]
pub(crate) fn position(row: usize, column: usize) -> u64 {
    ((row as u64) << 32) | column as u64
}

/// Whether an entry differs from the conjugate of its mirror image by more than rounding, given the
/// diagonal in its row and in its column.
#[device]
pub(crate) fn differ<T: Field>(value: T, mirrored: T, in_row: T, in_column: T) -> bool {
    let difference = value - mirrored.conjugate();
    if difference.vanishes() {
        return false;
    }
    // An entry that cancelled to almost nothing has the errors of its larger terms.
    let terms = in_row.magnitude().sqrt() * in_column.magnitude().sqrt();
    let tolerance = T::Real::EPSILON * ROUNDING_ERRORS.cast::<T::Real>();
    difference.magnitude() > tolerance * terms.max(value.magnitude())
}

/// Finds an entry by bisection. One that is absent is zero.
#[device]
fn value_at<T: Field, M: MemorySpace>(
    indices: &IndicesInKernel<'_, M>,
    values: Read<'_, T, 1>,
    row: usize,
    column: usize,
) -> T {
    indices.find(row, column).map_or(T::zero(), |entry| values[entry])
}

/// Refuses a matrix with a value that is infinite or NaN, and names the first.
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
