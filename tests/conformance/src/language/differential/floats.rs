//! Compares every operator, cast and method of floats and complex numbers with plain Rust. The
//! tolerances, in units in the last place (ULPs), are those of `docs/language.md`.

#![allow(unstable_name_collisions, reason = "the reference calls `erf` outside a kernel")]

use granum::Complex;
use granum::math::SpecialFunctions;
use granum::prelude::*;

use super::table::{Observed, Outcome, Reference, Row, Table, compare, put, table};
use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: floats_agree, complex_arithmetic_agrees, complex_functions_agree]
}

macro_rules! floats {
    ($($name:ident $complex:ident $ty:ident;)*) => {$(
        table! {
            $name, |a, b, wraps| {
                let (a, b, n) = (<$ty>::from_bits(a[0] as _), <$ty>::from_bits(b[0] as _), b[1]);
                let mut assigned = a;
                assigned *= b;
                assigned += 0.1;
                assigned /= b;
                assigned -= a;
                assigned %= 3.0;
            }
            0: [
                a + b, a - b, a * b, a / b, a % b, -a, assigned,
                // Each of these results changes if a compiler fuses or reorders the operations.
                a * b + 0.1, a * a - b * b, a / 3.0, (a + 1e10) - 1e10, a * 0.0, a + 0.0,
                a.powi(2) - b,
                a == b, a != b, a < b, a <= b, a > b, a >= b,

                a as i8, a as i16, a as i32, a as i64, a as isize,
                a as u8, a as u16, a as u32, a as u64, a as usize,
                a as f32, a as f64, a.cast::<u32>(), a.cast::<f32>(), a.to_bits(),

                a.abs(), a.signum(), a.copysign(b), a.recip(), a.sqrt(), a.rsqrt(), a.mul_add(b, 0.1),
                a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(),
                // Rust does not specify which of two zeros is smaller.
                a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-b, b) => if b > 0.0,
                a.midpoint(b), a.div_euclid(b), a.rem_euclid(b), a.next_up(), a.next_down(),
                a.to_degrees(), a.to_radians(), a.powi(n as i32 % 9 - 4),
                a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(),
                a.is_sign_positive(), a.is_sign_negative(),
            ]
            8: [
                a.cbrt(), a.hypot(b), a.exp(), a.exp2(), a.exp_m1(),
                a.ln(), a.ln_1p(), a.log2(), a.log10(),
                a.sin(), a.cos(), a.sin_cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b),
                a.sinh(), a.cosh(), a.tanh(),
            ]
            32: [a.erf(), a.erfc(), a.gamma(), a.ln_gamma() => if a > 0.0]
            20: [
                a.powf(b), a.log(b), a.atanh(),
                // For larger arguments, the standard library's functions overflow.
                a.asinh() => if (2.0 * a).is_finite() == a.is_finite(),
                a.acosh() => if (2.0 * a).is_finite() == a.is_finite(),
            ]
        }

        table! {
            $complex, |a, b, wraps| {
                let z = Complex::new(<$ty>::from_bits(a[0] as _), <$ty>::from_bits(a[1] as _));
                let w = Complex::new(<$ty>::from_bits(b[0] as _), <$ty>::from_bits(b[1] as _));
                let (x, mut by_complex, mut by_real) = (w.re, z, z);
                by_complex *= w;
                by_complex += z;
                by_complex /= w;
                by_complex -= w;
                by_real *= x;
                by_real += x;
                by_real /= x;
                by_real -= x;
            }
            0: [
                z + w, z - w, z * w, z / w, -z, z == w, z != w, by_complex, by_real,
                z + x, z - x, z * x, z / x, x + z, x - z, x * z, x / z,
                z.conj(), z.inv(), z.scale(x), z.unscale(x), z.norm_sqr(), z.l1_norm(),
                z.powu(0), z.powu(6), z.powi(-3), z.is_nan(), z.is_finite(), z.is_infinite(),
            ]
        }
    )*};
}

floats! {
    F32 Complex32 f32;
    F64 Complex64 f64;
}

table! {
    Functions, |a, b, wraps| {
        let z = Complex::new(f64::from_bits(a[0]), f64::from_bits(b[0]));
        // Near a zero of the real or imaginary part, a small error in the angle can be arbitrarily
        // many ULPs of that part.
        let tame = z.re > 0.4 && z.re < 3.0 && z.im.abs() < 3.0;
    }
    8: [z.norm(), z.arg(), z.to_polar(), Complex::cis(z.re), z.ln().im]
    20: [z.finv(), z.exp(), z.sin(), z.cos(), z.sinh(), z.cosh(), Complex::from_polar(z.re, z.im)]
    64: [
        z.sqrt() => if tame || z.re == 0.0 || z.im == 0.0,
        z.powf(0.5) => if tame,
        z.fdiv(Complex::new(1e200, 0.0)) => if tame,
        z.ln().re => if z.norm() > 2.0,
    ]
}

/// Returns the edge cases of `T`: zeros, subnormals, rounding ties, the limits of `T` and of the
/// integer types, infinities and NaN.
fn edges<T: Real>() -> Vec<T> {
    let plain = [0.0, 1e-5, 0.1, 0.5, 0.9, 1.0, 1.5, 2.5, 3.0, 20.0, 128.5, 255.9, 32768.0, 1e22];
    // For the negatives of these values, the gamma function underflows to zeros of opposite signs.
    let underflows = [200.5, 201.5].map(Number::cast);
    let limits = [31, 32, 63, 64].map(|bits| 2f64.powi(bits).cast());
    let (one, two) = (T::ONE, T::ONE + T::ONE);
    let largest = (one - T::EPSILON / two) * two * two / T::MIN_POSITIVE;
    let of_the_type = [
        T::MIN_POSITIVE * T::EPSILON,
        T::MIN_POSITIVE * (one - T::EPSILON),
        T::MIN_POSITIVE,
        (one - T::EPSILON / two) / two,
        one / T::EPSILON + one,
        largest,
        T::HIGHEST,
    ];
    assert!(largest.is_finite() && !(largest * (one + T::EPSILON)).is_finite());
    let sizes = [&plain.map(Number::cast)[..], &underflows, &limits, &of_the_type].concat();
    sizes.into_iter().flat_map(|size| [size, -size]).chain([T::NAN]).collect()
}

/// Returns the bits of each edge case, paired with its position in the list.
fn numbered<T: Real>() -> Vec<[u64; 2]> {
    (0..).zip(edges::<T>()).map(|(position, value)| [bits(value), position]).collect()
}

fn floats_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare::<E, F32>(exec, &numbered::<f32>())?;
    compare::<E, F64>(exec, &numbered::<f64>())
}

fn complex_arithmetic_agrees<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn points<T: Real>() -> Vec<[u64; 2]> {
        let parts = [T::ZERO, -T::ZERO, 0.1.cast(), -T::PI, T::MIN_POSITIVE, T::HIGHEST, T::NAN];
        parts.iter().flat_map(|re| parts.map(|im| [bits(*re), bits(im)])).collect()
    }

    compare::<E, Complex32>(exec, &points::<f32>())?;
    compare::<E, Complex64>(exec, &points::<f64>())
}

fn complex_functions_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let sizes = [0.0, 0.5, 1.0, 2.5, 20.0, f64::INFINITY];
    let parts = sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]);
    compare::<E, Functions>(exec, &parts.map(|part| [bits(part), 0]).collect::<Vec<_>>())
}

fn bits<T: Real>(value: T) -> u64 {
    value.to_bits().cast()
}
