//! The banner: the first line of a Matrix Market file, which says how the entries are stored.

use granum::Complex;

use super::lines::{quote, words};

#[derive(Clone, Copy)]
pub(super) struct Banner {
    pub(super) format: Format,
    pub(super) values: Values,
    pub(super) symmetry: Symmetry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    Real,
    Complex,
    Integer,
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    SkewSymmetric,
    Hermitian,
}

impl Banner {
    pub(super) fn parse(line: &str) -> Result<Self, String> {
        const EXPECTED: &str = "a banner like \"%%MatrixMarket matrix coordinate real general\"";

        if line.contains('\r') {
            return Err("lines must end in LF or CRLF, not in CR alone".into());
        }
        let line = line.to_ascii_lowercase();
        let [mark, object, format, field, symmetry] =
            words(line.trim_start_matches('%'), EXPECTED)?;
        if (mark, object) != ("matrixmarket", "matrix") {
            return Err(format!("expected {EXPECTED}"));
        }
        let unknown = |word, choices| Err(format!("{} is not {choices}", quote(word)));
        let format = match format {
            "coordinate" => Format::Coordinate,
            "array" => Format::Array,
            _ => return unknown(format, "coordinate or array"),
        };
        let values = match field {
            "real" | "double" => Values::Real,
            "integer" | "unsigned-integer" => Values::Integer,
            "pattern" => Values::Pattern,
            "complex" => Values::Complex,
            _ => return unknown(field, "real, complex, integer or pattern"),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::SkewSymmetric,
            "hermitian" => Symmetry::Hermitian,
            _ => return unknown(symmetry, "general, symmetric, skew-symmetric or hermitian"),
        };
        if values == Values::Pattern
            && (format == Format::Array || symmetry == Symmetry::SkewSymmetric)
        {
            return Err(
                "a pattern has no values, so it cannot be an array or skew-symmetric".into()
            );
        }
        Ok(Self { format, values, symmetry })
    }
}

impl Symmetry {
    /// Returns the value of the transposed entry that the symmetry implies, or `None` for a general
    /// matrix.
    pub(super) fn mirror(self, value: Complex<f64>) -> Option<Complex<f64>> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(value),
            Self::Hermitian => Some(value.conj()),
            Self::SkewSymmetric => Some(-value),
        }
    }
}
