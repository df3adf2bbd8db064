//! Sparsity patterns: the positions of a sparse matrix's entries, without their values.

mod elements;
mod indices;
mod schedule;
mod transpose;
mod validate;

use std::fmt;
use std::sync::Arc;

use granum::prelude::*;

pub(crate) use self::indices::{Indices, IndicesInKernel, starts_of_rows};
use self::schedule::{Schedule, schedule};
use crate::vector::check_length;
use crate::{CsrMatrix, Error};

/// The positions of a sparse matrix's entries, stored in memory space `M` in compressed sparse row
/// (CSR) format.
///
/// The column indices of each row strictly increase. A pattern is immutable, and clones share its
/// memory.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::SparsityPattern;
///
/// // Two line elements that share node 1.
/// let exec = Threads::new()?;
/// let elements = exec.view_from_slice("elements", &[0, 1, 1, 2])?.reshape([2, 2])?;
/// let pattern = SparsityPattern::from_elements(&exec, 3, &elements, 1)?;
/// assert_eq!(pattern.row_starts().to_vec()?, [0, 2, 5, 7]);
/// assert_eq!(pattern.column_indices().to_vec()?, [0, 1, 0, 1, 2, 1, 2]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct SparsityPattern<M> {
    columns: usize,
    block_size: usize,
    pub(crate) row_starts: ConstView<u32, 1, M>,
    pub(crate) column_indices: ConstView<u32, 1, M>,
    /// Only a pattern that was built from elements has this table. `[e, a, b]` is the first entry
    /// of the block that couples the local nodes `a` and `b` of element `e`. One extra value at the
    /// end of the last dimension is the length of the rows of node `a`.
    pub(crate) element_entries: Option<ConstView<u32, 3, M>>,
    pub(crate) schedule: Arc<Schedule<M>>,
}

impl<M: MemorySpace> SparsityPattern<M> {
    /// Creates the pattern that has an entry in row `rows[k]` and column `columns[k]` for each `k`.
    /// `shape` is the number of rows and the number of columns.
    ///
    /// The positions may be in any order, and may contain duplicates.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if `rows` and `columns` differ in length.
    /// - [`Error::MatrixTooLarge`] if the number of rows or columns exceeds [`u32::MAX`].
    /// - [`Error::TooManyEntries`] if the number of distinct positions exceeds [`u32::MAX`].
    /// - [`Error::EntryOutOfRange`] if a position is outside `shape`.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn from_positions(
        exec: &impl ExecutionSpace<Memory = M>,
        shape: [usize; 2],
        rows: &ConstView<u32, 1, M>,
        columns: &ConstView<u32, 1, M>,
    ) -> Result<Self, Error> {
        check_length("a pattern", columns, rows.len())?;
        let zeros = exec.new_view::<f32, 1>("zeros", rows.len())?;
        Ok(CsrMatrix::from_triplets(exec, shape, rows, columns, &zeros)?.pattern().clone())
    }

    pub(crate) fn from_valid_views(
        exec: &impl ExecutionSpace<Memory = M>,
        columns: usize,
        row_starts: impl Into<ConstView<u32, 1, M>>,
        column_indices: impl Into<ConstView<u32, 1, M>>,
    ) -> Result<Self> {
        let row_starts = row_starts.into();
        let column_indices = column_indices.into();
        let schedule = Arc::new(schedule(exec, &row_starts, column_indices.len())?);
        Ok(Self {
            columns,
            block_size: 1,
            row_starts,
            column_indices,
            element_entries: None,
            schedule,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of entries.
    pub fn entry_count(&self) -> usize {
        self.column_indices.len()
    }

    /// The number of unknowns of each node, as passed to [`from_elements`](Self::from_elements). It
    /// is 1 for a pattern that was not built from elements.
    pub fn block_size(&self) -> usize {
        self.block_size
    }

    /// `rows + 1` offsets: row `i` holds the entries `row_starts[i]..row_starts[i + 1]`.
    pub fn row_starts(&self) -> &ConstView<u32, 1, M> {
        &self.row_starts
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> &ConstView<u32, 1, M> {
        &self.column_indices
    }

    pub(crate) fn indices(&self) -> Indices<M> {
        Indices { starts: self.row_starts.clone(), columns: self.column_indices.clone() }
    }

    pub(crate) fn check_square(&self) -> Result<(), Error> {
        let rows = self.rows();
        let columns = self.columns;
        if rows == columns { Ok(()) } else { Err(Error::NotSquare { rows, columns }) }
    }

    /// Returns an error if `other` differs from this pattern. The comparison waits for the device,
    /// unless one pattern is a clone of the other.
    pub(crate) fn check_same<E: ExecutionSpace<Memory = M>>(
        &self,
        exec: &E,
        operand: &'static str,
        other: &Self,
    ) -> Result<(), Error> {
        let sizes = |pattern: &Self| [pattern.rows(), pattern.columns, pattern.entry_count()];
        let is_same = Arc::ptr_eq(&self.schedule, &other.schedule)
            || sizes(self) == sizes(other)
                && are_equal(exec, &self.row_starts, &other.row_starts)?
                && are_equal(exec, &self.column_indices, &other.column_indices)?;
        if is_same { Ok(()) } else { Err(Error::PatternMismatch { operand }) }
    }
}

fn are_equal<E: ExecutionSpace>(
    exec: &E,
    left: &ConstView<u32, 1, E::Memory>,
    right: &ConstView<u32, 1, E::Memory>,
) -> Result<bool> {
    let same = kernel!(|k| left[k] == right[k]);
    exec.parallel_reduce("compare patterns", 0..left.len(), granum::All, same)
}

impl<M> Clone for SparsityPattern<M> {
    fn clone(&self) -> Self {
        Self {
            row_starts: self.row_starts.clone(),
            column_indices: self.column_indices.clone(),
            element_entries: self.element_entries.clone(),
            schedule: Arc::clone(&self.schedule),
            ..*self
        }
    }
}

impl<M: MemorySpace> fmt::Debug for SparsityPattern<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SparsityPattern")
            .field("rows", &self.rows())
            .field("columns", &self.columns)
            .field("entries", &self.entry_count())
            .field("space", &M::NAME)
            .finish()
    }
}
