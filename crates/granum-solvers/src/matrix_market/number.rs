//! Parses one word of a line as a count, an index or a value.

use std::num::IntErrorKind;

use super::lines::quote;

pub(super) fn count(word: &str) -> Result<u64, String> {
    word.parse::<u64>().map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => format!("{} is too large", quote(word)),
        _ => format!("{} is not an unsigned integer", quote(word)),
    })
}

/// Reads an index counted from 1, and returns it counted from 0.
pub(super) fn index(word: &str, axis: &str, extent: usize) -> Result<usize, String> {
    match count(word)? {
        0 => Err(format!("{axis} 0 is out of range: indices start at 1")),
        index if index > extent as u64 => {
            Err(format!("{axis} {index} is out of range: the last is {extent}"))
        }
        index => Ok(index as usize - 1),
    }
}

pub(super) fn real(word: &str) -> Result<f64, String> {
    // Fortran writes the exponent of a double with a D.
    match word.parse::<f64>().or_else(|_| word.replace(['D', 'd'], "e").parse()) {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => Err(format!("{} is not a finite 64-bit number", quote(word))),
        Err(_) => Err(format!("{} is not a number", quote(word))),
    }
}

pub(super) fn integer(word: &str) -> Result<f64, String> {
    let value = real(word)?;
    if value.fract() != 0.0 {
        return Err(format!("{} has a fraction, but the banner says \"integer\"", quote(word)));
    }
    Ok(value)
}
