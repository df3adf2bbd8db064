//! Checks arithmetic, casts and math functions, by comparing expressions in a kernel with the same
//! expressions compiled as plain Rust.

use anyhow::Result;
use granum::prelude::{ExecutionSpace, Number, Policy, Real, kernel};

use super::compare::Table;
use crate::bench::random::mix;

/// The number of random pairs of inputs in a table. An inexact division gets about a quarter of
/// them wrong.
const RANDOM_PAIRS: u64 = 1000;
/// The largest errors that `docs/language.md` allows in the math functions and in `powf`, in units
/// in the last place (ULPs) from the host's result.
const FUNCTION_ULPS: u64 = 8;
const POWER_ULPS: u64 = 20;

/// Evaluates expressions for each pair of inputs in a kernel with a `strict()` policy, and returns
/// the results as a [`Table`].
macro_rules! table {
    ($exec:ident, $inputs:ident, |$a:ident, $b:ident| -> $result:ty [$($expression:expr,)*]) => {{
        let pairs = $exec.view_from_slice("inputs", &$inputs)?;
        let mut results = $exec.new_view("results", pairs.len())?;
        let evaluate = kernel!(|i| {
            let [$a, $b] = pairs[i];
            results[i] = [$(($expression) as $result,)*];
        });
        $exec.parallel_for("expressions", (0..pairs.len()).strict(), evaluate)?;
        Table {
            expressions: [$(stringify!($expression),)*],
            inputs: &$inputs,
            found: results.to_vec()?,
            plain: |[$a, $b]| [$(($expression) as $result,)*],
        }
    }};
}

pub(super) fn integer_arithmetic<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let inputs = integers();
    let table = table!(exec, inputs, |a, b| -> i64 [
        a.wrapping_add(b),
        a.wrapping_mul(b),
        a.saturating_mul(b),
        a.checked_div(b).unwrap_or(7),
        a.checked_rem(b).unwrap_or(7),
        (a as u64).checked_div(b as u64).unwrap_or(7),
        (a as u64) < (b as u64),
        (a as i32).wrapping_mul(b as i32),
        (a as i32).wrapping_add(1) > (a as i32),
        (a as i32).wrapping_abs(),
        (a as i32).checked_div(b as i32).unwrap_or(7),
        (a as u32).checked_rem(b as u32).unwrap_or(7),
        (a as u32) / 7,
        (a as u16).wrapping_mul(b as u16),
        (a as i16).saturating_sub(b as i16),
        (a as i8).wrapping_add(b as i8),
    ]);
    table.judge(|_, found, expected| found == expected)
}

pub(super) fn integer_bits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let inputs = integers();
    let table = table!(exec, inputs, |a, b| -> i64 [
        a.wrapping_shl(b as u32),
        a.wrapping_shr(b as u32),
        (a as u64).wrapping_shr(b as u32),
        (a as i32).wrapping_shr(b as u32),
        (a as u8).wrapping_shl(b as u32),
        (a as u32).unbounded_shl(b as u32),
        a.rotate_left(b as u32),
        a.count_ones(),
        a.leading_zeros(),
        (a as u32).trailing_zeros(),
        (a as u16).leading_zeros(),
        a.reverse_bits(),
        (a as u32).swap_bytes(),
        a as i8 as u32,
        a as u16 as i32,
    ]);
    table.judge(|_, found, expected| found == expected)
}

/// Defines a module with the checks of one floating-point type. This is a macro because generic
/// code cannot cast with `as`.
macro_rules! floats {
    ($module:ident, $float:ident) => {
        #[allow(clippy::unnecessary_cast, reason = "a table casts each of its results")]
        pub(super) mod $module {
            use super::*;

            pub(in crate::thorough) fn strict_arithmetic<E: ExecutionSpace>(exec: &E) -> Result<()> {
                arithmetic(exec, random_floats(20))
            }

            pub(in crate::thorough) fn extremes<E: ExecutionSpace>(exec: &E) -> Result<()> {
                arithmetic(exec, extreme_floats())
            }

            fn arithmetic<E: ExecutionSpace>(exec: &E, inputs: Vec<[$float; 2]>) -> Result<()> {
                let table = table!(exec, inputs, |a, b| -> $float [
                    a + b,
                    a * b,
                    a / b,
                    a % b,
                    a.abs().sqrt(),
                    a * b - a,
                    a.mul_add(b, -a),
                    // Rust does not specify whether the minimum of 0.0 and -0.0 is negative. Adding
                    // 0.0 turns both into 0.0.
                    a.min(b) + 0.0,
                    a.floor(),
                    a.round(),
                    a.round_ties_even(),
                ]);
                table.judge(|_, found, expected| distance(found, expected) == 0)
            }

            pub(in crate::thorough) fn casts<E: ExecutionSpace>(exec: &E) -> Result<()> {
                let inputs = [extreme_floats::<$float>(), random_floats(70)].concat();
                let table = table!(exec, inputs, |a, b| -> i64 [
                    a as i8,
                    a as i32,
                    a as u32,
                    a as i64,
                    a as u64,
                    a < b,
                    a != b,
                    ((a as i64 ^ b as i64) as $float).to_bits(),
                    ((a as u64 ^ b as u64) as $float).to_bits(),
                    if a.is_nan() { 0 } else { (a as f32).to_bits() },
                ]);
                table.judge(|_, found, expected| found == expected)
            }

            pub(in crate::thorough) fn functions<E: ExecutionSpace>(exec: &E) -> Result<()> {
                let inputs = random_floats::<$float>(4);
                let table = table!(exec, inputs, |a, b| -> $float [
                    a.exp(),
                    a.exp_m1(),
                    a.ln(),
                    a.ln_1p(),
                    a.sin(),
                    (a * 65536.0).cos(),
                    a.tan(),
                    a.asin(),
                    a.atan2(b),
                    a.tanh(),
                    a.cbrt(),
                    a.hypot(b),
                    a.abs().powf(b),
                ]);
                table.judge(|expression, found, expected| {
                    let most = if expression.contains("powf") { POWER_ULPS } else { FUNCTION_ULPS };
                    distance(found, expected) <= most
                })
            }
        }
    };
}

floats!(single, f32);
floats!(double, f64);

/// Returns the distance between two floats in ULPs. The distance between 0.0 and -0.0 is 1, and
/// that between two NaNs is 0.
fn distance<T: Real>(a: T, b: T) -> u64 {
    let rank = |value: T| {
        let magnitude = i128::from(value.abs().to_bits().cast::<u64>());
        if value.is_sign_negative() { -1 - magnitude } else { magnitude }
    };
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0,
        (false, false) => rank(a).abs_diff(rank(b)) as u64,
        _ => u64::MAX,
    }
}

fn all_pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

fn random_pairs<T>(make: impl Fn(u64) -> T) -> Vec<[T; 2]> {
    (0..RANDOM_PAIRS).map(|pair| [make(mix(2 * pair)), make(mix(2 * pair + 1))]).collect()
}

/// Returns pairs of test integers: the limits of each integer width, the shift counts at which a
/// shift wraps, and random numbers of every bit length.
fn integers() -> Vec<[i64; 2]> {
    let powers = [0, 3, 5, 6, 7, 15, 16, 31, 32, 63].map(|exponent| 1i64 << exponent);
    let edges = powers.map(|power| [power, power.wrapping_sub(1), power.wrapping_neg()]);
    [all_pairs(edges.as_flattened()), random_pairs(|bits| bits as i64 >> (bits % 64))].concat()
}

/// Returns pairs of random floats of either sign, with magnitudes between 2^-`largest` and
/// 2^`largest`.
fn random_floats<T: Real>(largest: u64) -> Vec<[T; 2]> {
    random_pairs(|bits| {
        let exponent = f64::MAX_EXP as u64 - 1 - largest + mix(bits) % (2 * largest);
        let exponent = exponent << (f64::MANTISSA_DIGITS - 1);
        f64::from_bits(bits & !f64::INFINITY.to_bits() | exponent).cast()
    })
}

/// Returns all pairs of a list of edge cases, which includes zeros, subnormals, the largest finite
/// numbers, infinities and NaN.
fn extreme_floats<T: Real>() -> Vec<[T; 2]> {
    let least = T::MIN_POSITIVE * T::EPSILON;
    let infinity = T::ONE / T::ZERO;
    let ordinary = [0.0, 0.5, 1.0, 2.5, 3.0, 2f64.powi(31), 2f64.powi(63)].map(Number::cast::<T>);
    let special = [least, T::MIN_POSITIVE - least, T::MIN_POSITIVE, infinity.next_down(), infinity];
    let signed = ordinary.into_iter().chain(special).flat_map(|value| [value, -value]);
    all_pairs(&signed.chain([T::NAN]).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_count_floats_and_tell_zeros_and_nan_apart() {
        let least = f32::from_bits(1);
        assert_eq!(distance(1.0, 1.0 + 3.0 * f64::EPSILON), 3);
        assert_eq!([distance(0.0, -0.0f32), distance(least, -least)], [1, 3]);
        assert_eq!([distance(f32::NAN, -f32::NAN), distance(f32::NAN, 1.0)], [0, u64::MAX]);
    }

    #[test]
    fn a_device_that_divides_by_a_reciprocal_or_flushes_subnormals_fails() {
        let judge = |inputs: &[[f32; 2]], device: fn([f32; 2]) -> [f32; 1]| {
            let found = inputs.iter().copied().map(device).collect();
            let table = Table { expressions: ["a / b"], inputs, found, plain: |[a, b]| [a / b] };
            table.judge(|_, found, expected| distance(found, expected) == 0)
        };
        assert!(judge(&random_floats(20), |[a, b]| [a / b]).is_ok());
        assert!(judge(&random_floats(20), |[a, b]| [a * b.recip()]).is_err());
        let flushing =
            |[a, b]: [f32; 2]| [if (a / b).is_subnormal() { a / b * 0.0 } else { a / b }];
        assert!(judge(&random_floats(20), flushing).is_ok());
        assert!(judge(&extreme_floats(), flushing).is_err());
        assert_eq!(
            judge(&[[1.0, 2.0], [1.0, 4.0]], |_| [0.5]).unwrap_err().to_string(),
            "`a / b` is 0.5, not 0.25, for a = 1.0 and b = 4.0 (1 of 2 inputs differ)"
        );
    }
}
