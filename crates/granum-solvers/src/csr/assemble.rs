//! Builds a CSR matrix from triplets (coordinate format) on the device.

use granum::algorithms::sort_by_key;
use granum::prelude::*;

use crate::field::non_finite_part;
use crate::vector::check_length;
use crate::{CsrMatrix, Error, Field};

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Assembles a matrix from triplets: for each `k`, `values[k]` is added to the entry in row
    /// `rows[k]` and column `columns[k]`. `shape` is the number of rows and the number of columns.
    ///
    /// The triplets may be in any order. Duplicates are summed in the order in which they are
    /// listed, so on every backend the result is bitwise identical to that of
    /// [`Triplets::to_csr`](crate::Triplets::to_csr).
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if the three Views differ in length.
    /// - [`Error::MatrixTooLarge`] if the number of rows or columns exceeds [`u32::MAX`].
    /// - [`Error::TooManyEntries`] if the number of distinct entries exceeds [`u32::MAX`].
    /// - [`Error::EntryOutOfRange`] if a triplet is outside `shape`.
    /// - [`Error::NonFiniteEntry`] if a value or a sum of duplicates is infinite or NaN.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn from_triplets(
        exec: &impl ExecutionSpace<Memory = M>,
        shape: [usize; 2],
        rows: &ConstView<u32, 1, M>,
        columns: &ConstView<u32, 1, M>,
        values: &ConstView<T, 1, M>,
    ) -> Result<Self, Error> {
        check_length("assembly", rows, values.len())?;
        check_length("assembly", columns, values.len())?;
        super::validate::shape(shape[0], shape[1])?;
        compress(exec, shape, positions(exec, shape, rows, columns)?, values)
    }
}

/// Returns the row-major linear index of each entry, after checking that the entry is inside the
/// matrix.
fn positions<E: ExecutionSpace>(
    exec: &E,
    [height, width]: [usize; 2],
    rows: &ConstView<u32, 1, E::Memory>,
    columns: &ConstView<u32, 1, E::Memory>,
) -> Result<View<u64, 1, E::Memory>, Error> {
    let count = rows.len();
    let mut positions = exec.new_view("positions", count)?;
    let place = kernel!(|k| {
        let row = rows[k] as usize;
        let column = columns[k] as usize;
        positions[k] = row as u64 * width as u64 + column as u64;
        if row < height && column < width { count } else { k }
    });
    let outside = exec.parallel_reduce("assembly, positions", 0..count, Min, place)?;
    if outside < count {
        let row = rows.subview(outside)?.value()? as usize;
        let column = columns.subview(outside)?.value()? as usize;
        return Err(Error::EntryOutOfRange { row, column, rows: height, columns: width });
    }
    Ok(positions)
}

/// Sorts the entries, and sums each run of equal positions.
fn compress<E: ExecutionSpace, T: Field>(
    exec: &E,
    [height, width]: [usize; 2],
    mut positions: View<u64, 1, E::Memory>,
    unsorted: &ConstView<T, 1, E::Memory>,
) -> Result<CsrMatrix<T, E::Memory>, Error> {
    let mut sorted = exec.new_view("values", unsorted.len())?;
    exec.deep_copy(&mut sorted, unsorted)?;
    sort_by_key(exec, &mut positions, &mut sorted)?;

    let count = positions.len();
    let stride = width as u64;
    // For each `k` up to `count`, the number of runs that start before it.
    let mut runs = exec.new_view::<usize, 1>("runs", count + 1)?;
    let starts = kernel!(|k| (k < count && (k == 0 || positions[k - 1] != positions[k])) as usize);
    let number = kernel!(|k, before, _starts| runs[k] = before);
    let entries = exec.parallel_scan("assembly, runs", 0..count + 1, Sum, starts, number)?;
    super::validate::entry_count(entries)?;

    let mut column_indices = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut values = exec.new_view::<T, 1>("values", entries)?;
    let columns = column_indices.shared();
    let sums = values.shared();
    let add_up = kernel!(|k| {
        if runs[k] == runs[k + 1] {
            return count;
        }
        let mut sum = sorted[k];
        let mut next = k + 1;
        while next < count && positions[next] == positions[k] {
            sum += sorted[next];
            next += 1;
        }
        columns[runs[k]] = (positions[k] % stride) as u32;
        sums[runs[k]] = sum;
        if sum.has_finite_parts() { count } else { k }
    });
    let bad = exec.parallel_reduce("assembly, sums", 0..count, Min, add_up)?;
    if bad < count {
        let position = positions.subview(bad)?.value()?;
        let value = non_finite_part(values.subview(runs.subview(bad)?.value()?)?.value()?);
        let row = (position / stride) as usize;
        let column = (position % stride) as usize;
        return Err(Error::NonFiniteEntry { row, column, value: value.unwrap_or(f64::NAN) });
    }

    let mut row_starts = exec.new_view::<u32, 1>("row starts", height + 1)?;
    let bisect = kernel!(|row| {
        let mut low = 0;
        let mut high = count;
        while low < high {
            let middle = low + (high - low) / 2;
            if positions[middle] < row as u64 * stride {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        row_starts[row] = runs[low] as u32;
    });
    exec.parallel_for("assembly, row starts", 0..height + 1, bisect)?;
    Ok(CsrMatrix::from_valid_views(exec, width, row_starts, column_indices, values)?)
}
