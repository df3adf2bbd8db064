//! A sparse matrix in a memory space, in compressed sparse rows.

mod assemble;
pub(crate) mod entries;
mod operator;
mod spmv;
pub(crate) mod transpose;
pub(crate) mod validate;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use granum::prelude::*;

pub(crate) use self::spmv::Row;
use crate::vector::check_length;
use crate::{Error, Field, HostCsr, SparsityPattern};

/// A sparse matrix of `T` in memory space `M`, in compressed sparse rows with 32-bit indices.
///
/// Its entries are finite and inside the matrix, and the columns of each row strictly increase.
/// It never changes, and clones share its memory.
pub struct CsrMatrix<T, M> {
    pattern: SparsityPattern<M>,
    values: ConstView<T, 1, M>,
    /// Whether a check has found it Hermitian. A preconditioner and a solver both ask.
    is_hermitian: Arc<AtomicBool>,
}

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Checks arrays that are laid out as those of a [`HostCsr`], and copies them to `exec`'s memory.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidCsr`], [`Error::EntryOutOfRange`], [`Error::NonFiniteEntry`] or
    /// [`Error::MatrixTooLarge`].
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        [rows, columns]: [usize; 2],
        row_starts: &[u32],
        column_indices: &[u32],
        values: &[T],
    ) -> Result<Self, Error> {
        validate::arrays(rows, columns, row_starts, column_indices, values)?;
        Ok(Self::from_valid_views(
            exec,
            columns,
            exec.view_from_slice("row starts", row_starts)?,
            exec.view_from_slice("column indices", column_indices)?,
            exec.view_from_slice("values", values)?,
        )?)
    }

    /// Copies a matrix to `exec`'s memory.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn from_host(
        exec: &impl ExecutionSpace<Memory = M>,
        matrix: &HostCsr<T>,
    ) -> Result<Self, Error> {
        let shape = [matrix.rows, matrix.columns];
        Self::new(exec, shape, &matrix.row_starts, &matrix.column_indices, &matrix.values)
    }

    /// The matrix with a copy of `values` at the entries of `pattern`, whose memory it shares.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] or [`Error::NonFiniteEntry`].
    pub fn from_pattern(
        exec: &impl ExecutionSpace<Memory = M>,
        pattern: &SparsityPattern<M>,
        values: &ConstView<T, 1, M>,
    ) -> Result<Self, Error> {
        check_length("a matrix", values, pattern.entry_count())?;
        let mut copy = exec.new_view("values", values.len())?;
        exec.deep_copy(&mut copy, values)?;
        let matrix = Self::from_parts(pattern.clone(), copy);
        matrix.check_finite(exec)?;
        Ok(matrix)
    }

    pub(crate) fn from_parts(pattern: SparsityPattern<M>, values: View<T, 1, M>) -> Self {
        Self { pattern, values: values.into(), is_hermitian: Arc::default() }
    }

    pub(crate) fn from_valid_views(
        exec: &impl ExecutionSpace<Memory = M>,
        columns: usize,
        row_starts: View<u32, 1, M>,
        column_indices: View<u32, 1, M>,
        values: View<T, 1, M>,
    ) -> Result<Self> {
        let pattern = SparsityPattern::from_valid_views(exec, columns, row_starts, column_indices)?;
        Ok(Self::from_parts(pattern, values))
    }

    /// Where it has entries.
    pub fn pattern(&self) -> &SparsityPattern<M> {
        &self.pattern
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.pattern.columns()
    }

    /// The number of stored entries, which may include zeros.
    pub fn entry_count(&self) -> usize {
        self.values.len()
    }

    /// `rows + 1` offsets: row `i` holds the entries `row_starts[i]..row_starts[i + 1]`.
    pub fn row_starts(&self) -> &ConstView<u32, 1, M> {
        self.pattern.row_starts()
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> &ConstView<u32, 1, M> {
        self.pattern.column_indices()
    }

    /// The value of each entry.
    pub fn values(&self) -> &ConstView<T, 1, M> {
        &self.values
    }

    pub(crate) fn check_square(&self) -> Result<(), Error> {
        self.pattern.check_square()
    }

    pub(crate) fn check_finite(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<(), Error> {
        entries::check_finite(exec, self)
    }
}

impl<T, M> Clone for CsrMatrix<T, M> {
    fn clone(&self) -> Self {
        Self {
            pattern: self.pattern.clone(),
            values: self.values.clone(),
            is_hermitian: Arc::clone(&self.is_hermitian),
        }
    }
}

impl<T: Field, M: MemorySpace> fmt::Debug for CsrMatrix<T, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CsrMatrix")
            .field("rows", &self.rows())
            .field("columns", &self.columns())
            .field("entries", &self.entry_count())
            .field("space", &M::NAME)
            .finish()
    }
}
