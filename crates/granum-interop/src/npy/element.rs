//! The element types that a `.npy` file can hold, and NumPy's names for them.

use std::fmt;

use granum_math::{Matrix, Vector};
use space_core::{Complex, Element, f16};

/// An element type that NumPy can represent: an integer of at most 64 bits, `f16`, `f32`, `f64`, a
/// complex `f32` or `f64`, or an array, a `Vector` or a `Matrix` of such types.
///
/// An element that is an array adds a last dimension in the file. For example, a View of n elements
/// of type `[f64; 3]` is saved as an n × 3 array.
#[diagnostic::on_unimplemented(message = "NumPy has no type for `{Self}`")]
pub trait NpyElement: Element + Sealed {}

impl<T: Element + Sealed> NpyElement for T {}

pub(super) use self::sealed::{Format, NumberType, Sealed};

mod sealed {
    pub trait Sealed {
        fn format() -> Format;
    }

    /// How a file represents one element of a View.
    pub struct Format {
        pub number: NumberType,
        /// The extents of an element that is an array. This is empty for a single number.
        pub extents: Vec<usize>,
    }

    /// One of NumPy's numeric types, without its byte order.
    #[derive(Clone, Copy, PartialEq)]
    pub struct NumberType {
        /// NumPy's letter for the kind of number: `b` (bool), `i` (signed), `u` (unsigned), `f`
        /// (float) or `c` (complex).
        pub kind: char,
        pub bytes: usize,
    }
}

impl NumberType {
    /// Parses a type code such as `f8`. Returns `None` if the code does not name a numeric type.
    pub(super) fn parse(code: &str) -> Option<Self> {
        let kind = code.chars().next().filter(|kind| "biufc".contains(*kind))?;
        Some(Self { kind, bytes: code[1..].parse::<u8>().ok()?.into() })
    }

    /// Returns the type that a View uses for this type. A View cannot hold `bool`, so it uses `u8`.
    pub(super) fn stored(self) -> Self {
        if self.kind == 'b' { Self { kind: 'u', ..self } } else { self }
    }

    /// Returns the size of the unit whose bytes are reversed to change the byte order. The real and
    /// imaginary parts of a complex number are reversed separately.
    pub(super) fn word_bytes(self) -> usize {
        if self.kind == 'c' { self.bytes / 2 } else { self.bytes }
    }
}

/// Writes NumPy's name for the type, such as `float64`.
impl fmt::Display for NumberType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.kind {
            'b' => return formatter.write_str("bool"),
            'i' => "int",
            'u' => "uint",
            'f' => "float",
            _ => "complex",
        };
        write!(formatter, "{name}{}", 8 * self.bytes)
    }
}

macro_rules! numbers {
    ($($kind:literal: $($number:ty),*;)*) => {$($(
        impl Sealed for $number {
            fn format() -> Format {
                let number = NumberType { kind: $kind, bytes: size_of::<Self>() };
                Format { number, extents: Vec::new() }
            }
        }
    )*)*};
}
numbers! {
    'i': i8, i16, i32, i64, isize;
    'u': u8, u16, u32, u64, usize;
    'f': f16, f32, f64;
    'c': Complex<f32>, Complex<f64>;
}

impl<T: Sealed, const N: usize> Sealed for [T; N] {
    fn format() -> Format {
        let mut format = T::format();
        format.extents.insert(0, N);
        format
    }
}

impl<T: Sealed, const N: usize> Sealed for Vector<T, N> {
    fn format() -> Format {
        <[T; N]>::format()
    }
}

impl<T: Sealed, const R: usize, const C: usize> Sealed for Matrix<T, R, C> {
    fn format() -> Format {
        <[[T; C]; R]>::format()
    }
}
