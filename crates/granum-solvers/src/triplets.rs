//! A sparse matrix on the host as a list of entries, the form in which one is assembled or read.

use crate::csr::validate;
use crate::field::non_finite_part;
use crate::{Error, Field, HostCsr, host_memory};

/// A sparse matrix as `(row, column, value)` entries in any order, with indices counted from 0.
///
/// Every entry is inside the matrix and finite. Entries at the same position stand for their sum.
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
    /// Makes a matrix with no entries. Nothing is allocated.
    ///
    /// # Errors
    ///
    /// [`Error::MatrixTooLarge`] if `rows` or `columns` exceeds [`u32::MAX`].
    pub fn new(rows: usize, columns: usize) -> Result<Self, Error> {
        validate::shape(rows, columns)?;
        Ok(Self { rows, columns, entries: Vec::new() })
    }

    /// Adds an entry.
    ///
    /// # Errors
    ///
    /// [`Error::EntryOutOfRange`], [`Error::NonFiniteEntry`] or [`Error::OutOfMemory`], which leave
    /// the matrix as it was.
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

    /// The `(row, column, value)` entries in the order they were pushed, repeats included.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, usize, T)> {
        self.entries.iter().map(|&(row, column, value)| (row as usize, column as usize, value))
    }

    /// Converts to compressed sparse rows.
    ///
    /// Repeated entries are summed in the order they were pushed. Entries that are zero are kept.
    ///
    /// # Errors
    ///
    /// [`Error::TooManyEntries`] past [`u32::MAX`] distinct entries, [`Error::NonFiniteEntry`] if a
    /// sum overflows, and [`Error::OutOfMemory`].
    pub fn to_csr(&self) -> Result<HostCsr<T>, Error> {
        HostCsr::compress(self.rows, self.columns, &self.entries)
    }
}
