//! Evaluates the operators of the IR on known numbers, for constant folding and interval analysis.
//! Integers of every type are held in an `i128`, and a `bool` counts as zero or one.

use granum_ir::{BinaryOperator, Constant, Scalar, ScalarType};

/// The smallest and the largest value of an integer type, or of `bool`.
pub(crate) fn limits(ty: ScalarType) -> (i128, i128) {
    if ty == ScalarType::Bool { (0, 1) } else { ty.limits() }
}

/// Wraps `number` into the range of `ty`, by keeping its low bits.
pub(crate) fn wrapped(number: i128, ty: ScalarType) -> i128 {
    let (lowest, highest) = limits(ty);
    (number.wrapping_sub(lowest) & (highest - lowest)) + lowest
}

/// Applies an operator to two integers, of which the left has type `ty`. Arithmetic wraps, and a
/// shift count is masked, as in a release build of Rust. Returns `None` for a division by zero.
pub(crate) fn binary(
    operator: BinaryOperator,
    left: i128,
    right: i128,
    ty: ScalarType,
) -> Option<i128> {
    use BinaryOperator::*;

    let count = right & (8 * ty.size() as i128 - 1);
    let exact = match operator {
        Add => left + right,
        Subtract => left - right,
        Multiply => left.wrapping_mul(right),
        Divide => left.checked_div(right)?,
        Remainder => left.checked_rem(right)?,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        ShiftLeft => left << count,
        ShiftRight => left >> count,
        Equal => return Some((left == right).into()),
        NotEqual => return Some((left != right).into()),
        Less => return Some((left < right).into()),
        LessOrEqual => return Some((left <= right).into()),
        Greater => return Some((left > right).into()),
        GreaterOrEqual => return Some((left >= right).into()),
    };
    Some(wrapped(exact, ty))
}

/// Returns the sum, difference or product of two floats, and `None` for any other operator.
///
/// Devices differ in the bits of a NaN, and some flush subnormal numbers to zero. The result is
/// therefore also `None` unless both operands and the result are zero or normal numbers.
pub(crate) fn float_binary(
    operator: BinaryOperator,
    left: Constant,
    right: Constant,
) -> Option<Constant> {
    macro_rules! computed_as {
        ($float:ty) => {{
            let [left, right] = [left, right].map(|number| <$float>::from_word(number.word));
            let result = match operator {
                BinaryOperator::Add => left + right,
                BinaryOperator::Subtract => left - right,
                BinaryOperator::Multiply => left * right,
                _ => return None,
            };
            let is_ordinary = |number: &$float| number.is_normal() || *number == 0.0;
            [left, right, result].iter().all(is_ordinary).then(|| Constant::new(result))
        }};
    }
    match left.ty {
        ScalarType::F32 => computed_as!(f32),
        ScalarType::F64 => computed_as!(f64),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use granum_ir::BinaryOperator::{Divide, Multiply, ShiftLeft, Subtract};
    use granum_ir::ScalarType::{Bool, I8, U8, U64};

    use super::{binary, wrapped};

    #[test]
    fn results_wrap_as_in_a_release_build() {
        assert_eq!(wrapped(200, I8), -56);
        assert_eq!(wrapped(!1, Bool), 0);
        assert_eq!(binary(Subtract, 0, 1, U8), Some(255));
        assert_eq!(binary(ShiftLeft, 1, 15, I8), Some(-128));
        assert_eq!(binary(Multiply, u64::MAX.into(), u64::MAX.into(), U64), Some(1));
        assert_eq!(binary(Divide, 1, 0, U8), None);
    }
}
