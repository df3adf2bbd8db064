//! Parses the lines after the size line into entries, and checks them against the file's symmetry.

use std::cmp::Ordering;

use granum::Complex;

use super::banner::{Banner, Format, Symmetry, Values};
use super::lines::words;
use super::number;
use super::size::Size;

pub(super) struct EntryParser {
    banner: Banner,
    size: Size,
    /// The row and column of the next value, in a file of the `array` format.
    next: (usize, usize),
    /// The triangle that the off-diagonal entries so far are in, as the comparison of row with
    /// column.
    triangle: Option<Ordering>,
}

impl EntryParser {
    pub(super) fn new(banner: Banner, size: Size) -> Self {
        Self { banner, size, next: (first_listed_row(banner.symmetry, 0), 0), triangle: None }
    }

    /// Returns the row, column and value of the entry on `line`, with indices counted from 0.
    pub(super) fn parse(&mut self, line: &str) -> Result<(usize, usize, Complex<f64>), String> {
        let ((row, column), value) = match (self.banner.format, self.banner.values) {
            (Format::Coordinate, Values::Pattern) => {
                let [row, column] = words(line, "a row and a column")?;
                (self.position(row, column)?, Complex::ONE)
            }
            (Format::Coordinate, Values::Complex) => {
                let [row, column, re, im] =
                    words(line, "a row, a column and the two parts of a value")?;
                (self.position(row, column)?, Complex::new(number::real(re)?, number::real(im)?))
            }
            (Format::Array, Values::Complex) => {
                let [re, im] = words(line, "the two parts of a value")?;
                (self.next_array_position(), Complex::new(number::real(re)?, number::real(im)?))
            }
            (Format::Coordinate, _) => {
                let [row, column, value] = words(line, "a row, a column and a value")?;
                (self.position(row, column)?, self.value(value)?.into())
            }
            (Format::Array, _) => {
                let [value] = words(line, "one value")?;
                (self.next_array_position(), self.value(value)?.into())
            }
        };
        self.check_symmetry(row.cmp(&column), value)?;
        Ok((row, column, value))
    }

    fn position(&self, row: &str, column: &str) -> Result<(usize, usize), String> {
        Ok((
            number::index(row, "row", self.size.rows)?,
            number::index(column, "column", self.size.columns)?,
        ))
    }

    fn value(&self, word: &str) -> Result<f64, String> {
        if self.banner.values == Values::Integer {
            number::integer(word)
        } else {
            number::real(word)
        }
    }

    /// Returns the position of the next value of an `array` file, which is stored in column-major
    /// order.
    fn next_array_position(&mut self) -> (usize, usize) {
        let (row, column) = self.next;
        self.next = if row + 1 < self.size.rows {
            (row + 1, column)
        } else {
            (first_listed_row(self.banner.symmetry, column + 1), column + 1)
        };
        (row, column)
    }

    fn check_symmetry(&mut self, side: Ordering, value: Complex<f64>) -> Result<(), &'static str> {
        match (self.banner.symmetry, side) {
            (Symmetry::SkewSymmetric, Ordering::Equal) if value != Complex::ZERO => {
                Err("the diagonal of a skew-symmetric matrix must be zero")
            }
            (Symmetry::Hermitian, Ordering::Equal) if value.im != 0.0 => {
                Err("the diagonal of a hermitian matrix must be real")
            }
            (Symmetry::General, _) | (_, Ordering::Equal) => Ok(()),
            _ if *self.triangle.get_or_insert(side) == side => Ok(()),
            _ => Err(
                "entries lie on both sides of the diagonal: list one triangle, or say \"general\" in the banner",
            ),
        }
    }
}

fn first_listed_row(symmetry: Symmetry, column: usize) -> usize {
    match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric | Symmetry::Hermitian => column,
        Symmetry::SkewSymmetric => column + 1,
    }
}
