//! Transposes a CSR pattern by a stable sort of the entries by column.

use std::ops::Range;

use granum::algorithms::{lower_bound, sort_by_key};
use granum::prelude::*;

use super::Indices;
use crate::{Error, SparsityPattern};

impl<M: MemorySpace> SparsityPattern<M> {
    /// Returns the transposed pattern.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if memory runs out or a kernel fails.
    pub fn transpose(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<Self, Error> {
        let indices = self.indices().transpose(exec, 0..self.columns)?;
        let pattern = Self::from_valid_views(exec, self.rows(), indices.starts, indices.columns)?;
        Ok(Self { block_size: self.block_size, ..pattern })
    }
}

impl<M: MemorySpace> Indices<M> {
    /// Returns the transpose of the columns in `wanted`, with one sorted row for each of those
    /// columns. The rows of `self` need not be sorted.
    pub(crate) fn transpose(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        wanted: Range<usize>,
    ) -> Result<Self> {
        transpose(exec, self, wanted)
    }
}

fn transpose<E: ExecutionSpace>(
    exec: &E,
    indices: &Indices<E::Memory>,
    wanted: Range<usize>,
) -> Result<Indices<E::Memory>> {
    let mut keys = exec.new_view::<u32, 1>("columns", indices.columns.len())?;
    let mut rows = exec.new_view::<u32, 1>("column indices", keys.len())?;
    exec.deep_copy(&mut keys, &indices.columns)?;
    let owners = rows.shared();
    let label = kernel!(|row| {
        for entry in indices.row(row) {
            owners[entry] = row as u32;
        }
    });
    exec.parallel_for("transpose, rows", 0..indices.rows(), label)?;
    sort_by_key(exec, &mut keys, &mut rows)?;

    let mut starts = exec.new_view::<u32, 1>("row starts", wanted.len() + 1)?;
    let first = wanted.start;
    let find = kernel!(|i| starts[i] = lower_bound(keys, (first + i) as u32) as u32);
    exec.parallel_for("transpose, row starts", 0..wanted.len() + 1, find)?;
    let skipped = starts.subview(0)?.value()?;
    let end = starts.subview(wanted.len())?.value()?;
    if skipped > 0 {
        let shift = kernel!(|i| starts[i] -= skipped);
        exec.parallel_for("transpose, shift", 0..wanted.len() + 1, shift)?;
    }
    Ok(Indices::new(starts, rows.subview(skipped as usize..end as usize)?))
}
