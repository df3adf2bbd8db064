//! The twins (tracing versions) of the methods of `f32` and `f64`.

use granum_macros::device;

use crate::operation::with_real_functions;
use crate::trace::{math, overflow_as_caller, reinterpret};
use crate::{MathFunction, Number, Real};

macro_rules! primitives {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $function:ident;)*) => {
        // The bound is `Number` because integers also have `abs`, `signum`, `min` and `max`.
        #[device(crate = crate, __twins = PrimitiveTwins)]
        impl<T: Number> T {$(
            fn $name(self $(, $argument: $ty)*) -> $result {
                __bodies!(overflow_as_caller());
                __bodies!(math(
                    MathFunction::$function,
                    &[self.retyped() $(, $argument.retyped())*]
                ))
            }
        )*}
    };
}

with_real_functions!(primitives, T);

#[device(crate = crate, __twins = RealTwins)]
impl<T: Real> T {
    fn to_bits(self) -> T::Bits {
        __bodies!(reinterpret(self))
    }

    fn from_bits(bits: T::Bits) -> T {
        __bodies!(reinterpret(bits))
    }

    fn rsqrt(&self) -> T {
        __bodies!(math(MathFunction::Rsqrt, &[self.retyped()]))
    }

    fn fract(self) -> T {
        self - self.trunc()
    }

    fn round_ties_even(self) -> T {
        let half = 0.5f32.cast::<T>();
        if self.fract().abs() == half { (self * half).round() / half } else { self.round() }
    }

    fn log(self, base: T) -> T {
        self.ln() / base.ln()
    }

    fn sin_cos(self) -> (T, T) {
        (self.sin(), self.cos())
    }

    fn asinh(self) -> T {
        let size = self.abs();
        let large = size > T::EPSILON.recip();
        (if large {
            size.ln() + 2f32.cast::<T>().ln()
        } else {
            (size + size * size / (T::ONE + size.hypot(T::ONE))).ln_1p()
        })
        .copysign(self)
    }

    fn acosh(self) -> T {
        let above = self - T::ONE;
        match (self < T::ONE, self > T::EPSILON.recip()) {
            (true, _) => above.sqrt(),
            (_, true) => self.ln() + 2f32.cast::<T>().ln(),
            _ => (above + (above * (self + T::ONE)).sqrt()).ln_1p(),
        }
    }

    fn atanh(self) -> T {
        let size = self.abs();
        (0.5f32.cast::<T>() * ((size + size) / (T::ONE - size)).ln_1p()).copysign(self)
    }

    fn to_degrees(self) -> T {
        self * const { 180.0 / std::f64::consts::PI }.cast::<T>()
    }

    fn to_radians(self) -> T {
        self * (T::PI / 180f32.cast::<T>())
    }

    fn is_sign_negative(self) -> bool {
        T::ONE.copysign(self) < T::ZERO
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn is_normal(self) -> bool {
        self.is_finite() && self.abs() >= T::MIN_POSITIVE
    }

    fn is_subnormal(self) -> bool {
        self != T::ZERO && self.abs() < T::MIN_POSITIVE
    }

    fn next_up(self) -> T {
        let bits = self.to_bits();
        let one = <T::Bits as Number>::ONE;
        if self.is_nan() || self == T::HIGHEST {
            self
        } else {
            T::from_bits(if self == T::ZERO {
                one
            } else if self > T::ZERO {
                bits + one
            } else {
                bits - one
            })
        }
    }

    fn next_down(self) -> T {
        -(-self).next_up()
    }
}
