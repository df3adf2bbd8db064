//! Reference results for the IR's operators, computed with Rust's own typed operators. This module
//! shares no code with the passes.

use granum_ir::{BinaryOperator, MathFunction, Scalar, ScalarType, UnaryOperator};

/// Evaluates `$body` with `$t` as the Rust type of an integer type.
macro_rules! with_integer {
    ($ty:expr, $t:ident => $body:expr) => {
        with_integer!($ty, $t => $body; I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    ($ty:expr, $t:ident => $body:expr; $($variant:ident $rust:ty),*) => {
        match $ty {
            $(ScalarType::$variant => {
                type $t = $rust;
                $body
            })*
            other => panic!("{other:?} is no integer"),
        }
    };
}

/// Returns the integer that a 64-bit word of type `ty` represents.
pub(crate) fn integer(word: u64, ty: ScalarType) -> i128 {
    with_integer!(ty, T => T::from_word(word).into())
}

pub(super) fn unary(operator: UnaryOperator, word: u64, ty: ScalarType) -> u64 {
    match operator {
        UnaryOperator::Not if ty == ScalarType::Bool => (word == 0).into(),
        UnaryOperator::Not => with_integer!(ty, T => (!T::from_word(word)).to_word()),
        UnaryOperator::Negate => {
            with_integer!(ty, T => T::from_word(word).wrapping_neg().to_word())
        }
    }
}

/// Applies an operator whose left operand has type `ty`. Returns `None` for a division at which
/// Rust panics.
pub(crate) fn binary(
    operator: BinaryOperator,
    left: u64,
    right: u64,
    ty: ScalarType,
) -> Option<u64> {
    use BinaryOperator::*;

    let ty = if ty == ScalarType::Bool { ScalarType::U8 } else { ty };
    let count = right as u32;
    with_integer!(ty, T => {
        let [left, right] = [left, right].map(T::from_word);
        Some(match operator {
            Add => left.wrapping_add(right).to_word(),
            Subtract => left.wrapping_sub(right).to_word(),
            Multiply => left.wrapping_mul(right).to_word(),
            Divide => left.checked_div(right)?.to_word(),
            Remainder => left.checked_rem(right)?.to_word(),
            And => (left & right).to_word(),
            Or => (left | right).to_word(),
            Xor => (left ^ right).to_word(),
            ShiftLeft => left.wrapping_shl(count).to_word(),
            ShiftRight => left.wrapping_shr(count).to_word(),
            Equal => (left == right).into(),
            NotEqual => (left != right).into(),
            Less => (left < right).into(),
            LessOrEqual => (left <= right).into(),
            Greater => (left > right).into(),
            GreaterOrEqual => (left >= right).into(),
        })
    })
}

/// Applies an operator to two `i32` values. Returns `None` if it overflows.
pub(super) fn exact(operator: BinaryOperator, left: u64, right: u64) -> Option<u64> {
    let checked = match operator {
        BinaryOperator::Add => i32::checked_add,
        BinaryOperator::Subtract => i32::checked_sub,
        _ => i32::checked_mul,
    };
    checked(i32::from_word(left), i32::from_word(right)).map(i32::to_word)
}

pub(super) fn math(function: MathFunction, arguments: &[u64], ty: ScalarType) -> u64 {
    with_integer!(ty, T => {
        let first = T::from_word(arguments[0]);
        match function {
            MathFunction::Min => first.min(T::from_word(arguments[1])).to_word(),
            MathFunction::Max => first.max(T::from_word(arguments[1])).to_word(),
            MathFunction::Abs => (first.abs_diff(0) as T).to_word(),
            MathFunction::Signum => (first.cmp(&0) as T).to_word(),
            other => panic!("integers have no {other:?}"),
        }
    })
}

/// Rust's `as`, among integers, `bool` and `f64`.
pub(super) fn cast(word: u64, from: ScalarType, to: ScalarType) -> u64 {
    match (from, to) {
        _ if from == to => word,
        (ScalarType::Bool, _) => cast(word, ScalarType::U8, to),
        (ScalarType::F64, _) => with_integer!(to, T => (f64::from_word(word) as T).to_word()),
        (_, ScalarType::F64) => with_integer!(from, F => (F::from_word(word) as f64).to_word()),
        _ => with_integer!(from, F => with_integer!(to, T => (F::from_word(word) as T).to_word())),
    }
}
