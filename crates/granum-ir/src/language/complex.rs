//! The twins (tracing versions) of the methods and operators of `num_complex::Complex`. Each twin
//! performs its operations in the same order as the native function, so that both round alike.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use granum_macros::device;
use num_complex::Complex;

use crate::trace::{Binary, Traced, Unary, Update, op, referent};
use crate::{Number, Plain, Real};

macro_rules! arithmetic {
    ($($bound:tt)*) => {
        /// A type whose `+`, `-`, `*`, `/`, negation and compound assignments work in kernels: a
        /// signed number, a complex number, or any other type with `#[device]` operators.
        ///
        /// Use this bound for code that is generic over real and complex numbers.
        ///
        /// ```
        /// use granum::prelude::*;
        /// use granum::{Arithmetic, Complex};
        ///
        /// #[device]
        /// fn square<T: Arithmetic>(x: T) -> T {
        ///     x * x
        /// }
        ///
        /// fn main() -> Result<()> {
        ///     let squares = kernel!(|_| (square(3.0), square(Complex::new(0.0, 2.0))));
        ///     let (real, complex) = Threads::new()?.parallel_reduce("squares", 0..1, Sum, squares)?;
        ///     assert_eq!((real, complex), (9.0, Complex::new(-4.0, 0.0)));
        ///     Ok(())
        /// }
        /// ```
        pub trait Arithmetic: $($bound)* {}

        impl<T: $($bound)*> Arithmetic for T {}
    };
}

arithmetic! {
    Plain
        + Neg<Output = Self> + Unary<op::Neg, Self>
        + Add<Output = Self> + Binary<op::Add, Self, Self> + AddAssign + Update<op::Add, Self>
        + Sub<Output = Self> + Binary<op::Sub, Self, Self> + SubAssign + Update<op::Sub, Self>
        + Mul<Output = Self> + Binary<op::Mul, Self, Self> + MulAssign + Update<op::Mul, Self>
        + Div<Output = Self> + Binary<op::Div, Self, Self> + DivAssign + Update<op::Div, Self>
}

#[device(crate = crate, __twins = ComplexTwins)]
impl<T: Number> Complex<T> {
    fn new(re: T, im: T) -> Complex<T> {
        Complex { re, im }
    }

    fn i() -> Complex<T> {
        Complex { re: T::ZERO, im: T::ONE }
    }

    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn scale(&self, factor: T) -> Complex<T> {
        Complex { re: self.re * factor, im: self.im * factor }
    }

    fn unscale(&self, divisor: T) -> Complex<T> {
        Complex { re: self.re / divisor, im: self.im / divisor }
    }
}

#[device(crate = crate, __twins = RealComplexTwins)]
impl<T: Real> Complex<T> {
    fn conj(&self) -> Complex<T> {
        Complex { re: self.re, im: -self.im }
    }

    fn inv(&self) -> Complex<T> {
        self.conj().unscale(self.norm_sqr())
    }

    fn finv(self) -> Complex<T> {
        let norm = self.norm();
        self.conj().unscale(norm).unscale(norm)
    }

    fn fdiv(self, divisor: Complex<T>) -> Complex<T> {
        product(self, divisor.finv())
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn from_polar(radius: T, angle: T) -> Complex<T> {
        Complex::<T>::cis(angle).scale(radius)
    }

    fn cis(angle: T) -> Complex<T> {
        Complex { re: angle.cos(), im: angle.sin() }
    }

    fn ln(self) -> Complex<T> {
        Complex { re: self.norm().ln(), im: self.arg() }
    }

    fn exp(self) -> Complex<T> {
        let Complex { re, im } = self;
        if re.is_nan() && im == T::ZERO {
            self
        } else if re == T::LOWEST && !im.is_finite() {
            Complex { re: T::ZERO, im: T::ZERO }
        } else if re == T::HIGHEST && (im == T::ZERO || !im.is_finite()) {
            Complex { re, im: if im.is_infinite() { T::NAN } else { im } }
        } else {
            Complex::<T>::from_polar(re.exp(), im)
        }
    }

    fn sqrt(self) -> Complex<T> {
        let Complex { re, im } = self;
        let half = 0.5f32.cast::<T>();
        match (im == T::ZERO, re.is_sign_positive()) {
            (true, true) => Complex { re: re.sqrt(), im },
            (true, false) => Complex { re: T::ZERO, im: (-re).sqrt().copysign(im) },
            _ if re == T::ZERO => {
                Complex { re: (im.abs() * half).sqrt(), im: (im.abs() * half).sqrt().copysign(im) }
            }
            _ => Complex::<T>::from_polar(self.norm().sqrt(), self.arg() * half),
        }
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn powu(&self, mut exponent: u32) -> Complex<T> {
        let mut square = *self;
        let mut power = None::<Complex<T>>;
        while exponent != 0 {
            if exponent & 1 == 1 {
                power = Some(power.map_or(square, |power| product(power, square)));
            }
            square = product(square, square);
            exponent >>= 1;
        }
        power.unwrap_or(Complex { re: T::ONE, im: T::ZERO })
    }

    fn powi(&self, exponent: i32) -> Complex<T> {
        (if exponent < 0 { self.inv() } else { *self }).powu(exponent.unsigned_abs())
    }

    fn powf(self, exponent: T) -> Complex<T> {
        if exponent == T::ZERO {
            return Complex { re: T::ONE, im: T::ZERO };
        }
        Complex::<T>::from_polar(self.norm().powf(exponent), self.arg() * exponent)
    }

    fn sin(self) -> Complex<T> {
        Complex { re: self.re.sin() * self.im.cosh(), im: self.re.cos() * self.im.sinh() }
    }

    fn cos(self) -> Complex<T> {
        Complex { re: self.re.cos() * self.im.cosh(), im: -self.re.sin() * self.im.sinh() }
    }

    fn sinh(self) -> Complex<T> {
        Complex { re: self.re.sinh() * self.im.cos(), im: self.re.cosh() * self.im.sin() }
    }

    fn cosh(self) -> Complex<T> {
        Complex { re: self.re.cosh() * self.im.cos(), im: self.re.sinh() * self.im.sin() }
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && !self.is_finite()
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }
}

#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is used")]
fn product<T: Number>(z: Complex<T>, w: Complex<T>) -> Complex<T> {
    Complex { re: z.re * w.re - z.im * w.im, im: z.re * w.im + z.im * w.re }
}

/// Defines an operator's twins for operands that are references, such as the items of `iter()`.
macro_rules! by_reference {
    ($operator:ident: $($left:ty, $right:ty;)* => $plain:ty) => {$(
        impl<T: Number> Binary<op::$operator, $right, Complex<T>> for $left {
            fn trace(left: Traced<Self>, right: Traced<$right>) -> Traced<Complex<T>> {
                <Complex<T> as Binary<op::$operator, $plain, _>>::trace(referent(left), referent(right))
            }
        }
    )*};
}

/// Defines the twins of each operator and of its compound assignment.
macro_rules! operators {
    ($($operator:ident, $assigning:ident: |$z:ident, $w:ident: $right:ty| $body:block)*) => {$(
        #[device(crate = crate, __twins = None)]
        impl<T: Number> $operator<$right> for Complex<T> {
            type Output = Complex<T>;

            fn apply($z: Self, $w: $right) -> Complex<T> $body
        }

        #[device(crate = crate, __twins = None)]
        impl<T: Number> $assigning<$right> for Complex<T> {
            fn apply(place: &mut Self, $w: $right) {
                let $z = *place;
                *place = $body;
            }
        }

        by_reference!($operator: &Complex<T>, $right; Complex<T>, &$right; &Complex<T>, &$right; => $right);

        impl<T: Number> Update<op::$operator, &$right> for Complex<T> {
            fn trace(place: Traced<&mut Self>, right: Traced<&$right>) -> Traced<()> {
                <Self as Update<op::$operator, $right>>::trace(place, referent(right))
            }
        }
    )*};
}

operators! {
    Add, AddAssign: |z, w: Complex<T>| { Complex { re: z.re + w.re, im: z.im + w.im } }
    Sub, SubAssign: |z, w: Complex<T>| { Complex { re: z.re - w.re, im: z.im - w.im } }
    Mul, MulAssign: |z, w: Complex<T>| { product(z, w) }
    Div, DivAssign: |z, w: Complex<T>| {
        let re = z.re * w.re + z.im * w.im;
        let im = z.im * w.re - z.re * w.im;
        Complex { re, im }.unscale(w.norm_sqr())
    }
    Add, AddAssign: |z, x: T| { Complex { re: z.re + x, im: z.im } }
    Sub, SubAssign: |z, x: T| { Complex { re: z.re - x, im: z.im } }
    Mul, MulAssign: |z, x: T| { z.scale(x) }
    Div, DivAssign: |z, x: T| { z.unscale(x) }
}

/// Defines the twins of the operators that have a real number on the left.
macro_rules! mixed {
    ($($operator:ident: |$x:ident, $z:ident| $body:block)*) => {$(
        #[device(crate = crate, __twins = None)]
        impl<T: Number> $operator<Complex<T>> for T {
            type Output = Complex<T>;

            fn apply($x: T, $z: Complex<T>) -> Complex<T> $body
        }
    )*};
}

mixed! {
    Add: |x, z| { Complex { re: x + z.re, im: z.im } }
    Sub: |x, z| { Complex { re: x - z.re, im: T::ZERO - z.im } }
    Mul: |x, z| { Complex { re: x * z.re, im: x * z.im } }
    Div: |x, z| { Complex { re: x * z.re / z.norm_sqr(), im: T::ZERO - x * z.im / z.norm_sqr() } }
}

#[device(crate = crate, __twins = None)]
impl<T: Number + Neg<Output = T>> Neg for Complex<T> {
    type Output = Complex<T>;

    fn neg(self) -> Complex<T> {
        Complex { re: -self.re, im: -self.im }
    }
}

#[device(crate = crate, __twins = None)]
impl<T: Number> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}
