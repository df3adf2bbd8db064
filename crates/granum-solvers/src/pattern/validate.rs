//! Makes a pattern of compressed sparse rows that are already in a memory space.

use granum::prelude::*;

use crate::csr::validate;
use crate::{Error, SparsityPattern};

impl<M: MemorySpace> SparsityPattern<M> {
    /// Copies and checks Views that are laid out as the arrays of a [`HostCsr`](crate::HostCsr).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidCsr`], [`Error::EntryOutOfRange`] or [`Error::MatrixTooLarge`].
    pub fn from_csr(
        exec: &impl ExecutionSpace<Memory = M>,
        [rows, columns]: [usize; 2],
        row_starts: &ConstView<u32, 1, M>,
        column_indices: &ConstView<u32, 1, M>,
    ) -> Result<Self, Error> {
        validate::shape(rows, columns)?;
        let mut starts = exec.new_view("row starts", row_starts.len())?;
        let mut indices = exec.new_view("column indices", column_indices.len())?;
        exec.deep_copy(&mut starts, row_starts)?;
        exec.deep_copy(&mut indices, column_indices)?;
        if starts.len() != rows + 1 || !is_valid(exec, columns, &starts, &indices)? {
            // The host's check finds the first fault again, and words it.
            let zeros = vec![0f32; indices.len()];
            validate::arrays(rows, columns, &starts.to_vec()?, &indices.to_vec()?, &zeros)?;
        }
        Ok(Self::from_valid_views(exec, columns, starts, indices)?)
    }
}

fn is_valid<E: ExecutionSpace>(
    exec: &E,
    columns: usize,
    starts: &ConstView<u32, 1, E::Memory>,
    indices: &ConstView<u32, 1, E::Memory>,
) -> Result<bool> {
    let rows = starts.len() - 1;
    let check_row = kernel!(|i| {
        let start = starts[i] as usize;
        if i == rows {
            return start == indices.len() && starts[0] == 0;
        }
        let end = starts[i + 1] as usize;
        start <= end
            && end <= indices.len()
            && (start..end).all(|k| {
                (indices[k] as usize) < columns && (k == start || indices[k - 1] < indices[k])
            })
    });
    exec.parallel_reduce("check rows", 0..rows + 1, granum::All, check_row)
}
