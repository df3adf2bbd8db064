//! What a user's kernel adds to a matrix with.

use granum::prelude::*;
use granum::{AtomicView, SharedView};

use crate::{Field, SparsityPattern};

/// What a kernel captures to add to an [`AssembledMatrix`](crate::AssembledMatrix). Its methods are
/// those of [`AssemblerInKernel`].
///
/// Adding to a position that is not in the pattern is a fault that names the position.
#[derive(Capture, Debug)]
pub struct Assembler<'a, T: Field, M: MemorySpace> {
    #[view]
    row_starts: ConstView<u32, 1, M>,
    #[view]
    column_indices: ConstView<u32, 1, M>,
    /// One of these two is the values, and the other is empty.
    #[view]
    atomic: AtomicView<'a, T, 1, M>,
    #[view]
    exclusive: SharedView<'a, T, 1, M>,
    block_size: usize,
}

impl<'a, T: Field, M: MemorySpace> Assembler<'a, T, M> {
    pub(super) fn new(
        pattern: &SparsityPattern<M>,
        atomic: AtomicView<'a, T, 1, M>,
        exclusive: SharedView<'a, T, 1, M>,
    ) -> Self {
        Self {
            row_starts: pattern.row_starts().clone(),
            column_indices: pattern.column_indices().clone(),
            atomic,
            exclusive,
            block_size: pattern.block_size(),
        }
    }
}

#[device]
impl<T: Field, M: MemorySpace> AssemblerInKernel<'_, '_, T, M> {
    /// Adds `value` to one entry.
    pub fn sum_into(&self, row: impl Integer, column: impl Integer, value: T) {
        let (entry, _) = self.locate::<1>(row.cast(), column.cast());
        self.add(entry, value);
    }

    /// Adds the matrix of an element: `values[a][b]` to row `rows[a]` and column `rows[b]`.
    pub fn sum_element_into<I: Integer, const N: usize>(&self, rows: [I; N], values: [[T; N]; N]) {
        for a in 0..N {
            for b in 0..N {
                self.sum_into(rows[a], rows[b], values[a][b]);
            }
        }
    }

    /// Adds the block that couples two nodes of `B` unknowns each: `block[r][c]` to row
    /// `B * row_node + r` and column `B * column_node + c`. If `B` is the pattern's block size, one
    /// search finds all its entries.
    #[inline(always)]
    pub fn sum_block_into<const B: usize>(
        &self,
        row_node: impl Integer,
        column_node: impl Integer,
        block: [[T; B]; B],
    ) {
        let row = row_node.cast::<usize>().saturating_mul(B);
        let column = column_node.cast::<usize>().saturating_mul(B);
        if self.block_size == B {
            let (first, row_length) = self.locate::<B>(row, column);
            for r in 0..B {
                for c in 0..B {
                    self.add(first + r * row_length + c, block[r][c]);
                }
            }
        } else {
            for r in 0..B {
                for c in 0..B {
                    self.sum_into(row + r, column + c, block[r][c]);
                }
            }
        }
    }

    #[inline(always)]
    fn add(&self, entry: usize, value: T) {
        if self.exclusive.is_empty() {
            self.atomic.add(entry, value);
        } else {
            self.exclusive[entry] += value;
        }
    }

    /// Bisects every `STRIDE`th entry of a row for a column. Gives the entry and the row's length.
    #[inline(always)]
    fn locate<const STRIDE: usize>(&self, row: usize, column: usize) -> (usize, usize) {
        let rows = self.row_starts.len() - 1;
        assert!(row < rows, "row {row} is outside a matrix of {rows} rows");
        let start = self.row_starts[row] as usize;
        let length = self.row_starts[row + 1] as usize - start;
        let mut entry = start;
        let mut left = length / STRIDE;
        while left > 1 {
            let middle = entry + left / 2 * STRIDE;
            entry = if self.column_indices[middle] as usize <= column { middle } else { entry };
            left -= left / 2;
        }
        assert!(
            length > 0 && self.column_indices[entry] as usize == column,
            "entry ({row}, {column}) is not in the matrix's pattern"
        );
        (entry, length)
    }
}
