//! Traces what a `for` loop iterates over: an array, or a range that may be reversed or have a
//! step.

use super::builder::with;
use super::patterns::bound;
use super::{Array, Scope, Traced, all, at, cast, check, constant, dereference, primitive, select};
use crate::BinaryOperator::{
    self, Add, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual, Remainder, Subtract,
};
use crate::{Counted, Integer, Scalar, Value};

/// A range of integers between two bounds, in either direction.
#[derive(Clone, Copy, Debug)]
pub struct Range<I> {
    low: Traced<I>,
    high: Traced<I>,
    /// Whether the range includes `high`.
    closed: bool,
    /// The step, if any. Steps are counted from the bound at which the loop starts.
    step: Option<Traced<usize>>,
    descending: bool,
}

impl<I: Integer> Range<I> {
    /// `start..end`.
    #[inline(never)]
    pub fn half_open(start: Traced<I>, end: Traced<I>) -> Self {
        Self { low: start, high: end, closed: false, step: None, descending: false }
    }

    /// `first..=last`.
    #[inline(never)]
    pub fn closed(first: Traced<I>, last: Traced<I>) -> Self {
        Self { closed: true, ..Self::half_open(first, last) }
    }

    /// `.rev()`.
    #[must_use]
    #[inline(never)]
    pub fn rev(mut self) -> Self {
        if let Some(step) = self.step {
            // The reversed loop must start at the last value that the steps reach, so the far bound
            // moves inwards to that value.
            let width = apply(Subtract, cast::<I, usize>(self.high), cast(self.low));
            let distance = apply(Subtract, width, constant(usize::from(!self.closed)));
            let nonempty =
                compare(if self.closed { LessOrEqual } else { Less }, self.low, self.high);
            let excess =
                select(nonempty, cast(apply(Remainder, distance, step)), constant(I::ZERO));
            if self.descending {
                self.low = apply(Add, self.low, excess);
            } else {
                self.high = apply(Subtract, self.high, excess);
            }
        }
        Self { descending: !self.descending, ..self }
    }

    /// `.step_by(step)`, on a range that has no step yet.
    #[must_use]
    #[inline(never)]
    pub fn step_by(self, step: Traced<usize>) -> Self {
        check(compare(NotEqual, step, constant(0)), "assertion failed: step != 0");
        self.with_step(step)
    }

    /// Like [`step_by`](Self::step_by), for a step that is known not to be zero.
    pub(crate) fn with_step(self, step: Traced<usize>) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Starts the loop. Returns its scope and the loop variable.
    #[inline(never)]
    pub fn begin(self) -> (Scope<()>, Traced<I>) {
        let (start, comparison, limit) = match (self.descending, self.closed) {
            (false, false) => (self.low, Less, self.high),
            (false, true) => (self.low, LessOrEqual, self.high),
            (true, false) => (self.high, Greater, self.low),
            (true, true) => (self.high, GreaterOrEqual, self.low),
        };
        let step = self.step.unwrap_or_else(|| constant(1));
        let head = with(|builder| Counted {
            label: builder.new_label(),
            counter: builder.new_value(I::TYPE),
            start: builder.scalar(start),
            comparison,
            limit: builder.scalar(limit),
            step: builder.scalar(step),
            is_exact: false,
        });
        let scope = Scope::begin_counted(head);
        let counter = Traced::of(|_| head.counter);
        // When the loop counts down from an excluded bound, the counter stays one above the loop
        // variable, so that it never wraps.
        let is_above = comparison == Greater;
        (scope, if is_above { apply(Subtract, counter, constant(I::ONE)) } else { counter })
    }
}

/// A value that a `for` loop can iterate over. A range that is written directly in the loop's
/// header does not use this trait.
#[diagnostic::on_unimplemented(
    message = "a `for` in a kernel cannot run over a `{Self}`",
    note = "it runs over an array, a range or an iterator; for a View, write `.iter()`"
)]
pub trait Iterable: Sized {
    /// The type that traces the loop.
    type Rounds;

    /// Prepares the loop over `items`.
    fn rounds(items: Traced<Self>) -> Self::Rounds;
}

/// Prepares a `for` loop over `items`.
pub fn iterate<T: Iterable<Rounds = R>, R>(items: Traced<T>) -> R {
    T::rounds(items)
}

#[diagnostic::do_not_recommend]
impl<I: Integer> Iterable for std::ops::Range<I> {
    type Rounds = Range<I>;

    fn rounds(range: Traced<Self>) -> Range<I> {
        Range::half_open(range.fields().start, range.fields().end)
    }
}

macro_rules! arrays {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Value, const N: usize> Iterable for $ty {
            type Rounds = Elements<Self>;

            fn rounds(array: Traced<Self>) -> Self::Rounds {
                Elements(array)
            }
        }
    )*};
}

arrays!([T; N], &[T; N], &mut [T; N]);

/// The loop over an array.
#[derive(Debug)]
pub struct Elements<A>(Traced<A>);

impl<A: Array> Elements<A> {
    /// Starts the loop. Returns its scope and the current element.
    pub fn begin(self) -> (Scope<()>, Traced<A::Bound>) {
        let (scope, position) = Range::half_open(constant(0), constant(A::LENGTH as u32)).begin();
        (scope, bound(self.0, at(self.0, position, false)))
    }
}

/// Traces `(start..end).contains(value)`, or `(start..=end).contains(value)` if `closed` is true.
pub fn contains<T: Scalar>(
    start: Traced<T>,
    end: Traced<T>,
    closed: bool,
    value: Traced<&T>,
) -> Traced<bool> {
    let value = dereference(value);
    let below = if closed { LessOrEqual } else { Less };
    all([compare(LessOrEqual, start, value), compare(below, value, end)])
}

/// Emits an operator that is allowed to wrap, even though it is traced as part of the user's code.
fn apply<T: Scalar>(operator: BinaryOperator, left: Traced<T>, right: Traced<T>) -> Traced<T> {
    Traced::of(|builder| {
        let left = builder.scalar(left);
        let right = builder.scalar(right);
        builder.checked(operator, left, right)
    })
}

fn compare<T: Scalar>(operator: BinaryOperator, left: Traced<T>, right: Traced<T>) -> Traced<bool> {
    primitive(operator, left, right)
}
