//! The relational part of interval analysis: bounds on the sum or the difference of two values,
//! which do not follow from the two separate intervals.
//!
//! Inside `for j in 0..i`, for example, `i - j` is positive whatever `i` is.

use granum_ir::BinaryOperator::{self, Add, Subtract};
use granum_ir::{Expression, MathFunction, ValueId};

use super::{Analysis, Change, Interval};

/// A sum or a difference, in exact arithmetic.
pub(super) type Pair = (BinaryOperator, ValueId, ValueId);

/// A finite substitute for infinity. It exceeds the distance between any two 64-bit integers.
const FAR: i128 = 1 << 66;
/// How many levels of a bound's definition are followed. `min(n, i + 1)` has two.
const DEPTH: usize = 2;

impl Analysis<'_> {
    /// Notes that `value` is at least `gap` above `bound`.
    pub(super) fn note_above(&mut self, value: ValueId, bound: ValueId, gap: i128) {
        self.relate(value, bound, Interval { low: gap, high: FAR }, DEPTH);
    }

    /// Notes that `value` is at least `gap` below `bound`.
    pub(super) fn note_below(&mut self, value: ValueId, bound: ValueId, gap: i128) {
        self.relate(value, bound, Interval { low: -FAR, high: -gap }, DEPTH);
    }

    /// Intersects `results` with the bounds that have been recorded for a pair.
    pub(super) fn related(&self, pair: Pair, results: Interval) -> Interval {
        self.relations.get(&pair).and_then(|known| known.meet(results)).unwrap_or(results)
    }

    /// Records that `value - bound` lies in the interval `difference`, and what that implies for
    /// the operands of `bound`.
    fn relate(&mut self, value: ValueId, bound: ValueId, difference: Interval, depth: usize) {
        self.note((Subtract, value, bound), difference);
        self.note((Subtract, bound, value), difference.negated());
        let definitions = self.definitions;
        let (Some(expression), Some(depth)) = (definitions.get(bound), depth.checked_sub(1)) else {
            return;
        };
        let ty = self.type_of(bound);
        let mut never_wraps = || {
            self.unwrapped(expression, ty, 0).is_some_and(|exact| exact.lies_in(Interval::of(ty)))
        };
        if matches!(expression, Expression::Binary(Add | Subtract, ..)) && !never_wraps() {
            return;
        }
        let plus = |other: Interval| Interval {
            low: difference.low + other.low,
            high: difference.high + other.high,
        };
        match *expression {
            Expression::Binary(Add, left, right) => {
                self.relate(value, left, plus(self.values[right.0]), depth);
                self.relate(value, right, plus(self.values[left.0]), depth);
            }
            Expression::Binary(Subtract, left, right) => {
                self.relate(value, left, plus(self.values[right.0].negated()), depth);
                self.note((Add, value, right), plus(self.values[left.0]));
                self.note((Add, right, value), plus(self.values[left.0]));
            }
            Expression::Math(function @ (MathFunction::Min | MathFunction::Max), ref pair) => {
                let is_min = function == MathFunction::Min;
                let side = if is_min {
                    Interval { low: -FAR, ..difference }
                } else {
                    Interval { high: FAR, ..difference }
                };
                pair.iter().for_each(|operand| self.relate(value, *operand, side, depth));
            }
            _ => {}
        }
    }

    fn note(&mut self, pair: Pair, results: Interval) {
        let before = self.relations.insert(pair, self.related(pair, results));
        self.log.push(Change::Relation(pair, before));
    }
}
