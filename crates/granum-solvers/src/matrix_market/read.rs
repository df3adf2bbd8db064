//! Reads a whole file into a matrix or a vector.

use std::io::BufRead;
use std::path::Path;
use std::{fmt, iter};

use granum::{Complex, Number};

use super::banner::{Banner, Format, Values};
use super::entries::EntryParser;
use super::file;
use super::lines::Lines;
use super::size::Size;
use crate::{Error, Field, Triplets, host_memory};

/// Reads a real matrix in `f64` from a file; see [`Reader::matrix`].
///
/// # Errors
///
/// Returns the errors of [`Reader::open`] and [`Reader::matrix`].
pub fn read_matrix(path: impl AsRef<Path>) -> Result<Triplets, Error> {
    Reader::open(path)?.matrix()
}

/// Reads a real vector in `f64` from a file; see [`Reader::vector`].
///
/// # Errors
///
/// Returns the errors of [`Reader::open`] and [`Reader::vector`].
pub fn read_vector(path: impl AsRef<Path>) -> Result<Vec<f64>, Error> {
    Reader::open(path)?.vector()
}

/// A Matrix Market file whose header has been read, so that the caller can choose the scalar type
/// before reading the entries.
///
/// The [module documentation](super) has an example.
pub struct Reader<'a> {
    lines: Lines<'a>,
    banner: Banner,
    banner_line: u64,
    size: Size,
}

impl<'a> Reader<'a> {
    /// Opens a file and reads its header. A file whose name ends in `.gz` is decompressed with
    /// gzip.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Read`] if the file cannot be opened, and otherwise the same errors as
    /// [`new`](Self::new).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(file::open(path.as_ref())?, path)
    }

    /// Reads the header of uncompressed text. Errors refer to the text as `name`.
    ///
    /// # Errors
    ///
    /// - [`Error::Read`] if reading fails.
    /// - [`Error::MatrixMarket`] if the text is empty or compressed, if its banner or size line is
    ///   missing or malformed, or if its size exceeds the [limits](super#limits).
    pub fn new(text: impl BufRead + 'a, name: impl AsRef<Path>) -> Result<Self, Error> {
        let mut lines = Lines::new(Box::new(text), name.as_ref());
        lines.refuse_compressed()?;
        if !lines.advance()? {
            return Err(lines.error("the file is empty"));
        }
        let banner = Banner::parse(lines.text()).map_err(|problem| lines.reject(problem))?;
        let banner_line = lines.number();
        if !lines.advance_to_data()? {
            return Err(lines.error("the file ends before its size line"));
        }
        let size = Size::parse(lines.text(), banner).map_err(|problem| lines.reject(problem))?;
        Ok(Self { lines, banner, banner_line, size })
    }

    /// Whether the file has complex values, and so must be read as a complex type. A real file can
    /// be read as a real or a complex type.
    pub fn is_complex(&self) -> bool {
        self.banner.values == Values::Complex
    }

    /// Reads the matrix, with both triangles filled in if the file has a symmetry.
    ///
    /// Zeros that a `coordinate` file lists are kept as entries, whereas the zeros of an `array`
    /// file are dropped. Duplicate entries stay separate until [`Triplets::to_csr`] sums them.
    ///
    /// # Errors
    ///
    /// - [`Error::Read`] if reading fails.
    /// - [`Error::MatrixMarket`] if an entry is malformed, out of range or inconsistent with the
    ///   symmetry, if the number of entries differs from the size line, or if `T` cannot hold the
    ///   values.
    /// - [`Error::OutOfMemory`] if the entries do not fit in the host's memory.
    pub fn matrix<T: Field>(mut self) -> Result<Triplets<T>, Error> {
        let mut matrix = Triplets::new(self.size.rows, self.size.columns)?;
        let is_array = self.banner.format == Format::Array;
        self.read_entries(|row, column, value: T| {
            if is_array && value.vanishes() { Ok(()) } else { matrix.push(row, column, value) }
        })?;
        Ok(matrix)
    }

    /// Reads an n x 1 or 1 x n matrix as a vector.
    ///
    /// In a `coordinate` file, unlisted entries are zero and duplicates are summed.
    ///
    /// # Errors
    ///
    /// Returns [`Error::MatrixMarket`] if the file has neither one row nor one column, or if a sum
    /// of duplicates overflows, and otherwise the same errors as [`matrix`](Self::matrix).
    pub fn vector<T: Field>(mut self) -> Result<Vec<T>, Error> {
        let (Size { rows: length, columns: 1, .. } | Size { rows: 1, columns: length, .. }) =
            self.size
        else {
            return Err(self.lines.reject("expected a vector, with one row or one column"));
        };

        // The length in the size line cannot be trusted until every entry has been read, so the
        // vector is allocated afterwards.
        let mut entries = Vec::new();
        self.read_entries(|row, column, value: T| {
            host_memory::push(&mut entries, (row.max(column), value))
        })?;

        let mut vector = host_memory::collect(iter::repeat_n(T::zero(), length))?;
        for (index, value) in entries {
            let sum = &mut vector[index];
            // Adding to zero would lose the sign of -0.
            *sum = if sum.vanishes() { value } else { *sum + value };
            if let Some(part) = crate::field::non_finite_part(*sum) {
                let problem = format!("the values listed for element {} sum to {part}", index + 1);
                return Err(self.lines.error(problem));
            }
        }
        Ok(vector)
    }

    /// Reads to the end of the file. Calls `accept` with each entry, and with the transposed entry
    /// if the symmetry implies one.
    fn read_entries<T: Field>(
        &mut self,
        mut accept: impl FnMut(usize, usize, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.is_complex() && !T::IS_COMPLEX {
            let problem = "the values are complex, but real ones are needed";
            return Err(self.lines.error_at(self.banner_line, problem));
        }
        let Self { ref mut lines, banner, size, .. } = *self;
        let expected = size.entries;
        let mut parser = EntryParser::new(banner, size);
        let narrow = |value: Complex<f64>| T::from_parts(value.re.cast(), value.im.cast());
        for found in 0..expected {
            if !lines.advance_to_data()? {
                let problem = format!("the file ends after {found} of its {expected} entries");
                return Err(lines.error(problem));
            }
            let (row, column, value) =
                parser.parse(lines.text()).map_err(|problem| lines.reject(problem))?;
            if !narrow(value).has_finite_parts() {
                return Err(lines.reject("the value is too large for 32 bits"));
            }
            accept(row, column, narrow(value))?;
            if row != column
                && let Some(mirrored) = banner.symmetry.mirror(value)
            {
                accept(column, row, narrow(mirrored))?;
            }
        }
        if lines.advance_to_data()? {
            let problem = format!("more entries than the {expected} that the size line calls for");
            return Err(lines.reject(problem));
        }
        Ok(())
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Reader")
            .field("rows", &self.size.rows)
            .field("columns", &self.size.columns)
            .finish_non_exhaustive()
    }
}
