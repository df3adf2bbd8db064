//! Reads and writes matrices and vectors in the Matrix Market exchange format, on the host.
//!
//! ```
//! use granum_solvers::matrix_market;
//!
//! let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1\n";
//! let matrix = matrix_market::Reader::new(text.as_bytes(), "example")?.matrix::<f64>()?;
//! let entries: Vec<_> = matrix.entries().collect();
//! assert_eq!(entries, [(0, 0, 4.0), (1, 0, -1.0), (0, 1, -1.0)]);
//! # Ok::<(), granum_solvers::Error>(())
//! ```
//!
//! # What is read
//!
//! | Part of the banner | Values |
//! |---|---|
//! | Format | `coordinate`, `array` |
//! | Field | `real` (or `double`), `complex`, `integer`, `unsigned-integer`, `pattern` (each entry is 1) |
//! | Symmetry | `general`, `symmetric`, `skew-symmetric`, `hermitian` |
//!
//! The banner may be in any letter case. CRLF, a UTF-8 byte-order mark, tabs, blank lines,
//! comments in UTF-8 or Latin-1, a leading `+` and Fortran `D` exponents are accepted. A path that
//! ends in `.gz` is read and written through gzip. Any other compressed file is rejected with an
//! error that names its format.
//!
//! A coordinate file with a symmetry may list either triangle. A file with entries in both
//! triangles is rejected, because mirroring a matrix that is already complete would double its
//! off-diagonal entries.
//!
//! # Limits
//!
//! The time and memory that reading takes are proportional to the length of the (decompressed)
//! text, whatever the size line claims. To keep this true of arrays with one element for each row
//! or column, a file may have at most 1,048,576 (2²⁰) rows or columns, plus 16 for each entry that
//! it lists, and never more than [`u32::MAX`]. A line may be up to 1 MiB long. Values must be
//! finite.

mod banner;
mod entries;
mod file;
mod lines;
mod number;
mod read;
mod size;
mod write;

pub use read::{Reader, read_matrix, read_vector};
pub use write::{check_writable, write_matrix, write_vector};
