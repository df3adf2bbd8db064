//! Evaluates a *table* of expressions on all pairs of some values in a kernel, and compares the
//! results with plain Rust.
//!
//! The expressions are in functions that are not generic over the backend, so rustc compiles them
//! only once.

use bytemuck::{Pod, Zeroable};
use granum::Complex;
use granum::prelude::*;

use crate::support::{compiles, is_host};

/// The result of one expression, as the bits of one or two numbers.
#[derive(Clone, Copy, Debug, Pod, Value, Zeroable)]
#[repr(C)]
pub(super) struct Outcome {
    words: [u64; 2],
    /// The size of each number in bytes if the numbers are floats, and otherwise zero.
    float_size: u64,
}

/// The outcomes of all expressions for one pair of operands. It is an array so that a compiler can
/// remove the checks of its constant indices.
pub(super) type Row = [Outcome; 128];

/// A type that an expression in a table may have.
#[device]
pub(super) trait Observed {
    fn outcome(self) -> Outcome;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        #[device]
        impl Observed for $ty {
            fn outcome(self) -> Outcome {
                Outcome { words: [self as u64, 0], float_size: 0 }
            }
        }
    )*};
}

integers!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($ty:ty),*) => {$(
        #[device]
        impl Observed for $ty {
            fn outcome(self) -> Outcome {
                let float_size = const { size_of::<$ty>() as u64 };
                Outcome { words: [self.to_bits() as u64, 0], float_size }
            }
        }
    )*};
}

floats!(f32, f64);

#[device]
impl<A: Observed, B: Observed> Observed for (A, B) {
    fn outcome(self) -> Outcome {
        let (first, second) = (self.0.outcome(), self.1.outcome());
        Outcome { words: [first.words[0], second.words[0]], ..first }
    }
}

#[device]
impl<T: Observed + Plain> Observed for Complex<T> {
    fn outcome(self) -> Outcome {
        (self.re, self.im).outcome()
    }
}

#[device]
impl<T: Observed + Plain> Observed for Option<T> {
    fn outcome(self) -> Outcome {
        self.map_or((0u8, false).outcome(), |value| {
            let outcome = value.outcome();
            let words = [outcome.words[0], if T::SCALARS == 1 { 1 } else { outcome.words[1] }];
            Outcome { words, ..outcome }
        })
    }
}

/// A list of expressions in two operands, which are passed as bits.
#[device]
pub(super) trait Table: Plain + Default {
    /// Evaluates all expressions into `row`. `wraps` says whether integer overflow wraps on this
    /// backend and build, instead of panicking.
    fn evaluate(self, a: [u64; 2], b: [u64; 2], wraps: bool, row: Own<Row, 0>);
}

/// The expressions of a [`Table`] in plain Rust.
pub(super) trait Reference {
    /// The text of each expression, and its tolerance in units in the last place (ULPs).
    const COLUMNS: &[(&str, u64)];

    fn expected(a: [u64; 2], b: [u64; 2]) -> Vec<Outcome>;
}

/// Declares a [`Table`] and its [`Reference`]. Each list of expressions is preceded by its
/// tolerance in ULPs. An expression followed by `=> if` is evaluated only where that condition
/// holds, because elsewhere Rust panics or leaves the result unspecified.
macro_rules! table {
    ($name:ident, |$a:ident, $b:ident, $wraps:ident| { $($setup:tt)* }
        $($ulps:literal: [$($expression:expr $(=> if $condition:expr)?),* $(,)?])*
    ) => {
        #[derive(Clone, Copy, Default, Value)]
        struct $name;

        #[device]
        #[allow(clippy::all, unused, reason = "one list serves many types")]
        impl Table for $name {
            #[inline(never)]
            fn evaluate(self, $a: [u64; 2], $b: [u64; 2], $wraps: bool, row: Own<Row, 0>) {
                $($setup)*
                let column = 0;
                $($(
                    $(if $condition)? { put(row, column, $expression.outcome()); }
                    let column = column + 1;
                )*)*
            }
        }

        #[allow(clippy::all, unused, reason = "one list serves many types")]
        impl Reference for $name {
            const COLUMNS: &[(&str, u64)] = &[$($((stringify!($expression), $ulps),)*)*];

            fn expected($a: [u64; 2], $b: [u64; 2]) -> Vec<Outcome> {
                let $wraps = false;
                $($setup)*
                vec![$($(
                    if true $(&& $condition)? { $expression.outcome() } else { 0u8.outcome() },
                )*)*]
            }
        }
    };
}
pub(super) use table;

#[device]
#[inline(never)]
pub(super) fn put(row: Own<Row, 0>, column: usize, outcome: Outcome) {
    row[[]][column] = outcome;
}

/// Compares a kernel with plain Rust on every pair of the values. The policy is strict, so the
/// device may not fuse floating-point operations.
pub(super) fn compare<E: ExecutionSpace, T: Table + Reference>(
    exec: &E,
    values: &[[u64; 2]],
) -> Result<()> {
    let (table, count) = (T::default(), values.len());
    let wraps = compiles::<E>() || is_host::<E>() && !cfg!(debug_assertions);
    let operands = exec.view_from_slice("operands", values)?;
    let mut rows = exec.new_view("rows", count * count)?;
    let kernel =
        kernel!(|i| table.evaluate(operands[i / count], operands[i % count], wraps, rows.own(i)));
    exec.parallel_for("differential", (0..count * count).strict(), kernel)?;
    judge(std::any::type_name::<T>(), values, &rows.to_vec()?, T::COLUMNS, T::expected);
    Ok(())
}

/// Panics if any outcome is wrong, and reports the first wrong outcome of each expression.
fn judge(
    name: &str,
    values: &[[u64; 2]],
    rows: &[Row],
    columns: &[(&str, u64)],
    expected: fn([u64; 2], [u64; 2]) -> Vec<Outcome>,
) {
    let mut wrong = vec![None; columns.len()];
    let pairs = values.iter().flat_map(|a| values.iter().map(move |b| (*a, *b)));
    for ((a, b), row) in pairs.zip(rows) {
        for (column, (got, expected)) in row.iter().zip(expected(a, b)).enumerate() {
            let (text, ulps) = columns[column];
            if !got.agrees_with(expected, ulps) {
                let (got, expected) = (got.words, expected.words);
                wrong[column].get_or_insert_with(|| {
                    format!("{text} of {a:x?} and {b:x?} is {got:x?}, not {expected:x?}")
                });
            }
        }
    }
    let wrong: Vec<_> = wrong.into_iter().flatten().collect();
    assert!(wrong.is_empty(), "in {name}:\n{}", wrong.join("\n"));
}

impl Outcome {
    /// Returns whether two outcomes are within `ulps` of each other. Any two NaNs agree, because
    /// Rust does not specify which NaN an operation returns.
    fn agrees_with(self, expected: Self, ulps: u64) -> bool {
        let (sign, infinity) = match expected.float_size {
            4 => (1 << 31, f32::INFINITY.to_bits().into()),
            8 => (1 << 63, f64::INFINITY.to_bits()),
            _ => return self.words == expected.words && self.float_size == 0,
        };
        let is_nan = |bits: u64| bits & !sign > infinity;
        let close = |(got, wanted): (u64, u64)| match (is_nan(got), is_nan(wanted)) {
            (false, false) if (got ^ wanted) & sign == 0 => got.abs_diff(wanted) <= ulps,
            // The signs differ, so the distance is measured across zero. Zeros of opposite signs do
            // not agree.
            (false, false) => (1..=ulps).contains(&((got & !sign) + (wanted & !sign))),
            (first, second) => first == second,
        };
        self.float_size == expected.float_size
            && self.words.into_iter().zip(expected.words).all(close)
    }
}
