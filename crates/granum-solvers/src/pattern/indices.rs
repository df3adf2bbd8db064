//! The two index arrays of the CSR format, in the form in which this crate's kernels capture them.

use std::ops::Range;

use granum::prelude::*;

use crate::Error;
use crate::csr::validate;

/// The index arrays of a CSR matrix. Row `i` has the columns `columns[starts[i]..starts[i + 1]]`.
#[derive(Capture)]
pub(crate) struct Indices<M: MemorySpace> {
    #[view]
    pub(crate) starts: ConstView<u32, 1, M>,
    #[view]
    pub(crate) columns: ConstView<u32, 1, M>,
}

impl<M: MemorySpace> Indices<M> {
    pub(crate) fn new(starts: View<u32, 1, M>, columns: View<u32, 1, M>) -> Self {
        Self { starts: starts.into(), columns: columns.into() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The mean number of entries in a row, rounded up.
    pub(crate) fn mean_length(&self) -> usize {
        self.columns.len().div_ceil(self.rows().max(1))
    }
}

impl<M: MemorySpace> Clone for Indices<M> {
    fn clone(&self) -> Self {
        Self { starts: self.starts.clone(), columns: self.columns.clone() }
    }
}

#[device]
impl<M: MemorySpace> IndicesInKernel<'_, M> {
    /// Returns the range of entries that belong to a row.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> Range<usize> {
        // The minimum never changes the end, but it lets the compiler remove a bounds check for
        // each entry.
        self.starts[row] as usize..(self.starts[row + 1] as usize).min(self.columns.len())
    }

    pub(crate) fn length(&self, row: usize) -> u32 {
        self.starts[row + 1] - self.starts[row]
    }

    pub(crate) fn column(&self, entry: usize) -> usize {
        self.columns[entry] as usize
    }

    /// Returns the first entry of a sorted row whose column is at least `column`, or the end of the
    /// row if there is none.
    #[inline(always)]
    pub(crate) fn lower_bound(&self, row: usize, column: usize) -> usize {
        let mut low = self.starts[row] as usize;
        let mut high = self.starts[row + 1] as usize;
        while low < high {
            let middle = low + (high - low) / 2;
            if self.column(middle) < column { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Returns the entry in `column` of a sorted row, if that entry is stored.
    #[inline(always)]
    pub(crate) fn find(&self, row: usize, column: usize) -> Option<usize> {
        let entry = self.lower_bound(row, column);
        (entry < self.starts[row + 1] as usize && self.column(entry) == column).then_some(entry)
    }
}

/// Computes the row starts from the row lengths by a prefix sum. Also returns the total number of
/// entries.
pub(crate) fn starts_of_rows<E: ExecutionSpace>(
    exec: &E,
    lengths: &ConstView<u32, 1, E::Memory>,
) -> Result<(View<u32, 1, E::Memory>, usize), Error> {
    let rows = lengths.len();
    let mut starts = exec.new_view::<u32, 1>("row starts", rows + 1)?;
    let length = kernel!(|i| if i < rows { lengths[i] as usize } else { 0 });
    let start = kernel!(|i, before, _length| starts[i] = before as u32);
    let entries = exec.parallel_scan("row starts", 0..rows + 1, Sum, length, start)?;
    validate::entry_count(entries)?;
    Ok((starts, entries))
}
