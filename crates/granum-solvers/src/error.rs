//! The error type of this crate.

use std::fmt::Debug;
use std::io;
use std::path::PathBuf;

/// The reason why an operation failed. Each message is complete without its source error.
///
/// Your own [`Operator`](crate::Operator) can construct the variants `NotSquare`, `LengthMismatch`,
/// `NoDiagonal` and `Other`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened, read or decompressed.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file, or the name given to a reader.
        path: PathBuf,
        /// What the operating system or the decompressor reported.
        cause: io::Error,
    },

    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },

    /// A Matrix Market file is malformed, or contains something that the reader does not support.
    #[error("{}, line {line}: {problem}", path.display())]
    #[non_exhaustive]
    MatrixMarket {
        /// The file, or the name given to a reader.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong, with the offending text.
        problem: String,
    },

    /// A matrix has more rows or columns than 32-bit indices allow.
    #[error("a {rows} x {columns} matrix is too large: the limit is {} rows or columns", u32::MAX)]
    #[non_exhaustive]
    MatrixTooLarge {
        /// The requested number of rows.
        rows: usize,
        /// The requested number of columns.
        columns: usize,
    },

    /// A matrix has more distinct entries than 32-bit row starts allow.
    #[error("a matrix of {entries} entries is too large: the limit is {}", u32::MAX)]
    #[non_exhaustive]
    TooManyEntries {
        /// The number of distinct entries.
        entries: usize,
    },

    /// The host does not have enough memory for the entries of a matrix or a file.
    #[error("the entries are too many for the host's memory: cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size in bytes of the array that could not be allocated.
        bytes: usize,
    },

    /// An entry lies outside its matrix.
    #[error("entry ({row}, {column}), counted from 0, is outside a {rows} x {columns} matrix")]
    #[non_exhaustive]
    EntryOutOfRange {
        /// The entry's row, counted from 0.
        row: usize,
        /// The entry's column, counted from 0.
        column: usize,
        /// The number of rows in the matrix.
        rows: usize,
        /// The number of columns in the matrix.
        columns: usize,
    },

    /// An entry, or a sum of duplicate entries, is NaN or infinite.
    #[error("entry ({row}, {column}), counted from 0, comes to {value}, but it must be finite")]
    #[non_exhaustive]
    NonFiniteEntry {
        /// The entry's row, counted from 0.
        row: usize,
        /// The entry's column, counted from 0.
        column: usize,
        /// The offending value, or the offending part of a complex value.
        value: f64,
    },

    /// The arrays do not describe a matrix in compressed sparse row format.
    #[error("the compressed sparse row arrays are invalid: {problem}")]
    #[non_exhaustive]
    InvalidCsr {
        /// What is wrong, with the offending numbers.
        problem: String,
    },

    /// A Poisson grid has no points, or has more points than 32-bit indices can number.
    #[error("a Poisson grid has from 1 to {largest} points a side, not {side}")]
    #[non_exhaustive]
    GridSize {
        /// The requested number of points along each side.
        side: usize,
        /// The largest allowed number of points along each side.
        largest: usize,
    },

    /// The length of a vector does not match the matrix or another vector.
    #[error("{operation} needs {expected} elements in {vector:?}, which has {found}")]
    LengthMismatch {
        /// The operation that was requested.
        operation: &'static str,
        /// The vector's label.
        vector: String,
        /// The required length.
        expected: usize,
        /// The actual length.
        found: usize,
    },

    /// The output vector overlaps an input vector that the operation still needs while it writes.
    #[error("{vector:?} cannot be both the input and the output of {operation}")]
    #[non_exhaustive]
    SameVector {
        /// The operation that was requested.
        operation: &'static str,
        /// The vector's label.
        vector: String,
    },

    /// A rectangular matrix was passed to an operation that needs a square matrix.
    #[error("the matrix is not square: it has {rows} rows and {columns} columns")]
    NotSquare {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },

    /// A diagonal entry is zero or is not stored.
    #[error(
        "the Jacobi preconditioner is undefined: the diagonal is zero in row {row}, counted from 0 \
         ({count} in all)"
    )]
    #[non_exhaustive]
    ZeroDiagonal {
        /// The first row with a zero diagonal entry, counted from 0.
        row: usize,
        /// The number of rows with a zero diagonal entry.
        count: usize,
    },

    /// A diagonal entry is so small that its reciprocal overflows.
    #[error(
        "the Jacobi preconditioner is undefined: the diagonal is too small to invert in row {row}, \
         counted from 0"
    )]
    #[non_exhaustive]
    TinyDiagonal {
        /// The first row with such an entry, counted from 0.
        row: usize,
    },

    /// A method for symmetric matrices was given a nonsymmetric matrix.
    #[error(
        "the matrix is not symmetric, as CG needs: entries ({row}, {column}) and ({column}, {row}), \
         counted from 0, differ"
    )]
    #[non_exhaustive]
    NotSymmetric {
        /// The row of the first entry that differs from its transposed entry, counted from 0.
        row: usize,
        /// The column of that entry, counted from 0.
        column: usize,
    },

    /// A method for Hermitian matrices was given a non-Hermitian matrix.
    #[error(
        "the matrix is not Hermitian, as CG needs: entry ({row}, {column}), counted from 0, is not \
         the conjugate of entry ({column}, {row})"
    )]
    #[non_exhaustive]
    NotHermitian {
        /// The row of the first entry that differs from the conjugate of its transposed entry,
        /// counted from 0.
        row: usize,
        /// The column of that entry, counted from 0.
        column: usize,
    },

    /// An element names a node that the mesh does not have.
    #[error("element {element} has node {node}, counted from 0, but there are {nodes} nodes")]
    #[non_exhaustive]
    NodeOutOfRange {
        /// The first element with an invalid node, counted from 0.
        element: usize,
        /// The offending node.
        node: usize,
        /// The number of nodes.
        nodes: usize,
    },

    /// In a matrix product, the first factor's number of columns differs from the second factor's
    /// number of rows.
    #[error("a {} x {} matrix cannot multiply a {} x {} one", left[0], left[1], right[0], right[1])]
    #[non_exhaustive]
    ShapeMismatch {
        /// The rows and columns of the first factor.
        left: [usize; 2],
        /// The rows and columns of the second factor.
        right: [usize; 2],
    },

    /// An object that was set up for one sparsity pattern was given a matrix with a different
    /// pattern.
    #[error("{operand} does not have the pattern that this was set up for")]
    #[non_exhaustive]
    PatternMismatch {
        /// A description of the offending matrix.
        operand: &'static str,
    },

    /// A multigrid preconditioner was applied after its matrix had been reassembled, without an
    /// update in between.
    #[error("the matrix has changed since its multigrid hierarchy was set up: call `update` first")]
    StaleHierarchy,

    /// An incomplete LU factorization encountered a pivot that it cannot divide by.
    #[error(
        "the incomplete factorization has no usable pivot in row {row}, counted from 0: it is \
         absent, zero to within rounding, or not finite"
    )]
    #[non_exhaustive]
    ZeroPivot {
        /// The first row with an unusable pivot, counted from 0.
        row: usize,
    },

    /// Incomplete Cholesky was given a matrix that cannot be positive definite.
    #[error(
        "the matrix is not positive definite, as incomplete Cholesky needs: row {row}, counted \
         from 0, has no positive pivot"
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first row without a positive pivot, counted from 0.
        row: usize,
    },

    /// A preconditioner needs the diagonal of an operator that does not provide one.
    #[error("the operator has no diagonal to precondition with: implement `Operator::diagonal`")]
    NoDiagonal,

    /// An argument has an invalid value.
    #[error("{name} must be {expected}, not {value}")]
    #[non_exhaustive]
    InvalidParameter {
        /// A description of the argument.
        name: &'static str,
        /// A description of the valid values.
        expected: String,
        /// The offending value.
        value: String,
    },

    /// A tolerance is zero, negative, infinite or NaN.
    #[error("the tolerance must be positive and finite, not {tolerance}")]
    #[non_exhaustive]
    InvalidTolerance {
        /// The offending value.
        tolerance: f64,
    },

    /// A user-defined operator or preconditioner failed with its own error.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),

    /// An allocation, a copy or a kernel failed.
    #[error(transparent)]
    Granum(#[from] granum::Error),

    /// Communication failed, or another rank failed.
    #[cfg(feature = "mpi")]
    #[error(transparent)]
    Mpi(Box<granum_mpi::Error>),
}

#[cfg(feature = "mpi")]
impl From<granum_mpi::Error> for Error {
    fn from(error: granum_mpi::Error) -> Self {
        match error {
            granum_mpi::Error::Granum(error) => Self::Granum(error),
            other => Self::Mpi(Box::new(other)),
        }
    }
}

impl Error {
    pub(crate) fn parameter(name: &'static str, expected: &str, value: impl Debug) -> Self {
        Self::InvalidParameter { name, expected: expected.to_owned(), value: format!("{value:?}") }
    }
}
