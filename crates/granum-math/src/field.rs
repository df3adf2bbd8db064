//! `RealField`, the trait for real scalars that users can implement for their own types.

use granum_ir::trace::{Comparable, Equality};
use space_core::{Arithmetic, Number, Real, device};

use crate::{One, Zero};

/// A real scalar with arithmetic, comparisons and the elementary functions, usable on the host and
/// in kernels.
///
/// `f32`, `f64` and [`Dual`](crate::Dual) implement this trait, so one generic function can compute
/// both values and derivatives:
///
/// ```
/// # use granum_math::{Dual, RealField};
/// fn logistic<T: RealField>(x: T) -> T {
///     (T::ONE + (-x).exp()).recip()
/// }
///
/// assert_eq!(logistic(0.0_f32), 0.5);
/// assert_eq!(logistic(Dual::<f64>::variable(0.0, 0)).derivatives, [0.25]);
/// ```
///
/// To implement the trait for a type of your own, derive `Value` and implement [`Zero`] and
/// [`One`]. Then put `#[device]` on the type's operators, on its `PartialEq` and `PartialOrd`, and
/// on its `impl RealField`. The provided methods are computed from the required ones in the type's
/// own arithmetic, so they preserve its precision and its derivatives.
///
/// The methods take `&self`. Where a method of `f32`, `f64` or [`Real`] has the same name, Rust
/// therefore prefers that method, which takes `self` by value.
#[device(crate = space_core)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not a real scalar")]
pub trait RealField:
    Arithmetic + Zero + One + PartialOrd + Equality<Self> + Comparable<Self>
{
    /// The machine epsilon: the difference between 1 and the next larger value.
    const EPSILON: Self;

    /// Whether a value that compares equal to zero may still have nonzero parts, such as the
    /// derivatives of a dual number.
    const HAS_DERIVATIVES: bool = false;

    /// Converts an `f64` constant to the nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// Converts the value to the nearest `f64`.
    fn to_f64(&self) -> f64;

    /// The square root.
    fn sqrt(&self) -> Self;

    /// The exponential function.
    fn exp(&self) -> Self;

    /// The natural logarithm.
    fn ln(&self) -> Self;

    /// The sine.
    fn sin(&self) -> Self;

    /// The cosine.
    fn cos(&self) -> Self;

    /// The four-quadrant arctangent of `self / other`: the angle of the point `(other, self)`.
    fn atan2(&self, other: Self) -> Self;

    /// Whether the value is NaN.
    #[allow(clippy::eq_op, reason = "NaN alone differs from itself")]
    fn is_nan(&self) -> bool {
        *self != *self
    }

    /// Whether the value is neither infinite nor NaN.
    fn is_finite(&self) -> bool {
        *self * Self::ZERO == Self::ZERO
    }

    /// The absolute value.
    fn abs(&self) -> Self {
        if *self < Self::ZERO { -*self } else { *self }
    }

    /// The smaller of the two values. If one is NaN, the result is the other.
    fn min(&self, other: Self) -> Self {
        if other < *self || self.is_nan() { other } else { *self }
    }

    /// The larger of the two values. If one is NaN, the result is the other.
    fn max(&self, other: Self) -> Self {
        if other > *self || self.is_nan() { other } else { *self }
    }

    /// The reciprocal, `1 / self`.
    fn recip(&self) -> Self {
        Self::ONE / *self
    }

    /// `self * factor + addend`. For `f32` and `f64` this is a fused multiply-add, with one
    /// rounding.
    fn mul_add(&self, factor: Self, addend: Self) -> Self {
        *self * factor + addend
    }

    /// Raises the value to an integer power.
    fn powi(&self, exponent: i32) -> Self {
        let mut power = Self::ONE;
        let mut square = *self;
        let mut bits = exponent.unsigned_abs();
        while bits != 0 {
            if bits & 1 == 1 {
                power *= square;
            }
            bits >>= 1;
            if bits != 0 {
                square *= square;
            }
        }
        if exponent < 0 { power.recip() } else { power }
    }

    /// Raises the value to a real power. If the value is negative, the exponent must be a whole
    /// number.
    fn powf(&self, exponent: Self) -> Self {
        if exponent == Self::ZERO {
            return Self::ONE;
        }
        if *self == Self::ZERO {
            return if exponent > Self::ZERO { Self::ZERO } else { self.abs().recip() };
        }
        let whole = exponent.to_f64().round();
        let base = if exponent == Self::from_f64(whole) { self.abs() } else { *self };
        let power = (base.ln() * exponent).exp();
        if *self < Self::ZERO && whole % 2.0 != 0.0 { -power } else { power }
    }

    /// The cube root.
    fn cbrt(&self) -> Self {
        let third = Self::from_f64(3.0).recip();
        if *self > Self::ZERO {
            self.powf(third)
        } else if *self < Self::ZERO {
            -(-*self).powf(third)
        } else {
            *self
        }
    }

    /// `sqrt(self * self + other * other)`, without overflow in the squares.
    fn hypot(&self, other: Self) -> Self {
        let large = self.abs().max(other.abs());
        if large == Self::ZERO || !large.is_finite() {
            return self.abs() + other.abs();
        }
        let x = *self / large;
        let y = other / large;
        large * (x * x + y * y).sqrt()
    }

    /// The tangent.
    fn tan(&self) -> Self {
        self.sin() / self.cos()
    }

    /// The arcsine.
    fn asin(&self) -> Self {
        self.atan2(((Self::ONE - *self) * (Self::ONE + *self)).sqrt())
    }

    /// The arccosine.
    fn acos(&self) -> Self {
        ((Self::ONE - *self) * (Self::ONE + *self)).sqrt().atan2(*self)
    }

    /// The arctangent.
    fn atan(&self) -> Self {
        self.atan2(Self::ONE)
    }

    /// `exp(self) - 1`, computed so that it stays accurate near zero.
    fn exp_m1(&self) -> Self {
        let power = self.exp();
        if power == Self::ONE {
            *self
        } else if self.abs() < Self::ONE {
            // The rounding error of `power` cancels in this quotient.
            (power - Self::ONE) * *self / power.ln()
        } else {
            power - Self::ONE
        }
    }

    /// `ln(1 + self)`, computed so that it stays accurate near zero.
    fn ln_1p(&self) -> Self {
        let sum = Self::ONE + *self;
        if sum == Self::ONE {
            *self
        } else if self.abs() < Self::ONE {
            sum.ln() * *self / (sum - Self::ONE)
        } else {
            sum.ln()
        }
    }

    /// The hyperbolic sine.
    fn sinh(&self) -> Self {
        (self.exp_m1() - (-*self).exp_m1()) * Self::from_f64(0.5)
    }

    /// The hyperbolic cosine.
    fn cosh(&self) -> Self {
        (self.exp() + (-*self).exp()) * Self::from_f64(0.5)
    }

    /// The hyperbolic tangent.
    fn tanh(&self) -> Self {
        let two = Self::from_f64(2.0);
        let excess = (-two * self.abs()).exp_m1();
        let size = -excess / (excess + two);
        if *self < Self::ZERO { -size } else { size }
    }
}

macro_rules! of_floats {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        #[device(crate = space_core)]
        impl<T: Real> RealField for T {
            const EPSILON: T = <T as Real>::EPSILON;

            fn from_f64(value: f64) -> T {
                value.cast()
            }

            fn to_f64(&self) -> f64 {
                (*self).cast()
            }

            $(fn $name(&self $(, $argument: $ty)*) -> $result {
                (*self).$name($($argument),*)
            })*
        }
    };
}

of_floats! {
    sqrt() -> T;
    exp() -> T;
    ln() -> T;
    sin() -> T;
    cos() -> T;
    atan2(other: T) -> T;
    is_nan() -> bool;
    is_finite() -> bool;
    abs() -> T;
    min(other: T) -> T;
    max(other: T) -> T;
    mul_add(factor: T, addend: T) -> T;
    powi(exponent: i32) -> T;
    powf(exponent: T) -> T;
    cbrt() -> T;
    hypot(other: T) -> T;
    tan() -> T;
    asin() -> T;
    acos() -> T;
    atan() -> T;
    exp_m1() -> T;
    ln_1p() -> T;
    sinh() -> T;
    cosh() -> T;
    tanh() -> T;
}
