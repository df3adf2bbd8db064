//! Compares every operator, cast and method of the integers and of `bool` with plain Rust.

use granum::prelude::*;

use super::table::{Observed, Outcome, Reference, Row, Table, compare, put, table};
use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: signed_integers_agree, unsigned_integers_agree, booleans_agree]
}

/// Declares a table of the operations that all integers have, followed by the expressions `$more`.
/// `n` is `b` as a `u32`, for use as a shift count or an exponent.
macro_rules! integer {
    ($name:ident, $ty:ty, |$a:ident, $b:ident, $n:ident, $wraps:ident| [$($more:tt)*]) => {
        table! {
            $name, |$a, $b, $wraps| {
                let ($a, $b, $n) = ($a[0] as $ty, $b[0] as $ty, $b[0] as u32);
                let divides = $b != 0 && ($a != <$ty>::MIN || $b != !0 || <$ty>::MIN == 0);
                let mut assigned = $a;
                assigned ^= $b;
                assigned |= 6;
                assigned >>= 2u8;
                assigned &= 61;
                assigned -= 1;
                assigned <<= 1i64;
                assigned /= 3;
                assigned *= 2;
                assigned += 5;
                assigned %= 11;
            }
            0: [
                if $wraps { $a + $b } else { $a.wrapping_add($b) },
                if $wraps { $a - $b } else { $a.wrapping_sub($b) },
                if $wraps { $a * $b } else { $a.wrapping_mul($b) },
                if $wraps { $a << $b } else { $a.wrapping_shl($n) },
                if $wraps { $a >> $n } else { $a.wrapping_shr($n) },
                if $wraps { $a.pow($n) } else { $a.wrapping_pow($n) },
                $a / $b => if divides, $a % $b => if divides, $a / 7, $a % 8,
                $a & $b, $a | $b, $a ^ $b, !$a, assigned,
                $a == $b, $a != $b, $a < $b, $a <= $b, $a > $b, $a >= $b,

                $a as i8, $a as i16, $a as i32, $a as i64, $a as isize,
                $a as u8, $a as u16, $a as u32, $a as u64, $a as usize,
                $a as f32, $a as f64, $a.cast::<f32>(), $a.cast::<i16>(),

                $a.wrapping_add($b), $a.wrapping_sub($b), $a.wrapping_mul($b), $a.wrapping_neg(),
                $a.wrapping_div($b) => if $b != 0, $a.wrapping_rem($b) => if $b != 0,
                $a.wrapping_shl($n), $a.wrapping_shr($n), $a.wrapping_pow($n),
                $a.overflowing_add($b), $a.overflowing_sub($b), $a.overflowing_mul($b),
                $a.checked_add($b), $a.checked_sub($b), $a.checked_mul($b), $a.checked_div($b),
                $a.checked_rem($b), $a.checked_neg(), $a.checked_pow($n),
                $a.checked_shl($n), $a.checked_shr($n), $a.unbounded_shl($n), $a.unbounded_shr($n),
                $a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b),
                $a.saturating_pow($n),

                $a.min($b), $a.max($b), $a.clamp($b.min(7), $b.max(7)),
                $a.abs_diff($b), $a.midpoint($b),
                $a.div_euclid($b) => if divides, $a.rem_euclid($b) => if divides,
                $a.isqrt() => if $a > 0 || $a == 0, $a.checked_ilog2(), $a.ilog2() => if $a > 0,
                $a.ilog10() => if $a > 0, $a.ilog($b) => if $a > 0 && $b > 1,

                $a.count_ones(), $a.count_zeros(), $a.leading_zeros(), $a.leading_ones(),
                $a.trailing_zeros(), $a.trailing_ones(), $a.rotate_left($n), $a.rotate_right($n),
                $a.swap_bytes(), $a.reverse_bits(),
                $a.to_be(), $a.to_le(), <$ty>::from_be($a), <$ty>::from_le($a),
                $($more)*
            ]
        }
    };
}

macro_rules! integers {
    ($($signed_table:ident $signed:ty, $unsigned_table:ident $unsigned:ty;)*) => {
        $(
            integer!($signed_table, $signed, |a, b, n, wraps| [
                if wraps { -a } else { a.wrapping_neg() },
                if wraps { a.abs() } else { a.wrapping_abs() },
                a.wrapping_abs(), a.checked_abs(), a.saturating_abs(), a.saturating_neg(),
                a.unsigned_abs(), a.signum(), a.is_positive(), a.is_negative(), a.cast_unsigned(),
            ]);
            integer!($unsigned_table, $unsigned, |a, b, n, wraps| [
                a.div_ceil(b) => if b != 0,
                a.next_multiple_of(b) => if b != 0 && a.div_ceil(b).checked_mul(b).is_some(),
                a.is_multiple_of(b), a.is_power_of_two(), a.cast_signed(),
                a.next_power_of_two() => if a <= <$unsigned>::MAX / 2 + 1,
                a.wrapping_add_signed(b as $signed), a.checked_add_signed(b as $signed),
                a.saturating_add_signed(b as $signed),
            ]);
        )*

        fn signed_integers_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
            $(compare::<E, $signed_table>(exec, &edges(<$signed>::BITS))?;)*
            Ok(())
        }

        fn unsigned_integers_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
            $(compare::<E, $unsigned_table>(exec, &edges(<$unsigned>::BITS))?;)*
            Ok(())
        }
    };
}

integers! {
    I8 i8, U8 u8;
    I16 i16, U16 u16;
    I32 i32, U32 u32;
    I64 i64, U64 u64;
    Isize isize, Usize usize;
}

/// Returns the edge cases for integers of this width: the signed and unsigned limits, shift counts
/// around the width, the square roots of the limits, and numbers that convert to the wrong float if
/// they are rounded twice.
fn edges(bits: u32) -> Vec<[u64; 2]> {
    let (size, sign, root) = (u64::from(bits), 1u64 << (bits - 1), 1u64 << (bits / 2));
    let small = [0, 1, 2, 3, 7, 10, 100, -1, -2, -7].map(i64::cast_unsigned);
    let shifts = [size - 1, size, size + 1, 1 << 32];
    let large = [sign - 1, sign, sign + 1, root - 1, root, root.wrapping_neg(), (root - 1).pow(2)];
    let patterns = [(root - 1).pow(2) - 1, (1 << 60) + (1 << 36) + 1, 0x0123_4567_89ab_cdef];
    [&small[..], &shifts, &large, &patterns].concat().into_iter().map(|word| [word, 0]).collect()
}

table! {
    Bool, |a, b, wraps| { let (a, b) = (a[0] == 1, b[0] == 1); }
    0: [
        !a, a & b, a | b, a ^ b, a && b, a || b, a == b, a != b, a < b, a <= b, a > b, a >= b,
        a as i8, a as u16, a as i32, a as u64, f32::from(a), usize::from(a), a.then_some(b),
    ]
}

fn booleans_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare::<E, Bool>(exec, &[[0, 0], [1, 0]])
}
