//! Creates a pattern from CSR arrays that are already in Views, and validates them on the device.

use granum::prelude::*;

use crate::csr::validate;
use crate::{Error, SparsityPattern};

impl<M: MemorySpace> SparsityPattern<M> {
    /// Copies and checks CSR index arrays. The Views have the same meaning as the fields of a
    /// [`HostCsr`](crate::HostCsr).
    ///
    /// # Errors
    ///
    /// - [`Error::MatrixTooLarge`] if `rows` or `columns` exceeds [`u32::MAX`].
    /// - [`Error::InvalidCsr`] unless `row_starts` has `rows + 1` elements that rise from 0 to the
    ///   number of entries, and the column indices of each row strictly increase.
    /// - [`Error::EntryOutOfRange`] if a column index is not less than `columns`.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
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
            // Repeat the check on the host, which finds the first problem and builds its error
            // message.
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
