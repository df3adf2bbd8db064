//! The immutable sparse matrix in compressed sparse row (CSR) format.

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

/// A sparse matrix of `T` in memory space `M`, in compressed sparse row (CSR) format with 32-bit
/// indices.
///
/// The constructors check that all entries are finite and inside the matrix, and that the column
/// indices of each row strictly increase. The matrix is immutable, and clones share its memory.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::CsrMatrix;
///
/// // The matrix [[1, 2], [0, 3]].
/// let exec = Threads::new()?;
/// let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0])?;
/// let x = exec.view_from_slice("x", &[1.0, 10.0])?;
/// let mut y = exec.new_view("y", 2)?;
/// matrix.spmv(&exec, &x, &mut y)?;
/// assert_eq!(y.to_vec()?, [21.0, 30.0]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct CsrMatrix<T, M> {
    pattern: SparsityPattern<M>,
    values: ConstView<T, 1, M>,
    /// Whether a check has found the matrix to be Hermitian. The result is cached because both a
    /// preconditioner and a solver query it.
    is_hermitian: Arc<AtomicBool>,
}

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Checks CSR arrays on the host, and copies them to the memory of `exec`. The arrays have the
    /// same meaning as the fields of a [`HostCsr`].
    ///
    /// # Errors
    ///
    /// - [`Error::MatrixTooLarge`] if `rows` or `columns` exceeds [`u32::MAX`].
    /// - [`Error::InvalidCsr`] if the lengths of the arrays disagree, if `row_starts` does not rise
    ///   from 0 to the number of entries, or if the column indices of a row do not strictly
    ///   increase.
    /// - [`Error::EntryOutOfRange`] if a column index is not less than `columns`.
    /// - [`Error::NonFiniteEntry`] if a value is infinite or NaN.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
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

    /// Checks a matrix on the host, and copies it to the memory of `exec`.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`new`](Self::new).
    pub fn from_host(
        exec: &impl ExecutionSpace<Memory = M>,
        matrix: &HostCsr<T>,
    ) -> Result<Self, Error> {
        let shape = [matrix.rows, matrix.columns];
        Self::new(exec, shape, &matrix.row_starts, &matrix.column_indices, &matrix.values)
    }

    /// Creates a matrix that shares the index arrays of `pattern` and has a copy of `values`.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] unless `values` has one element for each entry of the pattern.
    /// - [`Error::NonFiniteEntry`] if a value is infinite or NaN.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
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

    /// The sparsity pattern.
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
