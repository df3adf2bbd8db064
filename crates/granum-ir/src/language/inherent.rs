//! Gives the twins (tracing versions) of inherent methods precedence over the twins of a user's
//! trait, as Rust does for the methods themselves.
//!
//! The twins of the standard methods belong to traits. So in a tracing body, `x.exp()` would be
//! ambiguous if a `#[device]` trait also had an `exp`. To break the tie, twins are looked up on a
//! `Box` of the receiver. The traits here take that `Box` itself, so rustc finds them first. They
//! list only methods that take `self`, and are implemented only for the types on which Rust prefers
//! those methods to any other trait's.

use granum_macros::device;
use num_complex::Complex;

use super::complex::RealComplexTwins;
use super::methods::*;
use crate::number::{with_composed_real_methods, with_integer_methods, with_number_methods};
use crate::operation::with_real_functions;
use crate::{Integer, Number, Real};

/// Declares the trait `$name` with the given methods, and implements it for all types with the
/// bound.
macro_rules! inherent {
    ($name:ident: $bound:ident; $($method:ident($($list:tt)*) -> $result:ty $(= $_:ident)?;)*) => {
        #[device(crate = crate, __inherent)]
        pub trait $name: $bound {
            $(fn $method(self, $($list)*) -> $result;)*
        }

        impl<T: $bound> $name for T {}
    };
}

macro_rules! of_primitives {
    ($($methods:tt)*) => { inherent!(InherentPrimitive: Real; $($methods)*); };
}

macro_rules! of_reals {
    ($model:ty; $($methods:tt)*) => { inherent!(InherentReal: Real; $($methods)*); };
}

macro_rules! of_numbers {
    ($model:ty; $($methods:tt)*) => { inherent!(InherentNumber: Number; $($methods)*); };
}

macro_rules! of_integers {
    ($model:ty; $($methods:tt)*) => { inherent!(InherentInteger: Integer; $($methods)*); };
}

with_real_functions!(of_primitives, Self);
with_composed_real_methods!(of_reals, Self);
with_number_methods!(of_numbers, Self);
with_integer_methods!(of_integers, Self);

#[device(crate = crate, __inherent)]
pub trait InherentSigned: Integer {
    fn abs(self) -> Self;
    fn signum(self) -> Self;
    fn is_positive(self) -> bool;
    fn is_negative(self) -> bool;
}

impl InherentSigned for i8 {}
impl InherentSigned for i16 {}
impl InherentSigned for i32 {}
impl InherentSigned for i64 {}
impl InherentSigned for isize {}

#[device(crate = crate, __inherent)]
pub trait InherentComplex<T: Real>: RealComplexTwins<T> {
    fn finv(self) -> Complex<T>;
    fn fdiv(self, divisor: Complex<T>) -> Complex<T>;
    fn norm(self) -> T;
    fn arg(self) -> T;
    fn to_polar(self) -> (T, T);
    fn ln(self) -> Complex<T>;
    fn exp(self) -> Complex<T>;
    fn sqrt(self) -> Complex<T>;
    fn powf(self, exponent: T) -> Complex<T>;
    fn sin(self) -> Complex<T>;
    fn cos(self) -> Complex<T>;
    fn sinh(self) -> Complex<T>;
    fn cosh(self) -> Complex<T>;
    fn is_infinite(self) -> bool;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
}

impl InherentComplex<f32> for Complex<f32> {}
impl InherentComplex<f64> for Complex<f64> {}
