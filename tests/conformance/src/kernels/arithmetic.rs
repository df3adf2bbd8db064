//! Tests that operators, casts and math functions have the same results in a kernel as in plain
//! Rust.

use std::fmt::Debug;

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        literals_are_typed_as_rust_types_them,
        integers_wrap_shift_and_divide_as_in_rust,
        signed_methods_match_rust,
        casts_saturate_and_truncate_as_in_rust,
        comparisons_and_logic_match_rust,
        exact_float_functions_match_rust,
        transcendental_functions_are_within_four_ulps,
        operands_are_evaluated_left_to_right,
    ]
}

/// Evaluates each expression for every pair `(a, b)` of `$inputs`, both in a kernel and in plain
/// Rust. Both results are cast to `$output`, and `$agree` must accept them.
macro_rules! differential {
    ($exec:ident, $inputs:expr, $output:ty, $agree:expr, |$a:ident, $b:ident| [$($expression:expr),* $(,)?]) => {{
        let inputs = $inputs;
        let (count, names) = (inputs.len(), [$(stringify!($expression)),*]);
        let values = $exec.view_from_slice("inputs", &inputs)?;
        let mut results = $exec.new_view::<$output, 2>("results", [count * count, names.len()])?;
        $exec.parallel_for("differential", 0..count * count, kernel!(|pair| {
            let $a = values[pair / count];
            let $b = values[pair % count];
            let _ = $b;
            let column = 0;
            $(
                results[[pair, column]] = $expression.cast::<$output>();
                let column = column + 1;
            )*
            let _ = column;
        }))?;
        for (pair, row) in results.to_vec()?.chunks(names.len()).enumerate() {
            let $a = inputs[pair / count];
            let $b = inputs[pair % count];
            for ((got, expected), name) in row.iter().zip([$($expression.cast::<$output>()),*]).zip(names) {
                assert!($agree(*got, expected), "{name} of {:?} and {:?} is {got:?}, not {expected:?}", $a, $b);
            }
        }
    }};
}

fn equal<T: PartialEq + Debug>(got: T, expected: T) -> bool {
    got == expected
}

fn same_bits(got: f64, expected: f64) -> bool {
    got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan()
}

fn edge_floats<T: Real>() -> [T; 14] {
    let finite = [0.0, -0.0, 0.5, -1.5, 2.5, 3.0, 255.9, -129.0, 1e-40, 4.3e9, -1e19];
    let mut all = [T::HIGHEST; 14];
    all[..11].copy_from_slice(&finite.map(Number::cast));
    all[11..13].copy_from_slice(&[T::LOWEST, f64::NAN.cast()]);
    all
}

#[expect(clippy::unnecessary_cast, reason = "a literal and its cast are what is tested")]
fn literals_are_typed_as_rust_types_them<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(tabulate!(exec, 1, |i| 2 * 3 + i), [6usize]);
    assert_eq!(tabulate!(exec, 1, |i| 3_000_000_000 as u64 + (1 << 40)), [1_102_511_627_776]);
    assert_eq!(tabulate!(exec, 1, |i| 0.1 as f32 as f64 - 0.1), [f64::from(0.1f32) - 0.1]);
    assert_eq!(tabulate!(exec, 1, |i| i64::MIN - f64::from(-128i8) as i64), [i64::MIN + 128]);
    let inferred = 5;
    assert_eq!(tabulate!(exec, 2, |i| (i + inferred) as u8 + b'0'), *b"56");
    Ok(())
}

fn integers_wrap_shift_and_divide_as_in_rust<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: Integer>(exec: &E) -> Result<()> {
        let small = [0, 1, -1, 7, -7, 100].map(i64::cast::<T>);
        let bits = 8 * size_of::<T>() as u32;
        differential!(exec, [&small[..], &[T::LOWEST, T::HIGHEST]].concat(), i64, equal, |a, b| [
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            (if b > T::ZERO || b != T::ZERO && a != T::LOWEST { a / b } else { T::ZERO }),
            (if b > T::ZERO || b != T::ZERO && a != T::LOWEST { a % b } else { T::ZERO }),
            (a & b | !a ^ b),
            (a << (b.cast::<u32>() % bits)),
            (a >> (b.cast::<u32>() % bits)),
            a.min(b),
            a.max(b),
            a.cast::<i8>(),
            a.cast::<u16>(),
            a.cast::<f32>(),
        ]);
        Ok(())
    }

    check::<E, i8>(exec)?;
    check::<E, u16>(exec)?;
    check::<E, i32>(exec)?;
    check::<E, u32>(exec)?;
    check::<E, i64>(exec)?;
    check::<E, usize>(exec)
}

fn signed_methods_match_rust<E: ExecutionSpace>(exec: &E) -> Result<()> {
    differential!(exec, [0, 5, -5, i16::MAX, -i16::MAX], i64, equal, |a, b| [
        a.abs(),
        a.signum(),
        (-a),
        i16::max(a, b)
    ]);
    Ok(())
}

fn casts_saturate_and_truncate_as_in_rust<E: ExecutionSpace>(exec: &E) -> Result<()> {
    differential!(exec, edge_floats::<f64>(), i64, equal, |a, b| [
        (a as u8),
        (a as i8),
        (a as i32),
        (a as u32),
        (a as i64),
        (a as u64),
        (b as f32 as i16),
        (b as f32 as u64),
    ]);
    Ok(())
}

fn comparisons_and_logic_match_rust<E: ExecutionSpace>(exec: &E) -> Result<()> {
    differential!(exec, edge_floats::<f32>(), u8, equal, |a, b| [
        ((a < b) as u8),
        ((a <= b) as u8),
        ((a > b) as u8),
        ((a >= b) as u8),
        ((a == b) as u8),
        ((a != b) as u8),
        (((a < b) ^ !a.is_finite() | b.is_nan() & a.is_infinite()) as u8),
    ]);
    Ok(())
}

fn exact_float_functions_match_rust<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: Real>(exec: &E) -> Result<()> {
        differential!(exec, edge_floats::<T>(), f64, same_bits, |a, b| [
            (a + b),
            (a - b),
            (a * b),
            (a / b),
            (a % b),
            (-a),
            a.abs(),
            a.signum(),
            a.recip(),
            a.floor(),
            a.ceil(),
            a.round(),
            a.trunc(),
            a.sqrt(),
            // Rust specifies neither which of two zeros is smaller nor the sign of a NaN.
            (a.min(b) + T::ZERO),
            (a.max(b) + T::ZERO),
            a.copysign(if b.is_nan() { a } else { b }),
            a.mul_add(b, T::EPSILON),
            a.cast::<f32>(),
        ]);
        Ok(())
    }

    check::<E, f32>(exec).and_then(|()| check::<E, f64>(exec))
}

fn transcendental_functions_are_within_four_ulps<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: Real>(exec: &E) -> Result<()> {
        let tolerance = 4.0 * T::EPSILON.cast::<f64>();
        let close = |got: f64, expected: f64| {
            same_bits(got, expected) || (got - expected).abs() <= tolerance * expected.abs()
        };
        differential!(
            exec,
            [0.0, 0.3, -0.9, 1.0, 2.5, 20.0].map(f64::cast::<T>),
            f64,
            close,
            |a, b| [
                a.cbrt(),
                a.exp(),
                a.exp2(),
                a.exp_m1(),
                a.ln(),
                a.ln_1p(),
                a.log2(),
                a.log10(),
                a.sin(),
                a.cos(),
                a.tan(),
                a.asin(),
                a.acos(),
                a.atan(),
                a.sinh(),
                a.cosh(),
                <T>::tanh(a),
                a.atan2(b),
                a.hypot(b),
                a.powf(b),
                a.powi(b.cast::<i32>().min(4) - 2),
            ]
        );
        Ok(())
    }

    check::<E, f32>(exec).and_then(|()| check::<E, f64>(exec))
}

fn operands_are_evaluated_left_to_right<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results = tabulate!(exec, 1, |i| {
        let mut x = i + 1;
        let sum =
            x + {
                x *= 10;
                x
            } + x;
        // In a compound assignment of primitive numbers, the right side is evaluated first.
        x += {
            x = 2;
            5
        };
        100 * sum + x
    });
    assert_eq!(results, [2107]);
    Ok(())
}
