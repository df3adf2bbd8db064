//! The transfer functions of interval analysis: the interval of each expression, and the refinement
//! of intervals by a condition that is known to be true or false.

use granum_ir::BinaryOperator::{self, *};
use granum_ir::{Expression, Indices, MathFunction, ScalarType, UnaryOperator, ValueId};

use super::{Analysis, Interval};

/// How many levels of definitions are followed from a value, to evaluate it again or to refine its
/// operands. Evaluating again helps because a condition after the definition may have narrowed the
/// operands.
pub(super) const DEPTH: usize = 4;

impl Analysis<'_> {
    /// Returns the interval of a value at the current statement, after evaluating its definition
    /// again to `depth` levels.
    pub(super) fn range(&mut self, value: ValueId, depth: usize) -> Interval {
        let known = self.values[value.0];
        let definitions = self.definitions;
        match definitions.get(value) {
            Some(expression) if depth > 0 && expression.is_pure() && known.as_point().is_none() => {
                let again = self.evaluate(expression, self.type_of(value), depth - 1);
                known.meet(again).unwrap_or(known)
            }
            _ => known,
        }
    }

    /// Returns the interval of an expression whose result wraps into the type `ty`.
    pub(super) fn evaluate(
        &mut self,
        expression: &Expression,
        ty: ScalarType,
        depth: usize,
    ) -> Interval {
        self.unwrapped(expression, ty, depth).map_or(Interval::of(ty), |exact| exact.wrapped(ty))
    }

    /// Returns the interval of an expression before it wraps, or `None` if it cannot be bounded.
    pub(super) fn unwrapped(
        &mut self,
        expression: &Expression,
        ty: ScalarType,
        depth: usize,
    ) -> Option<Interval> {
        let mut has_floats = ty.is_float();
        expression.operands(&mut |operand| has_floats |= self.type_of(*operand).is_float());
        if has_floats {
            return None;
        }
        Some(match *expression {
            Expression::Constant(constant) => Interval::point(ty.integer(constant.word)),
            Expression::Variable(slot) if self.is_tracked(slot.variable) => {
                self.content(slot.variable)
            }
            Expression::Variable(slot) => self.array(slot.variable),
            Expression::Unary(UnaryOperator::Negate, operand) => {
                self.range(operand, depth).negated()
            }
            Expression::Unary(UnaryOperator::Not, operand) => {
                let Interval { low, high } = self.range(operand, depth);
                if ty == ScalarType::Bool {
                    Interval { low: 1 - high, high: 1 - low }
                } else {
                    Interval { low: !high, high: !low }
                }
            }
            Expression::Binary(operator, left, right)
            | Expression::Exact(operator, left, right) => {
                let [first, second] = [left, right].map(|operand| self.range(operand, depth));
                let results = first.apply(operator, second, self.type_of(left))?;
                self.related((operator, left, right), results)
            }
            Expression::Select(condition, then, otherwise) => {
                let sides = [(true, then), (false, otherwise)].map(|(truth, value)| {
                    let mark = self.mark();
                    let side =
                        self.assume(condition, truth, DEPTH).then(|| self.range(value, depth));
                    self.restore(mark);
                    side
                });
                sides.into_iter().flatten().reduce(Interval::hull)?
            }
            Expression::Cast(source) | Expression::Bits(source) => self.range(source, depth),
            Expression::Math(function, ref arguments) => {
                let first = self.range(arguments[0], depth);
                let last = self.range(*arguments.last()?, depth);
                match function {
                    MathFunction::Abs => first.magnitude(),
                    MathFunction::Signum => {
                        Interval { low: first.low.signum(), high: first.high.signum() }
                    }
                    MathFunction::Min => {
                        Interval { low: first.low.min(last.low), high: first.high.min(last.high) }
                    }
                    MathFunction::Max => {
                        Interval { low: first.low.max(last.low), high: first.high.max(last.high) }
                    }
                    _ => return None,
                }
            }
            Expression::Extent(view, dimension) => self.outside.extent(view, dimension),
            Expression::Origin(view, dimension) => self.outside.origin(view, dimension),
            Expression::Query(query) => self.outside.query(query),
            Expression::Within(index, indices) => {
                let (first, count) = self.indices(indices, depth);
                // A `u64` of 2^63 or more is never a valid index, even in a View whose indices
                // start at an offset.
                let certain =
                    Interval::new(first.high, (first.low + count.low - 1).min(i64::MAX.into()));
                let index = self.range(index, depth);
                Interval::truth(certain.is_some_and(|certain| index.lies_in(certain)), false)
            }
            // A `Showing` must not become a constant, since its check needs its values.
            Expression::Showing(_)
            | Expression::Load(_)
            | Expression::Atomic(..)
            | Expression::Shuffle(..)
            | Expression::Peers(_) => return None,
        })
    }

    fn indices(&mut self, indices: Indices, depth: usize) -> (Interval, Interval) {
        self.outside.indices(indices, |length| self.range(length, depth))
    }

    /// Refines the values that `condition` tests, on the assumption that it has the outcome
    /// `truth`. Returns `false` if that outcome is impossible.
    pub(super) fn assume(&mut self, condition: ValueId, truth: bool, depth: usize) -> bool {
        self.narrow(condition, Some(Interval::point(truth.into())), depth)
    }

    /// Records that a value lies in `interval`, and refines its operands to match. Returns `false`
    /// if that is impossible, as it is when `interval` is `None`.
    fn narrow(&mut self, value: ValueId, interval: Option<Interval>, depth: usize) -> bool {
        let Some(interval) = interval.and_then(|interval| interval.meet(self.values[value.0]))
        else {
            return false;
        };
        if interval == self.values[value.0] {
            return true;
        }
        self.refine(value, interval);
        let definitions = self.definitions;
        match (definitions.get(value), depth.checked_sub(1)) {
            (Some(expression), _) if self.type_of(value) == ScalarType::Bool => {
                self.narrow_test(expression, interval.low == 1, depth)
            }
            (Some(expression), Some(depth)) => {
                self.narrow_operands(expression, self.type_of(value), interval, depth)
            }
            _ => true,
        }
    }

    fn narrow_test(&mut self, test: &Expression, truth: bool, depth: usize) -> bool {
        // Conditions are followed more deeply than arithmetic, since an `if` may have a dozen
        // terms.
        if self.nesting == MOST_TERMS {
            return true;
        }
        self.nesting += 1;
        let is_possible = match *test {
            Expression::Unary(UnaryOperator::Not, inner) => self.assume(inner, !truth, depth),
            Expression::Binary(operator @ (And | Or), left, right) => {
                let decides_both = truth == (operator == And);
                [(left, right), (right, left)].into_iter().all(|(side, other)| {
                    let is_left_alone = self.values[other.0] == Interval::point((!truth).into());
                    !(decides_both || is_left_alone) || self.assume(side, truth, depth)
                })
            }
            Expression::Binary(operator, left, right)
                if operator.is_comparison() && self.type_of(left).is_integer() =>
            {
                self.compare(if truth { operator } else { opposite(operator) }, left, right, depth)
            }
            Expression::Within(index, indices) if truth => {
                let (first, count) = self.indices(indices, 0);
                self.narrow(index, Interval::new(first.low, first.high + count.high - 1), depth)
            }
            _ => true,
        };
        self.nesting -= 1;
        is_possible
    }

    fn compare(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: ValueId,
        depth: usize,
    ) -> bool {
        let [first, second] = [left, right].map(|value| self.values[value.0]);
        let gap = i128::from(operator == Less);
        let (first, second) = match operator {
            Greater => return self.compare(Less, right, left, depth),
            GreaterOrEqual => return self.compare(LessOrEqual, right, left, depth),
            Less | LessOrEqual => (
                Interval::new(first.low, second.high - gap),
                Interval::new(first.low + gap, second.high),
            ),
            Equal => (Some(second), Some(first)),
            _ => (without(first, second), without(second, first)),
        };
        if matches!(operator, Less | LessOrEqual) {
            self.note_below(left, right, gap);
            self.note_above(right, left, gap);
        }
        self.narrow(left, first, depth) && self.narrow(right, second, depth)
    }

    /// Refines the operands of an integer expression of type `ty`, given that its value lies in
    /// `result`. Returns `false` if that is impossible.
    fn narrow_operands(
        &mut self,
        expression: &Expression,
        ty: ScalarType,
        result: Interval,
        depth: usize,
    ) -> bool {
        match *expression {
            Expression::Cast(source) if self.type_of(source).is_integer() => {
                let from = self.type_of(source);
                let is_injective = from.size() <= ty.size() && result.lies_in(Interval::of(from));
                let is_unchanged = self.values[source.0].lies_in(Interval::of(ty));
                !(is_injective || is_unchanged) || self.narrow(source, Some(result), depth)
            }
            Expression::Binary(operator @ (Add | Subtract), left, right) => {
                let [first, second] = [left, right].map(|value| self.values[value.0]);
                // Solving for an operand is sound if the operation never wraps. It is also sound if
                // all the exact solutions fit the type, because wrapping can then add no other
                // solution.
                let mut solve = |operand, solutions: Option<Interval>| {
                    let never_wraps = first
                        .apply(operator, second, ty)
                        .is_some_and(|all| all.lies_in(Interval::of(ty)));
                    let is_unique =
                        solutions.is_some_and(|solutions| solutions.lies_in(Interval::of(ty)));
                    !(never_wraps || is_unique) || self.narrow(operand, solutions, depth)
                };
                match operator {
                    Add => {
                        solve(left, result.apply(Subtract, second, ty))
                            && solve(right, result.apply(Subtract, first, ty))
                    }
                    _ => {
                        solve(left, result.apply(Add, second, ty))
                            && solve(right, first.apply(Subtract, result, ty))
                    }
                }
            }
            _ => true,
        }
    }
}

/// The deepest nesting of `&&`, `||` and `!` that is followed.
const MOST_TERMS: usize = 32;

fn opposite(comparison: BinaryOperator) -> BinaryOperator {
    match comparison {
        Equal => NotEqual,
        NotEqual => Equal,
        Less => GreaterOrEqual,
        LessOrEqual => Greater,
        Greater => LessOrEqual,
        _ => Less,
    }
}

/// Returns `own` without the end point that `other` equals, if `other` is a single number.
fn without(own: Interval, other: Interval) -> Option<Interval> {
    let is_other = |end| i128::from(other.as_point() == Some(end));
    Interval::new(own.low + is_other(own.low), own.high - is_other(own.high))
}
