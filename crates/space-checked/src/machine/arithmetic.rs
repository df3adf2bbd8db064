//! The operations on integers and `bool`s, and overflow detection.
//!
//! Each number is held in a 64-bit word, sign-extended if its type is signed and zero-extended
//! otherwise. Inexpensive operations run over all units from the lowest active unit to the highest,
//! whether or not they are active, so that rustc can vectorise the loops.

use granum_ir::{BinaryOperator, MathFunction, Scalar, ScalarType, UnaryOperator};

use super::Machine;
use crate::program::{Computation, Operation};
use crate::report::Stop;

/// Wraps a 64-bit word to one type: keeps the low bits, and sign-extends or zero-extends them.
#[derive(Clone, Copy)]
pub(super) struct Wrapper {
    mask: u64,
    sign: u64,
}

impl Wrapper {
    pub(super) fn to(ty: ScalarType) -> Self {
        let mask = if ty == ScalarType::Bool { 1 } else { u64::MAX >> (64 - 8 * ty.size()) };
        Self { mask, sign: if ty.is_signed() { mask / 2 + 1 } else { 0 } }
    }

    #[inline(always)]
    pub(super) fn wrap(self, word: u64) -> u64 {
        (word & self.mask ^ self.sign).wrapping_sub(self.sign)
    }
}

impl Machine<'_> {
    /// Runs a computation. `position` is its place among the program's instructions.
    pub(super) fn compute(&self, computation: &Computation, position: usize) -> Result<(), Stop> {
        match computation.operands[0].ty {
            ScalarType::F32 => self.compute_from_floats::<f32>(computation),
            ScalarType::F64 => self.compute_from_floats::<f64>(computation),
            _ => {
                self.find_overflow(computation)?;
                self.compute_from_integers(computation)?;
            }
        }
        if computation.result.ty.is_float() {
            self.measure(computation.result);
            self.follow_non_finite(computation, position);
        }
        Ok(())
    }

    fn compute_from_integers(&self, computation: &Computation) -> Result<(), Stop> {
        let from = computation.operands[0].ty;
        let result = Wrapper::to(computation.result.ty);
        // With this bit flipped, an unsigned comparison of two words orders them correctly for
        // signed types too.
        let flip = u64::from(from.is_signed()) << 63;
        match computation.operation {
            Operation::Unary(UnaryOperator::Negate) => {
                self.map(computation, |x| result.wrap(x.wrapping_neg()))
            }
            Operation::Unary(UnaryOperator::Not) => self.map(computation, |x| result.wrap(!x)),
            Operation::Binary(operator) | Operation::Exact(operator) => {
                return self.binary(computation, operator, flip);
            }
            Operation::Cast => match (computation.result.ty, from.is_signed()) {
                (ScalarType::F32, true) => self.map(computation, |x| (x as i64 as f32).to_word()),
                (ScalarType::F32, false) => self.map(computation, |x| (x as f32).to_word()),
                (ScalarType::F64, true) => self.map(computation, |x| (x as i64 as f64).to_word()),
                (ScalarType::F64, false) => self.map(computation, |x| (x as f64).to_word()),
                _ => self.map(computation, |x| result.wrap(x)),
            },
            Operation::Bits => self.map(computation, |x| result.wrap(x)),
            Operation::Math(MathFunction::Abs) => {
                self.map(
                    computation,
                    |x| if x & flip == 0 { x } else { result.wrap(x.wrapping_neg()) },
                )
            }
            Operation::Math(MathFunction::Signum) => {
                self.map(computation, |x| (x ^ flip).cmp(&flip) as u64)
            }
            Operation::Math(MathFunction::Min) => {
                self.zip(computation, |x, y| (x ^ flip).min(y ^ flip) ^ flip)
            }
            Operation::Math(MathFunction::Max) => {
                self.zip(computation, |x, y| (x ^ flip).max(y ^ flip) ^ flip)
            }
            Operation::Math(_) => {
                return Err(Stop::undefined("an integer is given to a function of floats"));
            }
            Operation::Within => self.within(computation),
        }
        Ok(())
    }

    fn binary(
        &self,
        computation: &Computation,
        operator: BinaryOperator,
        flip: u64,
    ) -> Result<(), Stop> {
        use BinaryOperator::*;

        let ty = computation.operands[0].ty;
        let result = Wrapper::to(ty);
        let counts = 8 * ty.size() as u64 - 1;
        match operator {
            Add => self.zip(computation, |x, y| result.wrap(x.wrapping_add(y))),
            Subtract => self.zip(computation, |x, y| result.wrap(x.wrapping_sub(y))),
            Multiply => self.zip(computation, |x, y| result.wrap(x.wrapping_mul(y))),
            Divide | Remainder => return self.divide(computation, operator == Divide),
            And => self.zip(computation, |x, y| x & y),
            Or => self.zip(computation, |x, y| x | y),
            Xor => self.zip(computation, |x, y| x ^ y),
            ShiftLeft => self.zip(computation, |x, y| result.wrap(x << (y & counts))),
            ShiftRight if ty.is_signed() => {
                self.zip(computation, |x, y| (x as i64 >> (y & counts)) as u64)
            }
            ShiftRight => self.zip(computation, |x, y| x >> (y & counts)),
            Equal => self.zip(computation, |x, y| (x == y).into()),
            NotEqual => self.zip(computation, |x, y| (x != y).into()),
            Less => self.zip(computation, |x, y| is_below(x ^ flip, y ^ flip)),
            LessOrEqual => self.zip(computation, |x, y| 1 ^ is_below(y ^ flip, x ^ flip)),
            Greater => self.zip(computation, |x, y| is_below(y ^ flip, x ^ flip)),
            GreaterOrEqual => self.zip(computation, |x, y| 1 ^ is_below(x ^ flip, y ^ flip)),
        }
        Ok(())
    }

    fn divide(&self, computation: &Computation, gives_quotient: bool) -> Result<(), Stop> {
        let [dividends, divisors] =
            [0, 1].map(|position| self.row(computation.operands[position].register));
        let results = self.row(computation.result.register);
        let is_signed = computation.result.ty.is_signed();
        for unit in self.active {
            let dividend = dividends[unit].get();
            let divisor = divisors[unit].get();
            let quotient = match is_signed {
                true => (dividend as i64).checked_div(divisor as i64).map(i64::cast_unsigned),
                false => dividend.checked_div(divisor),
            };
            let quotient = quotient.ok_or_else(|| Stop::undefined("a division has no result"))?;
            let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor));
            results[unit].set(if gives_quotient { quotient } else { remainder });
        }
        Ok(())
    }

    fn within(&self, computation: &Computation) {
        let [indices, origins, extents] =
            [0, 1, 2].map(|position| self.spanned(computation.operands[position].register));
        // An unsigned index of 2^63 or more must not be mistaken for a negative index.
        let too_large = u64::from(!computation.operands[0].ty.is_signed());
        let results = self.spanned(computation.result.register);
        for ((result, index), (origin, extent)) in
            results.iter().zip(indices).zip(origins.iter().zip(extents))
        {
            let steps = index.get().wrapping_sub(origin.get());
            result.set(is_below(steps, extent.get()) & !(index.get() >> 63 & too_large));
        }
    }

    fn find_overflow(&self, computation: &Computation) -> Result<(), Stop> {
        let is_proved = matches!(computation.operation, Operation::Exact(_));
        if !(is_proved || computation.must_not_overflow && self.vigilance.finds_overflow) {
            return Ok(());
        }
        let ty = computation.result.ty;
        let bits = 8 * ty.size() as u32;
        let positive_bits = bits - u32::from(ty.is_signed());
        let operands =
            [computation.operands[0], computation.operands[computation.operands.len() - 1]];
        let [left, right] = operands.map(|operand| operand.register);
        let all_bits =
            |register| self.spanned(register).iter().fold(0, |all, word| all | word.get());
        let length = |register| 64 - all_bits(register).leading_zeros();
        // Small non-negative operands cannot overflow. A vectorised loop tests for those first, so
        // that the exact test for each unit is seldom needed.
        let (is_safe, exact): (bool, fn(i128, i128) -> i128) = match computation.operation {
            Operation::Binary(operator) | Operation::Exact(operator) => match operator {
                BinaryOperator::Add => {
                    (length(left).max(length(right)) < positive_bits, |x, y| x + y)
                }
                BinaryOperator::Subtract => {
                    (ty.is_signed() && length(left).max(length(right)) < 64, |x, y| x - y)
                }
                BinaryOperator::Multiply => {
                    (length(left) + length(right) <= positive_bits, i128::saturating_mul)
                }
                BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => {
                    (all_bits(right) < bits.into(), |_, count| count)
                }
                _ => return Ok(()),
            },
            Operation::Unary(UnaryOperator::Negate) => (false, |x, _| -x),
            Operation::Math(MathFunction::Abs) => (false, |x, _| x.abs()),
            _ => return Ok(()),
        };
        if is_safe {
            return Ok(());
        }
        let (lowest, highest) = match computation.operation {
            Operation::Binary(operator) if operator.is_shift() => (0, i128::from(bits) - 1),
            _ => ty.limits(),
        };
        let rows = [self.row(left), self.row(right)];
        for unit in self.active {
            let numbers = [0, 1].map(|side| operands[side].ty.integer(rows[side][unit].get()));
            if !(lowest..=highest).contains(&exact(numbers[0], numbers[1])) {
                return Err(self.context.overflow(
                    computation,
                    numbers,
                    self.actor(unit, computation.line),
                ));
            }
        }
        Ok(())
    }

    /// Applies an inexpensive operation with one operand to the whole span of active units.
    #[inline(always)]
    pub(super) fn map(&self, computation: &Computation, operation: impl Fn(u64) -> u64) {
        let operands = self.spanned(computation.operands[0].register);
        let results = self.spanned(computation.result.register);
        results.iter().zip(operands).for_each(|(result, x)| result.set(operation(x.get())));
    }

    /// Applies an inexpensive operation with two operands to the whole span of active units.
    #[inline(always)]
    pub(super) fn zip(&self, computation: &Computation, operation: impl Fn(u64, u64) -> u64) {
        let left = self.spanned(computation.operands[0].register);
        let right = self.spanned(computation.operands[1].register);
        let results = self.spanned(computation.result.register);
        results
            .iter()
            .zip(left.iter().zip(right))
            .for_each(|(result, (x, y))| result.set(operation(x.get(), y.get())));
    }
}

/// Returns one if `x < y`, and otherwise zero. It computes the borrow of `x - y`, which any CPU's
/// vector instructions can do.
#[inline(always)]
fn is_below(x: u64, y: u64) -> u64 {
    (!x & y | !(x ^ y) & x.wrapping_sub(y)) >> 63
}
