//! The elementary and special functions of dual numbers.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use space_core::device;

use crate::{Dual, RealField, SpecialFunctions};

#[device(crate = space_core)]
impl<T: RealField, const N: usize> RealField for Dual<T, N> {
    const EPSILON: Self = Self { value: T::EPSILON, derivatives: [T::ZERO; N] };
    const HAS_DERIVATIVES: bool = true;

    fn from_f64(value: f64) -> Self {
        Self::constant(T::from_f64(value))
    }

    fn to_f64(&self) -> f64 {
        self.value.to_f64()
    }

    fn sqrt(&self) -> Self {
        let x = self.value;
        let y = x.sqrt();
        self.chain(y, (y + y).recip())
    }

    fn exp(&self) -> Self {
        let x = self.value;
        let y = x.exp();
        self.chain(y, y)
    }

    fn ln(&self) -> Self {
        let x = self.value;
        self.chain(x.ln(), x.recip())
    }

    fn sin(&self) -> Self {
        let x = self.value;
        self.chain(x.sin(), x.cos())
    }

    fn cos(&self) -> Self {
        let x = self.value;
        self.chain(x.cos(), -x.sin())
    }

    fn cbrt(&self) -> Self {
        let x = self.value;
        let y = x.cbrt();
        self.chain(y, (T::from_f64(3.0) * y * y).recip())
    }

    fn tan(&self) -> Self {
        let x = self.value;
        let y = x.tan();
        self.chain(y, T::ONE + y * y)
    }

    fn asin(&self) -> Self {
        let x = self.value;
        self.chain(x.asin(), ((T::ONE - x) * (T::ONE + x)).sqrt().recip())
    }

    fn acos(&self) -> Self {
        let x = self.value;
        self.chain(x.acos(), -((T::ONE - x) * (T::ONE + x)).sqrt().recip())
    }

    fn atan(&self) -> Self {
        let x = self.value;
        self.chain(x.atan(), (T::ONE + x * x).recip())
    }

    fn exp_m1(&self) -> Self {
        let x = self.value;
        self.chain(x.exp_m1(), x.exp())
    }

    fn ln_1p(&self) -> Self {
        let x = self.value;
        self.chain(x.ln_1p(), (T::ONE + x).recip())
    }

    fn sinh(&self) -> Self {
        let x = self.value;
        self.chain(x.sinh(), x.cosh())
    }

    fn cosh(&self) -> Self {
        let x = self.value;
        self.chain(x.cosh(), x.sinh())
    }

    fn tanh(&self) -> Self {
        let x = self.value;
        self.chain(x.tanh(), x.cosh().powi(-2))
    }

    fn atan2(&self, other: Self) -> Self {
        let radius = self.value.hypot(other.value);
        let by_self = self.chain(self.value.atan2(other.value), other.value / radius / radius);
        by_self + other.chain(T::ZERO, -self.value / radius / radius)
    }

    fn powi(&self, exponent: i32) -> Self {
        let x = self.value;
        let slope = match exponent {
            0 => T::ZERO,
            i32::MIN => T::from_f64(f64::from(exponent)) * x.powi(exponent) / x,
            _ => T::from_f64(f64::from(exponent)) * x.powi(exponent - 1),
        };
        self.chain(x.powi(exponent), slope)
    }

    fn powf(&self, exponent: Self) -> Self {
        let x = self.value;
        let power = x.powf(exponent.value);
        let is_flat = x == T::ZERO && exponent.value == T::ZERO;
        let by_base =
            if is_flat { T::ZERO } else { exponent.value * x.powf(exponent.value - T::ONE) };
        let by_exponent = if power == T::ZERO { T::ZERO } else { power * x.ln() };
        self.chain(power, by_base) + exponent.chain(T::ZERO, by_exponent)
    }

    fn hypot(&self, other: Self) -> Self {
        let radius = self.value.hypot(other.value);
        self.chain(radius, self.value / radius) + other.chain(T::ZERO, other.value / radius)
    }
}

/// The derivatives are at most as precise as `f64`, whatever the precision of `T`.
#[device(crate = space_core)]
impl<T: RealField + SpecialFunctions, const N: usize> SpecialFunctions for Dual<T, N> {
    fn erf(self) -> Self {
        let x = self.value;
        self.chain(x.erf(), gaussian(x))
    }

    fn erfc(self) -> Self {
        let x = self.value;
        self.chain(x.erfc(), -gaussian(x))
    }

    fn gamma(self) -> Self {
        let x = self.value;
        let y = x.gamma();
        self.chain(y, y * digamma(x))
    }

    fn ln_gamma(self) -> Self {
        let x = self.value;
        self.chain(x.ln_gamma(), digamma(x))
    }
}

/// The derivative of the error function.
#[device(crate = space_core)]
fn gaussian<T: RealField>(x: T) -> T {
    T::from_f64(FRAC_2_SQRT_PI) * (-x * x).exp()
}

/// The smallest argument for which `digamma` uses its asymptotic series. From this argument on, the
/// first omitted term is below 1e-17.
const ASYMPTOTIC: f64 = 16.0;

/// The coefficients `B(2k) / 2k` of the asymptotic series, where `B` are the Bernoulli numbers. The
/// highest order comes first, for Horner's method.
const SERIES: [f64; 6] =
    [-691.0 / 32760.0, 1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];

/// The digamma function, which is the derivative of `ln_gamma`. The reflection formula makes the
/// argument positive, and the recurrence raises it until the asymptotic series applies.
#[device(crate = space_core)]
fn digamma<T: RealField>(argument: T) -> T {
    let mut x = argument;
    let mut sum = T::ZERO;
    if x <= T::ZERO {
        let pi = T::from_f64(PI);
        let fraction = x - T::from_f64(x.to_f64().round());
        sum = -pi / (pi * fraction).tan();
        x = T::ONE - x;
    }
    while x < T::from_f64(ASYMPTOTIC) {
        sum -= x.recip();
        x += T::ONE;
    }
    let step = (x * x).recip();
    let tail = SERIES.iter().fold(T::ZERO, |tail, &term| (tail + T::from_f64(term)) * step);
    sum + x.ln() - (x + x).recip() - tail
}
