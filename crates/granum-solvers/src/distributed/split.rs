//! Splits a rank's owned rows into the diagonal block and the off-diagonal block.
//!
//! In the kernels, `near` refers to the diagonal block, whose columns this rank owns, and `far` to
//! the off-diagonal block.

use std::ops::Range;

use granum::prelude::*;

use crate::{CsrMatrix, Error, Field};

/// The off-diagonal block: the entries in columns that other ranks own. Empty rows and columns are
/// removed.
pub(super) struct Remote<T, M> {
    pub(super) matrix: CsrMatrix<T, M>,
    /// The index among this rank's owned rows of each row of `matrix`.
    pub(super) rows: ConstView<u32, 1, M>,
    /// The global index of each column of `matrix`, in increasing order.
    pub(super) columns: Vec<u32>,
}

type Parts<T, M> = (CsrMatrix<T, M>, Remote<T, M>);

pub(super) fn split<E: ExecutionSpace, T: Field>(
    exec: &E,
    whole: CsrMatrix<T, E::Memory>,
    own: Range<usize>,
) -> Result<Parts<T, E::Memory>, Error> {
    let rows = whole.rows();
    if rows == whole.columns() {
        let matrix = CsrMatrix::new(exec, [0, 0], &[0], &[], &[])?;
        let rows = exec.new_view("remote rows", 0)?.into();
        return Ok((whole, Remote { matrix, rows, columns: Vec::new() }));
    }
    let starts = whole.row_starts();
    let indices = whole.column_indices();
    let values = whole.values();
    let first = own.start as u32;
    let end = own.end as u32;
    let count = kernel!(|row| counts(starts, indices, row, first, end));
    let totals = exec.parallel_reduce("count remote entries", 0..rows, Sum, count)?;
    let [near, far, far_rows] = totals.map(|total| total as usize);

    let numbers = |label, length: usize| exec.new_view::<u32, 1>(label, length);
    let mut near_starts = numbers("row starts", rows + 1)?;
    let mut far_starts = numbers("row starts", far_rows + 1)?;
    let mut near_indices = numbers("column indices", near)?;
    let mut far_indices = numbers("column indices", far)?;
    let mut near_values = exec.new_view("values", near)?;
    let mut far_values = exec.new_view("values", far)?;
    let mut remote_rows = numbers("remote rows", far_rows)?;
    {
        let near_starts = near_starts.shared();
        let far_starts = far_starts.shared();
        let near_indices = near_indices.shared();
        let far_indices = far_indices.shared();
        let near_values = near_values.shared();
        let far_values = far_values.shared();
        let remote_rows = remote_rows.shared();
        let count = kernel!(|row| counts(starts, indices, row, first, end));
        let deal = kernel!(|row, before, _counts| {
            let [mut near, mut far, far_row]: [u32; 3] = before;
            let far_start = far;
            for entry in starts[row]..starts[row + 1] {
                let column = indices[entry];
                if first <= column && column < end {
                    near_indices[near] = column - first;
                    near_values[near] = values[entry];
                    near += 1;
                } else {
                    far_indices[far] = column;
                    far_values[far] = values[entry];
                    far += 1;
                }
            }
            near_starts[row + 1] = near;
            if far > far_start {
                remote_rows[far_row] = row as u32;
                far_starts[far_row + 1] = far;
            }
        });
        exec.parallel_scan("part the entries", 0..rows, Sum, count, deal)?;
    }

    let mut renumbered = far_indices.to_vec()?;
    let mut columns = renumbered.clone();
    columns.sort_unstable();
    columns.dedup();
    for column in &mut renumbered {
        *column = columns.partition_point(|other| other < column) as u32;
    }
    let far_indices = exec.view_from_slice("column indices", &renumbered)?;
    let local = CsrMatrix::from_valid_views(exec, rows, near_starts, near_indices, near_values)?;
    let matrix =
        CsrMatrix::from_valid_views(exec, columns.len(), far_starts, far_indices, far_values)?;
    Ok((local, Remote { matrix, rows: remote_rows.into(), columns }))
}

/// Returns the number of a row's entries in the columns `first..end`, the number of its other
/// entries, and 1 if it has any other entries or else 0.
#[device]
fn counts(
    starts: Read<'_, u32, 1>,
    indices: Read<'_, u32, 1>,
    row: usize,
    first: u32,
    end: u32,
) -> [u32; 3] {
    let mut near = 0u32;
    for entry in starts[row]..starts[row + 1] {
        near += (first <= indices[entry] && indices[entry] < end) as u32;
    }
    let far = starts[row + 1] - starts[row] - near;
    [near, far, far.min(1)]
}
