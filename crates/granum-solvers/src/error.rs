//! The error type of this crate.

use std::fmt::Debug;
use std::io;
use std::path::PathBuf;

/// Why an operation failed. Each message is complete by itself.
///
/// An operator of your own can make `NotSquare`, `LengthMismatch`, `NoDiagonal` and `Other`.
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
        /// What prevented it.
        cause: io::Error,
    },

    /// A Matrix Market file is malformed, or holds something that cannot be read.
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
        /// The number of rows asked for.
        rows: usize,
        /// The number of columns asked for.
        columns: usize,
    },

    /// A matrix has more distinct entries than 32-bit row starts allow.
    #[error("a matrix of {entries} entries is too large: the limit is {}", u32::MAX)]
    #[non_exhaustive]
    TooManyEntries {
        /// The number of distinct entries.
        entries: usize,
    },

    /// The host has no memory for the entries of a matrix or of a file.
    #[error("the entries are too many for the host's memory: cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the array that was refused.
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

    /// An entry, or the sum of its repeats, is NaN or infinite.
    #[error("entry ({row}, {column}), counted from 0, comes to {value}, but it must be finite")]
    #[non_exhaustive]
    NonFiniteEntry {
        /// The entry's row, counted from 0.
        row: usize,
        /// The entry's column, counted from 0.
        column: usize,
        /// The offending value, or part of a complex one.
        value: f64,
    },

    /// Arrays do not describe a matrix in compressed sparse rows.
    #[error("the compressed sparse row arrays are invalid: {problem}")]
    #[non_exhaustive]
    InvalidCsr {
        /// What is wrong, with the offending numbers.
        problem: String,
    },

    /// A grid has no points, or more than 32-bit row starts allow.
    #[error("a Poisson grid has from 1 to {largest} points a side, not {side}")]
    #[non_exhaustive]
    GridSize {
        /// The number of points a side asked for.
        side: usize,
        /// The largest number that is allowed.
        largest: usize,
    },

    /// A vector's length does not suit the matrix or the other vector.
    #[error("{operation} needs {expected} elements in {vector:?}, which has {found}")]
    LengthMismatch {
        /// What was asked for.
        operation: &'static str,
        /// The vector's label.
        vector: String,
        /// The length that it must have.
        expected: usize,
        /// The length that it has.
        found: usize,
    },

    /// An operation would overwrite a vector that it reads to the end.
    #[error("{vector:?} cannot be both the input and the output of {operation}")]
    #[non_exhaustive]
    SameVector {
        /// What was asked for.
        operation: &'static str,
        /// The vector's label.
        vector: String,
    },

    /// A solver or a preconditioner was given a rectangular matrix.
    #[error("the matrix is not square: it has {rows} rows and {columns} columns")]
    NotSquare {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        columns: usize,
    },

    /// An entry of the diagonal is zero or absent.
    #[error(
        "the Jacobi preconditioner is undefined: the diagonal is zero in row {row}, counted from 0 \
         ({count} in all)"
    )]
    #[non_exhaustive]
    ZeroDiagonal {
        /// The first such row, counted from 0.
        row: usize,
        /// The number of such rows.
        count: usize,
    },

    /// An entry of the diagonal is so small that its reciprocal overflows.
    #[error(
        "the Jacobi preconditioner is undefined: the diagonal is too small to invert in row {row}, \
         counted from 0"
    )]
    #[non_exhaustive]
    TinyDiagonal {
        /// The first such row, counted from 0.
        row: usize,
    },

    /// A method for symmetric matrices was given another.
    #[error(
        "the matrix is not symmetric, as CG needs: entries ({row}, {column}) and ({column}, {row}), \
         counted from 0, differ"
    )]
    #[non_exhaustive]
    NotSymmetric {
        /// The row of the first entry that differs from its mirror image, counted from 0.
        row: usize,
        /// Its column, counted from 0.
        column: usize,
    },

    /// A method for Hermitian matrices was given another.
    #[error(
        "the matrix is not Hermitian, as CG needs: entry ({row}, {column}), counted from 0, is not \
         the conjugate of entry ({column}, {row})"
    )]
    #[non_exhaustive]
    NotHermitian {
        /// The row of the first such entry, counted from 0.
        row: usize,
        /// Its column, counted from 0.
        column: usize,
    },

    /// An element names a node that the mesh does not have.
    #[error("element {element} has node {node}, counted from 0, but there are {nodes} nodes")]
    #[non_exhaustive]
    NodeOutOfRange {
        /// The first such element, counted from 0.
        element: usize,
        /// The offending node.
        node: usize,
        /// The number of nodes.
        nodes: usize,
    },

    /// The columns of a product's first factor are not as many as the rows of its second.
    #[error("a {} x {} matrix cannot multiply a {} x {} one", left[0], left[1], right[0], right[1])]
    #[non_exhaustive]
    ShapeMismatch {
        /// The rows and columns of the first factor.
        left: [usize; 2],
        /// Those of the second.
        right: [usize; 2],
    },

    /// What was set up for one pattern was given a matrix with another.
    #[error("{operand} does not have the pattern that this was set up for")]
    #[non_exhaustive]
    PatternMismatch {
        /// Which matrix it is.
        operand: &'static str,
    },

    /// A multigrid preconditioner was applied after its matrix had been assembled again.
    #[error("the matrix has changed since its multigrid hierarchy was set up: call `update` first")]
    StaleHierarchy,

    /// An incomplete factorization cannot divide by a pivot.
    #[error(
        "the incomplete factorization has no usable pivot in row {row}, counted from 0: it is \
         absent, zero to within rounding, or not finite"
    )]
    #[non_exhaustive]
    ZeroPivot {
        /// The first such row, counted from 0.
        row: usize,
    },

    /// Incomplete Cholesky was given a matrix that cannot be positive definite.
    #[error(
        "the matrix is not positive definite, as incomplete Cholesky needs: row {row}, counted \
         from 0, has no positive pivot"
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first such row, counted from 0.
        row: usize,
    },

    /// A preconditioner needs the diagonal of an operator that does not give it.
    #[error("the operator has no diagonal to precondition with: implement `Operator::diagonal`")]
    NoDiagonal,

    /// An argument has a value that it cannot take.
    #[error("{name} must be {expected}, not {value}")]
    #[non_exhaustive]
    InvalidParameter {
        /// What the argument is.
        name: &'static str,
        /// What it may be.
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

    /// An operator or a preconditioner of the user's failed, for a reason of its own.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),

    /// An allocation, a copy or a kernel failed.
    #[error(transparent)]
    Granum(#[from] granum::Error),

    /// Communication failed, or another rank did.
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
