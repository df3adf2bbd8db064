//! The scalar types of matrices and vectors.

use std::fmt::Debug;

use granum::prelude::*;
use granum::{Arithmetic, Complex, Numbers};

/// The scalar type of a matrix or a vector: `f32`, `f64`, or a [`Complex`] of either. Its operators
/// and methods also work in kernels.
#[device]
pub trait Field: Arithmetic + Numbers + Element + PartialEq + Debug + sealed::Sealed {
    /// The type of the real and imaginary parts.
    type Real: Real;

    /// Whether the type is complex.
    const IS_COMPLEX: bool;

    /// Creates a number from its real and imaginary parts. A real type ignores the imaginary part.
    fn from_parts(real: Self::Real, imaginary: Self::Real) -> Self;

    /// The real part.
    fn real(self) -> Self::Real;

    /// The imaginary part.
    fn imaginary(self) -> Self::Real;

    /// The absolute value.
    fn magnitude(self) -> Self::Real;

    /// The square of the absolute value.
    fn squared_magnitude(self) -> Self::Real;

    /// Divides by `divisor`. The result is correct even if the squared magnitude of a complex
    /// `divisor` would overflow or underflow.
    fn over(self, divisor: Self) -> Self;

    /// Converts a real number, with an imaginary part of zero.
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

    /// Multiplies by a real number.
    fn times(self, factor: Self::Real) -> Self {
        Self::from_parts(self.real() * factor, self.imaginary() * factor)
    }

    /// Divides by a real number.
    fn divided_by(self, divisor: Self::Real) -> Self {
        Self::from_parts(self.real() / divisor, self.imaginary() / divisor)
    }

    /// Whether the number is zero.
    fn vanishes(self) -> bool {
        self.real() == Self::Real::ZERO && self.imaginary() == Self::Real::ZERO
    }

    /// Whether both the real part and the imaginary part are finite.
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

/// Returns the real or imaginary part of `value` that is infinite or NaN, if there is one.
pub(crate) fn non_finite_part<T: Field>(value: T) -> Option<f64> {
    [value.real(), value.imaginary()].into_iter().find(|part| !part.is_finite()).map(Number::cast)
}

pub(crate) use self::sealed::Summable;

mod sealed {
    pub trait Sealed: Summable + granum::AtomicAdd {}

    cfg_select! {
        feature = "mpi" => {
            /// A type that can be summed over MPI ranks.
            pub trait Summable: granum_mpi::Reducible {}
        }
        _ => {
            /// A type that could be summed over MPI ranks, if the `mpi` feature were enabled.
            pub trait Summable: granum::Element {}
        }
    }

    impl<T: Summable, const N: usize> Summable for [T; N] {}
}
