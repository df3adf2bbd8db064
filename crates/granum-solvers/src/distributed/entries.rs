//! Gives preconditioners access to the entries of a distributed matrix.

use granum::algorithms::lower_bound;
use granum::prelude::*;

use super::DistributedMatrix;
use crate::assembled::Version;
use crate::share::{Columns, Share};
use crate::sparse::sealed::{Entries, Internal, Stored};
use crate::{CsrMatrix, Error, Field, SparseOperator};

impl<T: Field, E: ExecutionSpace> SparseOperator<T, E> for DistributedMatrix<T, E> {}

impl<T: Field, E: ExecutionSpace> Stored<T, E> for DistributedMatrix<T, E> {
    fn diagonal_block(&self, _: &E, _: Internal) -> Result<&CsrMatrix<T, E::Memory>, Error> {
        Ok(&self.local)
    }

    fn entries(&self, exec: &E, _: Internal) -> Result<Entries<T, E::Memory>, Error> {
        let columns = Columns::new(self.partition(), self.remote.columns.clone());
        let has_ghosts = !self.remote.columns.is_empty();
        let matrix = if has_ghosts { merge(exec, self, &columns)? } else { self.local.clone() };
        Ok(Entries { share: Share { matrix, columns }, version: Version::default() })
    }
}

/// Merges the diagonal and off-diagonal blocks into one matrix, whose columns are numbered by
/// `numbering`.
fn merge<E: ExecutionSpace, T: Field>(
    exec: &E,
    DistributedMatrix { local, remote, .. }: &DistributedMatrix<T, E>,
    numbering: &Columns,
) -> Result<CsrMatrix<T, E::Memory>> {
    let near = local.pattern().indices();
    let near_values = local.values();
    let far = remote.matrix.pattern().indices();
    let far_values = remote.matrix.values();
    let rows = local.rows();
    let far_rows = &remote.rows;
    let below = numbering.own().start;
    let entries = near_values.len() + far_values.len();
    let mut starts = exec.new_view::<u32, 1>("row starts", rows + 1)?;
    let mut columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut values = exec.new_view::<T, 1>("values", entries)?;
    let to_columns = columns.shared();
    let to_values = values.shared();
    let join = kernel!(|row: usize| {
        let far_row = lower_bound(far_rows, row as u32);
        let mut place = near.starts[row] + far.starts[far_row];
        starts[row] = place;
        if row == rows {
            return;
        }
        let has_far = far_row < far_rows.len() && far_rows[far_row] as usize == row;
        let first = far.starts[far_row] as usize;
        let middle = if has_far { far.lower_bound(far_row, below) } else { first };
        let end = if has_far { far.starts[far_row + 1] as usize } else { first };
        let mut put = |column: usize, value: T| {
            to_columns[place] = column as u32;
            to_values[place] = value;
            place += 1;
        };
        for entry in first..middle {
            put(far.column(entry), far_values[entry]);
        }
        for entry in near.row(row) {
            put(below + near.column(entry), near_values[entry]);
        }
        for entry in middle..end {
            put(rows + far.column(entry), far_values[entry]);
        }
    });
    exec.parallel_for("merge rows", 0..rows + 1, join)?;
    CsrMatrix::from_valid_views(exec, numbering.len(), starts, columns, values)
}
