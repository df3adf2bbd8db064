//! The matrix of the 3-D Poisson problem, assembled directly in the memory of an execution space.

use std::ops::Range;

use granum::prelude::*;

use crate::csr::validate;
use crate::{CsrMatrix, Error, Field};

/// The largest number of points along each side of a cubic grid whose points can be numbered in 32
/// bits.
pub const LARGEST_POISSON_SIDE: usize = 1625;

const _: () = assert!((LARGEST_POISSON_SIDE as u64).pow(3) <= u32::MAX as u64);

/// Returns the seven-point Laplacian on a cube of `side`³ points, with zero Dirichlet boundary
/// values.
///
/// The matrix has 6 on the diagonal and -1 for each neighbour, and is symmetric positive definite.
/// The point `(x, y, z)` has the row `x + side * (y + side * z)`.
///
/// # Errors
///
/// - [`Error::GridSize`] unless `side` is from 1 to [`LARGEST_POISSON_SIDE`].
/// - [`Error::TooManyEntries`] if `side` exceeds 850. A larger grid must be distributed with
///   [`poisson_rows`].
/// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
pub fn poisson<E: ExecutionSpace, T: Field>(
    exec: &E,
    side: usize,
) -> Result<CsrMatrix<T, E::Memory>, Error> {
    poisson_rows(exec, side, 0..side.saturating_pow(3))
}

/// Returns a range of rows of the [`poisson`] matrix, with global column indices. This is one
/// rank's part of a distributed matrix.
///
/// # Errors
///
/// - [`Error::GridSize`] unless `side` is from 1 to [`LARGEST_POISSON_SIDE`].
/// - [`Error::InvalidParameter`] if `rows` is reversed or extends beyond the matrix.
/// - [`Error::TooManyEntries`] if the rows have more than [`u32::MAX`] entries.
/// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
pub fn poisson_rows<E: ExecutionSpace, T: Field>(
    exec: &E,
    side: usize,
    rows: Range<usize>,
) -> Result<CsrMatrix<T, E::Memory>, Error> {
    if !(1..=LARGEST_POISSON_SIDE).contains(&side) {
        return Err(Error::GridSize { side, largest: LARGEST_POISSON_SIDE });
    }
    let points = side.pow(3);
    if rows.start > rows.end || rows.end > points {
        return Err(Error::parameter("the rows", &format!("within 0..{points}"), rows));
    }
    let first = rows.start;
    let skipped = entries_before(rows.start, side);
    let entries = entries_before(rows.end, side) - skipped;
    let rows = rows.len();
    validate::entry_count(entries)?;
    let mut values = exec.new_view::<T, 1>("values", entries)?;
    let mut column_indices = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut row_starts = exec.new_view::<u32, 1>("row starts", rows + 1)?;

    let start = kernel!(|i| row_starts[i] = (entries_before(first + i, side) - skipped) as u32);
    exec.parallel_for("Poisson row starts", 0..rows + 1, start)?;

    let columns = column_indices.shared();
    let weights = values.shared();
    let fill_row = kernel!(|i| {
        let row = first + i;
        let mut entry = row_starts[i];
        let mut stride = side * side;
        for _ in 0..3 {
            if row / stride % side > 0 {
                columns[entry] = (row - stride) as u32;
                weights[entry] = -T::one();
                entry += 1;
            }
            stride /= side;
        }
        columns[entry] = row as u32;
        weights[entry] = T::from_real(6u32.cast());
        stride = 1;
        for _ in 0..3 {
            if row / stride % side < side - 1 {
                entry += 1;
                columns[entry] = (row + stride) as u32;
                weights[entry] = -T::one();
            }
            stride *= side;
        }
    });
    exec.parallel_for("Poisson entries", 0..rows, fill_row)?;
    Ok(CsrMatrix::from_valid_views(exec, points, row_starts, column_indices, values)?)
}

/// Returns the number of entries in the rows before `row`. Each row has seven entries, minus one
/// for each face of the cube that its point lies on.
#[device]
fn entries_before(row: usize, side: usize) -> usize {
    let mut entries = 7 * row;
    let mut stride = 1usize;
    for _ in 0..3 {
        // In each period, the first `stride` rows lie on one face, and the last `stride` rows lie
        // on the opposite face.
        let period = stride * side;
        let rest = row % period;
        let on_first_face = rest.min(stride);
        let on_last_face = (rest + stride).max(period) - period;
        entries -= 2 * stride * (row / period) + on_first_face + on_last_face;
        stride = period;
    }
    entries
}
