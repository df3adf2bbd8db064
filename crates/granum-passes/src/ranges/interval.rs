//! Interval arithmetic: the results of each operator on intervals of integers, computed without
//! wrapping.

use granum_ir::{BinaryOperator, ScalarType};

use crate::arithmetic::{limits, wrapped};

/// The integers from `low` to `high`, both included. An interval is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Interval {
    /// The values that may be computed as an `i32`. `i32::MIN` is left out, because negating it
    /// overflows.
    pub(super) const SMALL: Self = Self { low: -(i32::MAX as i128), high: i32::MAX as i128 };
    const BOOL: Self = Self { low: 0, high: 1 };

    pub(crate) fn new(low: i128, high: i128) -> Option<Self> {
        (low <= high).then_some(Self { low, high })
    }

    pub(crate) fn point(number: i128) -> Self {
        Self { low: number, high: number }
    }

    /// Returns the interval of all the values of a type. For a float the result has no meaning.
    pub(crate) fn of(ty: ScalarType) -> Self {
        let (low, high) = limits(ty);
        Self { low, high }
    }

    /// Returns the smallest interval that contains all the numbers, or `None` if there are none.
    pub(crate) fn around(numbers: impl IntoIterator<Item = i128>) -> Option<Self> {
        numbers.into_iter().map(Self::point).reduce(Self::hull)
    }

    /// Returns the smallest interval that contains both intervals.
    pub(crate) fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Returns the intersection, or `None` if it is empty.
    pub(crate) fn meet(self, other: Self) -> Option<Self> {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub(crate) fn lies_in(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub(crate) fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// Returns the interval of a `bool` that is known to be `always` true, known to be `never`
    /// true, or unknown.
    pub(crate) fn truth(always: bool, never: bool) -> Self {
        if always || never { Self::point(always.into()) } else { Self::BOOL }
    }

    /// Returns an interval that contains these values after they wrap into the range of `ty`.
    pub(crate) fn wrapped(self, ty: ScalarType) -> Self {
        let all = Self::of(ty);
        let is_short =
            self.high.checked_sub(self.low).is_some_and(|width| width < all.high - all.low);
        Self::new(wrapped(self.low, ty), wrapped(self.high, ty)).filter(|_| is_short).unwrap_or(all)
    }

    pub(crate) fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    pub(crate) fn magnitude(self) -> Self {
        Self { low: self.low.max(-self.high).max(0), high: self.high.max(-self.low) }
    }

    /// Returns the interval of an operator's results before they wrap, or `None` if they cannot be
    /// bounded. The left operand has type `ty`.
    pub(crate) fn apply(
        self,
        operator: BinaryOperator,
        other: Self,
        ty: ScalarType,
    ) -> Option<Self> {
        use BinaryOperator::*;

        let counts = Self { low: 0, high: 8 * ty.size() as i128 - 1 };
        let counts = if other.lies_in(counts) { other } else { counts };
        let disjoint = self.meet(other).is_none();
        let same = self.as_point().is_some() && self == other;
        Some(match operator {
            Add => Self { low: self.low + other.low, high: self.high + other.high },
            Subtract => Self { low: self.low - other.high, high: self.high - other.low },
            Multiply => self.corners(other, i128::checked_mul)?,
            // A check before the division has excluded a divisor of zero.
            Divide if other.low >= 0 => {
                self.corners(Self::new(other.low.max(1), other.high)?, i128::checked_div)?
            }
            Divide => self.hull(self.negated()).hull(Self::point(0)),
            Remainder if self.low >= 0 && self.high < other.magnitude().low => self,
            Remainder => {
                let most = other.magnitude().high - 1;
                Self::new(self.low.clamp(-most.max(0), 0), self.high.clamp(0, most.max(0)))?
            }
            ShiftLeft => self.corners(counts, |number, count| number.checked_mul(1 << count))?,
            ShiftRight => self.corners(counts, |number, count| Some(number >> count))?,
            And if ty == ScalarType::Bool => {
                Self { low: self.low & other.low, high: self.high & other.high }
            }
            And => {
                let masks = [self, other].into_iter().filter(|side| side.low >= 0);
                Self { low: 0, high: masks.map(|side| side.high).min()? }
            }
            Or | Xor if self.low >= 0 && other.low >= 0 => {
                let ones = (self.high.max(other.high) as u128 + 1).next_power_of_two() as i128 - 1;
                let low = if operator == Or { self.low.max(other.low) } else { 0 };
                Self { low, high: ones.min(self.high + other.high) }
            }
            Or | Xor => return None,
            Equal => Self::truth(same, disjoint),
            NotEqual => Self::truth(disjoint, same),
            Less => Self::truth(self.high < other.low, self.low >= other.high),
            LessOrEqual => Self::truth(self.high <= other.low, self.low > other.high),
            Greater => return other.apply(Less, self, ty),
            GreaterOrEqual => return other.apply(LessOrEqual, self, ty),
        })
    }

    /// Bounds a function that is monotonic in each operand, by evaluating it at the four
    /// combinations of end points.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        Self::around([
            function(self.low, other.low)?,
            function(self.low, other.high)?,
            function(self.high, other.low)?,
            function(self.high, other.high)?,
        ])
    }
}
