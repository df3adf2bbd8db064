//! The numbers that matrices and vectors hold.

use std::fmt::Debug;

use granum::prelude::*;
use granum::{Arithmetic, Complex, Numbers};

/// `f32`, `f64`, or a [`Complex`] of either. Its operators and methods work in kernels.
#[device]
pub trait Field: Arithmetic + Numbers + Element + PartialEq + Debug + sealed::Sealed {
    /// The type of its parts.
    type Real: Real;

    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;

    /// The number with these parts. A real type drops the second.
    fn from_parts(real: Self::Real, imaginary: Self::Real) -> Self;

    /// The real part.
    fn real(self) -> Self::Real;

    /// The imaginary part.
    fn imaginary(self) -> Self::Real;

    /// The absolute value.
    fn magnitude(self) -> Self::Real;

    /// Its square.
    fn squared_magnitude(self) -> Self::Real;

    /// The quotient, also where the square of `divisor` overflows or underflows.
    fn over(self, divisor: Self) -> Self;

    /// The number with no imaginary part.
    fn from_real(real: Self::Real) -> Self {
        Self::from_parts(real, Self::Real::ZERO)
    }

    /// Zero.
    fn zero() -> Self {
        Self::from_real(Self::Real::ZERO)
    }

    /// One.
    fn one() -> Self {
        Self::from_real(Self::Real::ONE)
    }

    /// The complex conjugate.
    fn conjugate(self) -> Self {
        Self::from_parts(self.real(), -self.imaginary())
    }

    /// The product with a real number.
    fn times(self, factor: Self::Real) -> Self {
        Self::from_parts(self.real() * factor, self.imaginary() * factor)
    }

    /// The quotient by a real number.
    fn divided_by(self, divisor: Self::Real) -> Self {
        Self::from_parts(self.real() / divisor, self.imaginary() / divisor)
    }

    /// Whether both parts are zero.
    fn vanishes(self) -> bool {
        self.real() == Self::Real::ZERO && self.imaginary() == Self::Real::ZERO
    }

    /// Whether neither part is infinite or NaN.
    fn has_finite_parts(self) -> bool {
        self.real().is_finite() && self.imaginary().is_finite()
    }
}

macro_rules! reals {
    ($($ty:ty),*) => {$(
        #[device]
        impl Field for $ty {
            type Real = $ty;

            const IS_COMPLEX: bool = false;

            fn from_parts(real: $ty, _imaginary: $ty) -> $ty {
                real
            }

            fn real(self) -> $ty {
                self
            }

            fn imaginary(self) -> $ty {
                0.0
            }

            fn magnitude(self) -> $ty {
                self.abs()
            }

            fn squared_magnitude(self) -> $ty {
                self * self
            }

            fn over(self, divisor: $ty) -> $ty {
                self / divisor
            }
        }

        #[device]
        impl Field for Complex<$ty> {
            type Real = $ty;

            const IS_COMPLEX: bool = true;

            fn from_parts(real: $ty, imaginary: $ty) -> Self {
                Complex { re: real, im: imaginary }
            }

            fn real(self) -> $ty {
                self.re
            }

            fn imaginary(self) -> $ty {
                self.im
            }

            fn magnitude(self) -> $ty {
                self.re.hypot(self.im)
            }

            fn squared_magnitude(self) -> $ty {
                self.re * self.re + self.im * self.im
            }

            fn over(self, divisor: Self) -> Self {
                let size = divisor.re.abs().max(divisor.im.abs());
                (self / divisor.divided_by(size)).divided_by(size)
            }
        }

        impl Summable for $ty {}
        impl Summable for Complex<$ty> {}
        impl sealed::Sealed for $ty {}
        impl sealed::Sealed for Complex<$ty> {}
    )*};
}

reals!(f32, f64);

/// A part of `value` that is infinite or NaN, if it has one.
pub(crate) fn non_finite_part<T: Field>(value: T) -> Option<f64> {
    [value.real(), value.imaginary()].into_iter().find(|part| !part.is_finite()).map(Number::cast)
}

pub(crate) use self::sealed::Summable;

mod sealed {
    pub trait Sealed: Summable + granum::AtomicAdd {}

    cfg_select! {
        feature = "mpi" => {
            /// What can be summed over ranks.
            pub trait Summable: granum_mpi::Reducible {}
        }
        _ => {
            /// What could be summed over ranks.
            pub trait Summable: granum::Element {}
        }
    }

    impl<T: Summable, const N: usize> Summable for [T; N] {}
}
