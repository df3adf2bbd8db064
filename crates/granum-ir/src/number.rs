//! The trait bounds that make a kernel generic over its number type. Every method of these traits
//! works in a kernel.
//!
//! The methods are listed once, in the `with_*_methods` macros. Each of those passes its list to
//! the macro `$then`, which declares the methods, implements them, or generates their twins (their
//! tracing versions).

use std::fmt::Display;
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use crate::operation::with_real_functions;
use crate::{Scalar, ScalarType};

/// Declares trait methods whose documentation links to the methods of the primitive type `$model`.
macro_rules! declare {
    ($model:ty; $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`", stringify!($model), "::", stringify!($name), "`].")]
        fn $name(self $(, $argument: $ty)*) -> $result;
    )*};
}

/// Implements trait methods by calling the inherent methods of `$model`.
macro_rules! forward {
    ($model:ty; $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty $(= $_:ident)?;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $argument: $ty)*) -> $result {
            <$model>::$name(self $(, $argument)*)
        }
    )*};
}

macro_rules! with_number_methods {
    ($then:ident, $model:ty) => {
        $then! {
            $model;
            midpoint(other: Self) -> Self;
            div_euclid(divisor: Self) -> Self;
            rem_euclid(divisor: Self) -> Self;
        }
    };
}

macro_rules! with_integer_methods {
    ($then:ident, $model:ty) => {
        $then! {
            $model;
            wrapping_add(other: Self) -> Self;
            wrapping_sub(other: Self) -> Self;
            wrapping_mul(other: Self) -> Self;
            saturating_add(other: Self) -> Self;
            saturating_sub(other: Self) -> Self;
            saturating_mul(other: Self) -> Self;
            checked_add(other: Self) -> Option<Self>;
            checked_sub(other: Self) -> Option<Self>;
            checked_mul(other: Self) -> Option<Self>;
            checked_div(divisor: Self) -> Option<Self>;
            abs_diff(other: Self) -> Self::Unsigned;
            pow(exponent: u32) -> Self;
            isqrt() -> Self;
            ilog2() -> u32;
            count_ones() -> u32;
            count_zeros() -> u32;
            leading_zeros() -> u32;
            leading_ones() -> u32;
            trailing_zeros() -> u32;
            trailing_ones() -> u32;
            rotate_left(count: u32) -> Self;
            rotate_right(count: u32) -> Self;
            reverse_bits() -> Self;
            swap_bytes() -> Self;
        }
    };
}

/// Lists the float methods that the IR has no operation for. Their twins are composed of other
/// operations.
macro_rules! with_composed_real_methods {
    ($then:ident, $model:ty) => {
        $then! {
            $model;
            clamp(min: Self, max: Self) -> Self;
            log(base: Self) -> Self;
            sin_cos() -> (Self, Self);
            to_bits() -> Self::Bits;
            fract() -> Self;
            round_ties_even() -> Self;
            asinh() -> Self;
            acosh() -> Self;
            atanh() -> Self;
            to_degrees() -> Self;
            to_radians() -> Self;
            next_up() -> Self;
            next_down() -> Self;
            is_sign_negative() -> bool;
            is_sign_positive() -> bool;
            is_normal() -> bool;
            is_subnormal() -> bool;
        }
    };
}

pub(crate) use {with_composed_real_methods, with_integer_methods, with_number_methods};

/// A primitive integer or float of at most 64 bits.
///
/// Use this bound for kernel code that works on both integers and floats.
///
/// ```
/// use granum::prelude::*;
///
/// #[device]
/// fn halved<T: Number>(x: T) -> T {
///     x / 2u8.cast::<T>()
/// }
///
/// fn main() -> Result<()> {
///     let halves = kernel!(|i| (halved(i), halved(f64::from(i))));
///     assert_eq!(Threads::new()?.parallel_reduce("halves", 0..4u32, Sum, halves)?, (2, 3.0));
///     Ok(())
/// }
/// ```
pub trait Number:
    Scalar
    + crate::Numbers
    + bytemuck::Pod
    + Display
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The lowest value: negative infinity for a float, and `MIN` for an integer.
    const LOWEST: Self;
    /// The highest value: infinity for a float, and `MAX` for an integer.
    const HIGHEST: Self;

    /// Converts like the `as` operator, but also works when either type is generic, as in
    /// `0.5.cast::<T>()`.
    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        let word = self.to_word();
        match Self::TYPE {
            ScalarType::F32 => U::nearest_to_float(f32::from_word(word).into()),
            ScalarType::F64 => U::nearest_to_float(f64::from_word(word)),
            ty if ty.is_signed() => U::nearest_to_signed(word as i64),
            _ => U::nearest_to_unsigned(word),
        }
    }

    with_number_methods!(declare, f64);

    #[doc(hidden)]
    fn nearest_to_float(value: f64) -> Self;
    #[doc(hidden)]
    fn nearest_to_signed(value: i64) -> Self;
    #[doc(hidden)]
    fn nearest_to_unsigned(value: u64) -> Self;
}

/// A primitive integer of at most 64 bits.
///
/// ```
/// use granum::prelude::*;
///
/// #[device]
/// fn hamming_distance<I: Integer>(a: I, b: I) -> u32 {
///     (a ^ b).count_ones()
/// }
///
/// fn main() -> Result<()> {
///     let distances = kernel!(|i| hamming_distance(i, 3));
///     assert_eq!(Threads::new()?.parallel_reduce("distances", 0..4u8, Sum, distances)?, 4);
///     Ok(())
/// }
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer of at most 64 bits")]
pub trait Integer:
    Number
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    /// The unsigned type of the same size.
    type Unsigned: Integer;
    /// The signed type of the same size.
    type Signed: Integer;

    /// The size in bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    with_integer_methods!(declare, u64);
}

/// A number of 32 or 64 bits, which every backend can update atomically.
pub trait AtomicNumber: Number {}

/// A type that every backend can add to atomically: an [`AtomicNumber`], a complex number, or an
/// array of either. Each component is added by a separate atomic operation.
pub trait AtomicAdd: crate::Numbers + bytemuck::Pod + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl<T: super::AtomicNumber> Sealed for T {}
    impl<T: super::Real> Sealed for num_complex::Complex<T> {}
    impl<T: Sealed, const N: usize> Sealed for [T; N] {}
}

impl<T: AtomicNumber> AtomicAdd for T {}
impl<T: Real> AtomicAdd for num_complex::Complex<T> {}
impl<T: AtomicAdd, const N: usize> AtomicAdd for [T; N] {}

impl AtomicNumber for i32 {}
impl AtomicNumber for i64 {}
impl AtomicNumber for isize {}
impl AtomicNumber for u32 {}
impl AtomicNumber for u64 {}
impl AtomicNumber for usize {}
impl AtomicNumber for f32 {}
impl AtomicNumber for f64 {}

macro_rules! declare_real {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $function:ident;)*) => {
        /// `f32` or `f64`. Use this bound for kernel code that works in either precision.
        ///
        /// ```
        /// use granum::prelude::*;
        ///
        /// #[device]
        /// fn circle_area<T: Real>(radius: T) -> T {
        ///     T::PI * radius.powi(2)
        /// }
        ///
        /// fn main() -> Result<()> {
        ///     let areas = kernel!(|i| (circle_area(i as f32), circle_area(i as f64)));
        ///     let largest = Threads::new()?.parallel_reduce("areas", 0..3, Max, areas)?;
        ///     assert_eq!(largest, (4.0 * std::f32::consts::PI, 4.0 * std::f64::consts::PI));
        ///     Ok(())
        /// }
        /// ```
        pub trait Real: AtomicNumber + Neg<Output = Self> {
            /// The distance from one to the next larger value.
            const EPSILON: Self;
            /// The smallest positive value that is not subnormal.
            const MIN_POSITIVE: Self;
            /// Not a number.
            const NAN: Self;
            /// π.
            const PI: Self;

            /// The unsigned integer of the same size.
            type Bits: Integer;

            /// See [`f64::from_bits`].
            fn from_bits(bits: Self::Bits) -> Self;

            /// Returns the reciprocal of the square root. A GPU uses a fast instruction, whose
            /// result may differ from `self.sqrt().recip()` in the last bits unless the policy is
            /// `strict`.
            // This takes `&self` so that method lookup prefers a user's own `rsqrt(self)`.
            #[inline(always)]
            fn rsqrt(&self) -> Self {
                self.sqrt().recip()
            }

            declare!(f64; $($name($($argument: $ty),*) -> $result;)*);
            with_composed_real_methods!(declare, f64);
        }
    };
}
with_real_functions!(declare_real, Self);

macro_rules! forward_real {
    ($($methods:tt)*) => { forward!(Self; $($methods)*); };
}

macro_rules! numbers {
    ($($ty:ty),*; $lowest:ident, $highest:ident) => {$(
        #[diagnostic::do_not_recommend]
        impl crate::Numbers for $ty {
            #[inline(always)]
            fn zip<Z: crate::Zip>(self, other: Self) -> Self {
                Z::apply(self, other)
            }
        }

        impl Number for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;

            with_number_methods!(forward, $ty);

            #[inline(always)]
            fn nearest_to_float(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn nearest_to_signed(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn nearest_to_unsigned(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}

macro_rules! integers {
    ($($signed:ty, $unsigned:ty;)*) => {$(
        numbers!($signed, $unsigned; MIN, MAX);

        impl Integer for $signed {
            type Unsigned = $unsigned;
            type Signed = $signed;
            with_integer_methods!(forward, $signed);
        }

        impl Integer for $unsigned {
            type Unsigned = $unsigned;
            type Signed = $signed;
            with_integer_methods!(forward, $unsigned);
        }
    )*};
}

macro_rules! reals {
    ($($ty:ident: $bits:ty),*) => {
        numbers!($($ty),*; NEG_INFINITY, INFINITY);
        $(impl Real for $ty {
            const EPSILON: Self = <$ty>::EPSILON;
            const MIN_POSITIVE: Self = <$ty>::MIN_POSITIVE;
            const NAN: Self = <$ty>::NAN;
            const PI: Self = std::$ty::consts::PI;
            type Bits = $bits;
            with_real_functions!(forward_real, Self);
            with_composed_real_methods!(forward, $ty);

            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                <$ty>::from_bits(bits)
            }
        })*
    };
}

integers!(i8, u8; i16, u16; i32, u32; i64, u64; isize, usize;);
reals!(f32: u32, f64: u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cast_is_the_as_operator() {
        assert_eq!((-1i8).cast::<u64>(), u64::MAX);
        assert_eq!(300u32.cast::<u8>(), 44);
        assert_eq!(1e10f32.cast::<i32>(), i32::MAX);
        assert_eq!(f64::NAN.cast::<u8>(), 0);
        // A conversion through `f64` would round twice, and end at 2^60.
        let above_half = (1u64 << 60) + (1 << 36) + 1;
        assert_eq!(above_half.cast::<f32>(), ((1u64 << 60) + (1 << 37)) as f32);
    }
}
