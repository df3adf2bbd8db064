//! A sparse matrix on the host in coordinate (COO) format, which is used for assembly and for
//! files.

use crate::csr::validate;
use crate::field::non_finite_part;
use crate::{Error, Field, HostCsr, host_memory};

/// A sparse matrix on the host, as a list of `(row, column, value)` entries in any order. Indices
/// are counted from 0.
///
/// Every entry is finite and inside the matrix. Duplicate entries at the same position represent
/// their sum.
///
/// ```
/// use granum_solvers::Triplets;
///
/// let mut matrix = Triplets::new(2, 3)?;
/// matrix.push(1, 2, 4.0)?;
/// matrix.push(0, 1, 1.0)?;
/// matrix.push(1, 2, 0.5)?;
///
/// let csr = matrix.to_csr()?;
/// assert_eq!(csr.row_starts, [0, 1, 2]);
/// assert_eq!(csr.column_indices, [1, 2]);
/// assert_eq!(csr.values, [1.0, 4.5]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Triplets<T = f64> {
    rows: usize,
    columns: usize,
    entries: Vec<(u32, u32, T)>,
}

impl<T: Field> Triplets<T> {
    /// Creates a matrix with no entries, without allocating.
    ///
    /// # Errors
    ///
    /// Returns [`Error::MatrixTooLarge`] if `rows` or `columns` exceeds [`u32::MAX`].
    pub fn new(rows: usize, columns: usize) -> Result<Self, Error> {
        validate::shape(rows, columns)?;
        Ok(Self { rows, columns, entries: Vec::new() })
    }

    /// Adds an entry.
    ///
    /// # Errors
    ///
    /// - [`Error::EntryOutOfRange`] if the position is outside the matrix.
    /// - [`Error::NonFiniteEntry`] if `value` is infinite or NaN.
    /// - [`Error::OutOfMemory`] if the list cannot grow.
    ///
    /// After an error, the matrix is unchanged.
    pub fn push(&mut self, row: usize, column: usize, value: T) -> Result<(), Error> {
        let Self { rows, columns, .. } = *self;
        if row >= rows || column >= columns {
            return Err(Error::EntryOutOfRange { row, column, rows, columns });
        }
        if let Some(value) = non_finite_part(value) {
            return Err(Error::NonFiniteEntry { row, column, value });
        }
        // The casts are exact: `new` checked that both extents fit.
        host_memory::push(&mut self.entries, (row as u32, column as u32, value))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Returns the `(row, column, value)` entries in the order in which they were pushed, including
    /// duplicates.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, usize, T)> {
        self.entries.iter().map(|&(row, column, value)| (row as usize, column as usize, value))
    }

    /// Converts the matrix to compressed sparse row format.
    ///
    /// Duplicate entries are summed in the order in which they were pushed. Entries that are zero
    /// are kept.
    ///
    /// # Errors
    ///
    /// - [`Error::TooManyEntries`] if there are more than [`u32::MAX`] distinct entries.
    /// - [`Error::NonFiniteEntry`] if a sum of duplicates overflows.
    /// - [`Error::OutOfMemory`] if the arrays do not fit in the host's memory.
    pub fn to_csr(&self) -> Result<HostCsr<T>, Error> {
        HostCsr::compress(self.rows, self.columns, &self.entries)
    }
}
