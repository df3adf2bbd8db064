//! Writes matrices and vectors. Each value is written with the fewest digits that read back as the
//! same `f64`.

use std::io::{self, Write};
use std::path::Path;

use granum::Number;

use super::file;
use crate::field::non_finite_part;
use crate::{Error, Field, Triplets};

/// Writes a matrix in the `coordinate` format, as `real general` or `complex general`. The entries
/// keep their order.
///
/// Within the [limits](super#limits), a [`Reader`](super::Reader) reads back bitwise identical
/// values.
///
/// The text is written to a temporary file in the directory of `path`, which is then renamed. A
/// failure therefore leaves no partial file, and leaves an existing file unchanged. The same holds
/// if a signal such as SIGINT terminates the program during the write. A file that is replaced
/// keeps its permissions, and a symbolic link to a file is followed.
///
/// # Errors
///
/// Returns [`Error::Write`] if writing fails, or if `path` is read-only or not a regular file.
pub fn write_matrix<T: Field>(path: impl AsRef<Path>, matrix: &Triplets<T>) -> Result<(), Error> {
    file::replace(path.as_ref(), |output| {
        let mut entries = matrix.entries();
        writeln!(output, "%%MatrixMarket matrix coordinate {} general", kind::<T>())?;
        writeln!(output, "{} {} {}", matrix.rows(), matrix.columns(), entries.len())?;
        entries.try_for_each(|(row, column, value)| {
            write!(output, "{} {} ", row + 1, column + 1)?;
            write_value(output, value)
        })
    })
}

/// Writes a vector as an n x 1 `array`, replacing `path` as [`write_matrix`] does.
///
/// A [`Reader`](super::Reader) reads back bitwise identical values.
///
/// # Errors
///
/// Returns [`Error::Write`] if a value is NaN or infinite, and in the same cases as
/// [`write_matrix`].
pub fn write_vector<T: Field>(path: impl AsRef<Path>, vector: &[T]) -> Result<(), Error> {
    file::replace(path.as_ref(), |output| {
        writeln!(output, "%%MatrixMarket matrix array {} general", kind::<T>())?;
        writeln!(output, "{} 1", vector.len())?;
        for (index, value) in vector.iter().enumerate() {
            if let Some(value) = non_finite_part(*value) {
                let problem =
                    format!("element {index}, counted from 0, is {value}, but it must be finite");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
            }
            write_value(output, *value)?;
        }
        Ok(())
    })
}

fn kind<T: Field>() -> &'static str {
    if T::IS_COMPLEX { "complex" } else { "real" }
}

fn write_value<T: Field>(output: &mut dyn Write, value: T) -> io::Result<()> {
    let [real, imaginary] = [value.real(), value.imaginary()].map(Number::cast::<f64>);
    if T::IS_COMPLEX {
        writeln!(output, "{real:e} {imaginary:e}")
    } else {
        writeln!(output, "{real:e}")
    }
}

/// Checks whether `path` can be written. Call this function before a long computation whose result
/// will be written there.
///
/// The check leaves no file behind, and does not change an existing file.
///
/// # Errors
///
/// Returns the [`Error::Write`] that [`write_matrix`] would return before writing its first byte.
pub fn check_writable(path: impl AsRef<Path>) -> Result<(), Error> {
    file::rehearse(path.as_ref())
}
