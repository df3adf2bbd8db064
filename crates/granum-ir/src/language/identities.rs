//! The identity elements of `+` and `*`, from which sums and products of any type start.

use num_complex::Complex;

use crate::{Number, Plain};

/// A type with an identity element for `+`. In a kernel, an iterator's `sum` starts from it, and so
/// does [`SumByAdd`](crate::SumByAdd), which has an example.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot start a sum of `{Self}`",
    note = "implement `granum::math::Zero` for it, or use `fold`"
)]
pub trait Zero: Plain {
    /// The identity of `+`.
    const ZERO: Self;

    /// Returns what the standard library's `sum` returns for no items. For floats, that is negative
    /// zero.
    #[doc(hidden)]
    #[inline(always)]
    fn empty_sum() -> Self {
        Self::ZERO
    }
}

/// A type with an identity element for `*`. In a kernel, an iterator's `product` starts from it,
/// and so does [`ProductByMul`](crate::ProductByMul).
#[diagnostic::on_unimplemented(
    message = "a kernel cannot start a product of `{Self}`",
    note = "implement `granum::math::One` for it, or use `fold`"
)]
pub trait One: Plain {
    /// The identity of `*`.
    const ONE: Self;
}

impl<T: Number> Zero for T {
    const ZERO: T = <T as Number>::ZERO;

    #[inline(always)]
    fn empty_sum() -> T {
        (-0f64).cast()
    }
}

impl<T: Number> One for T {
    const ONE: T = <T as Number>::ONE;
}

impl<T: Number> Zero for Complex<T> {
    const ZERO: Self = Complex::new(T::ZERO, T::ZERO);
}

impl<T: Number> One for Complex<T> {
    const ONE: Self = Complex::new(T::ONE, T::ZERO);
}
