//! The scalar types of the IR, and the Rust types that map to them.

use std::fmt::Debug;

/// The type of an IR value. `usize` and `isize` are represented as `U64` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the Rust type of that name")]
pub enum ScalarType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl ScalarType {
    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an integer, signed or not.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The smallest and the largest value of an integer type.
    pub const fn limits(self) -> (i128, i128) {
        let values = 1 << (8 * self.size());
        if self.is_signed() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
    }

    /// Decodes an integer of this type from its 64-bit word, as [`Scalar::to_word`] encodes it.
    pub const fn integer(self, word: u64) -> i128 {
        if self.is_signed() { word as i64 as i128 } else { word as i128 }
    }
}

/// A scalar whose value is known while the kernel is traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// The constant's type.
    pub ty: ScalarType,
    /// The constant's bits, as [`Scalar::to_word`] returns them.
    pub word: u64,
}

impl Constant {
    /// The constant that holds `value`.
    pub fn new<T: Scalar>(value: T) -> Self {
        Self { ty: T::TYPE, word: value.to_word() }
    }
}

/// A primitive number of at most 64 bits, or a `bool`. All plain data in a kernel is made of
/// scalars.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "not a number, a `bool` or a View",
    note = "copy the numbers that the kernel needs into variables, and arrays into Views"
)]
pub trait Scalar: crate::Plain + Debug + Default + PartialOrd + sealed::Sealed {
    #[doc(hidden)]
    const TYPE: ScalarType;

    /// Returns the scalar's bits in the low end of a 64-bit word. Signed integers are
    /// sign-extended.
    #[doc(hidden)]
    fn to_word(self) -> u64;

    #[doc(hidden)]
    fn from_word(word: u64) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! scalars {
    ($($rust:ty => $ir:ident),*; |$value:ident| $to:expr; |$word:ident| $from:expr) => {$(
        impl sealed::Sealed for $rust {}

        impl Scalar for $rust {
            const TYPE: ScalarType = ScalarType::$ir;

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $from
            }
        }
    )*};
}

scalars! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64;
    |value| value as u64; |word| word as Self
}
scalars!(f32 => F32, f64 => F64; |value| value.to_bits() as _; |word| Self::from_bits(word as _));
scalars!(bool => Bool; |value| value.into(); |word| word as u8 != 0);

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Granum needs a 64-bit little-endian target, as its devices are");
