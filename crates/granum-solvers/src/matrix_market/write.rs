//! Writes matrices and vectors, each value in the fewest digits that give its `f64` back.

use std::io::{self, Write};
use std::path::Path;

use granum::Number;

use super::file;
use crate::field::non_finite_part;
use crate::{Error, Field, Triplets};

/// Writes a matrix as `coordinate real general` or `complex`, with its entries in their present order.
///
/// Within the [limits](super#limits), a [`Reader`](super::Reader) gives back the same bits.
/// The text goes to a temporary file beside `path`, which is then renamed, so a failure leaves no
/// partial file and an existing file untouched. So does a signal such as SIGINT that ends the
/// program meanwhile. A file that is replaced keeps its permissions, and a symbolic link to one is
/// followed.
///
/// # Errors
///
/// [`Error::Write`] if writing fails, or if `path` is read-only or not a regular file.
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
/// A [`Reader`](super::Reader) gives back the same bits.
///
/// # Errors
///
/// As for [`write_matrix`]. A value that is NaN or infinite is also an [`Error::Write`].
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

/// Finds out whether `path` can be written, before the work whose result goes there.
///
/// It leaves no file behind, and an existing file untouched.
///
/// # Errors
///
/// The [`Error::Write`] that [`write_matrix`] would give before its first byte.
pub fn check_writable(path: impl AsRef<Path>) -> Result<(), Error> {
    file::rehearse(path.as_ref())
}
