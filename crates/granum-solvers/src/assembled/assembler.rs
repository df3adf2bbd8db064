//! The assembler, through which a user's kernel adds values to a matrix.

use std::array;

use granum::prelude::*;
use granum::{Any, AtomicView, SharedView};

use crate::{Field, SparsityPattern};

/// The handle that a kernel captures to add values to an
/// [`AssembledMatrix`](crate::AssembledMatrix). Inside the kernel it has the methods of
/// [`AssemblerInKernel`].
///
/// Adding to a position that is not in the sparsity pattern is a kernel fault, whose message names
/// the position.
#[derive(Capture, Debug)]
pub struct Assembler<'a, T: Field, M: MemorySpace> {
    #[view]
    row_starts: ConstView<u32, 1, M>,
    #[view]
    column_indices: ConstView<u32, 1, M>,
    #[view]
    element_entries: ConstView<u32, 3, M>,
    /// Either `atomic` or `exclusive` holds the matrix's values, and the other View is empty.
    #[view]
    atomic: AtomicView<'a, T, 1, M>,
    #[view]
    exclusive: SharedView<'a, T, 1, M>,
    block_size: usize,
}

impl<'a, T: Field, M: MemorySpace> Assembler<'a, T, M> {
    pub(super) fn new(
        pattern: &SparsityPattern<M>,
        element_entries: &ConstView<u32, 3, M>,
        atomic: AtomicView<'a, T, 1, M>,
        exclusive: SharedView<'a, T, 1, M>,
    ) -> Self {
        Self {
            row_starts: pattern.row_starts().clone(),
            column_indices: pattern.column_indices().clone(),
            element_entries: element_entries.clone(),
            atomic,
            exclusive,
            block_size: pattern.block_size(),
        }
    }
}

#[device]
impl<'k, T: Field, M: MemorySpace> AssemblerInKernel<'k, '_, T, M> {
    /// Adds `value` to one entry, which it finds by a binary search of the row.
    pub fn sum_into(&self, row: impl Integer, column: impl Integer, value: T) {
        self.add_block(self.locate(row.cast(), column.cast()), 0, [[value]]);
    }

    /// Adds an element matrix: `values[a][b]` is added to the entry in row `rows[a]` and column
    /// `rows[b]`.
    pub fn sum_element_into<I: Integer, const N: usize>(&self, rows: [I; N], values: [[T; N]; N]) {
        for a in 0..N {
            for b in 0..N {
                self.sum_into(rows[a], rows[b], values[a][b]);
            }
        }
    }

    /// Adds the block that couples the local nodes `a` and `b` of an element, without searching for
    /// its entries.
    ///
    /// The pattern must have been built [from elements](SparsityPattern::from_elements) with the
    /// block size `B`. `block[r][c]` is added to the entry that couples unknown `r` of node `a`
    /// with unknown `c` of node `b`.
    #[inline(always)]
    pub fn sum_block_into<const B: usize>(
        &self,
        element: usize,
        a: usize,
        b: usize,
        block: [[T; B]; B],
    ) {
        let entries = self.entries_of::<B>(element);
        let nodes = entries.extent(0);
        assert!(a < nodes && b < nodes, "an element of {nodes} nodes has no block ({a}, {b})");
        self.add_block(entries[[a, b]] as usize, entries[[a, nodes]] as usize, block);
    }

    /// Adds the whole matrix of an element that has `N` nodes with `B` unknowns each. `matrix` is
    /// scratch memory with `N * B` rows and columns.
    ///
    /// The pattern must have been built from elements with the same `N` and `B`. The lanes of the
    /// calling thread take adjacent entries, so that a GPU can coalesce their additions.
    #[inline(always)]
    pub fn sum_in_lanes<const N: usize, const B: usize>(
        &self,
        team: Team,
        element: usize,
        matrix: Shared<'_, T, 2>,
    ) {
        let entries = self.entries_of::<B>(element);
        let nodes = entries.extent(0);
        let rows = matrix.extent(0);
        let columns = matrix.extent(1);
        assert!(nodes == N, "the pattern's elements have {nodes} nodes, not {}", N);
        assert!(
            rows == N * B && columns == N * B,
            "the matrix of an element is {rows} x {columns}, but it has {} unknowns",
            N * B
        );
        // If an element repeats a node, several lanes would add to the same entry, which is a race
        // without atomics.
        let repeats = |k: usize| k / N < k % N && entries[[0, k / N]] == entries[[0, k % N]];
        if !self.exclusive.is_empty()
            && (team.vector_length() == 1 || team.vector_reduce(0..N * N, Any, repeats))
        {
            // Add row by row without splitting the work among lanes. This needs no division, and
            // only one bounds check for each run of `B` entries.
            let values = self.exclusive;
            for a in 0..N {
                let firsts: [usize; N] = array::from_fn(|b| entries[[a, b]] as usize);
                let row_length = entries[[a, N]] as usize;
                for r in 0..B {
                    let from = matrix.row(a * B + r);
                    for b in 0..N {
                        let start = firsts[b] + r * row_length;
                        let to = values.subview(start..start + B);
                        for c in 0..B {
                            to[c] += from[b * B + c];
                        }
                    }
                }
            }
            return;
        }
        team.vector_for(0..N * N * B, |place| {
            let a = place / (N * B);
            let j = place % (N * B);
            let first = entries[[a, j / B]] as usize + j % B;
            let row_length = entries[[a, N]] as usize;
            for r in 0..B {
                self.add_block(first + r * row_length, 0, [[matrix[[a * B + r, j]]]]);
            }
        });
    }

    /// Returns the positions of an element's blocks among the matrix's values.
    #[inline(always)]
    fn entries_of<const B: usize>(&self, element: usize) -> Read<'k, u32, 2> {
        let elements = self.element_entries.extent(0);
        assert!(
            element < elements,
            "the pattern was made from {elements} elements, so it has no element {element}"
        );
        assert!(B == self.block_size, "the pattern's block size is {}, not {}", self.block_size, B);
        self.element_entries.subview((element, .., ..))
    }

    /// Adds a block whose first value is entry `first`, and whose rows are `row_length` entries
    /// apart.
    #[inline(always)]
    fn add_block<const B: usize>(&self, first: usize, row_length: usize, block: [[T; B]; B]) {
        for r in 0..B {
            let start = first + r * row_length;
            if self.exclusive.is_empty() {
                let row = self.atomic.subview(start..start + B);
                for c in 0..B {
                    row.add(c, block[r][c]);
                }
            } else {
                let row = self.exclusive.subview(start..start + B);
                for c in 0..B {
                    row[c] += block[r][c];
                }
            }
        }
    }

    /// Returns the position of an entry among the matrix's values, by binary search.
    #[inline(always)]
    fn locate(&self, row: usize, column: usize) -> usize {
        let rows = self.row_starts.len() - 1;
        assert!(row < rows, "row {row} is outside a matrix of {rows} rows");
        let mut entry = self.row_starts[row] as usize;
        let mut left = self.row_starts[row + 1] as usize - entry;
        while left > 1 {
            let middle = entry + left / 2;
            entry = if self.column_indices[middle] as usize <= column { middle } else { entry };
            left -= left / 2;
        }
        assert!(
            left == 1 && self.column_indices[entry] as usize == column,
            "entry ({row}, {column}) is not in the matrix's pattern"
        );
        entry
    }
}
