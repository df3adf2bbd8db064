//! The strided loop by which the threads of a team, or the lanes of a thread, divide a range among
//! themselves.

use std::ops::Range;

use granum_macros::device;

use crate::{Integer, Number, Reduce, trace};

/// Returns the number of indices in a range.
#[device(crate = crate)]
pub(super) fn length<I: Integer>(range: Range<I>) -> usize {
    if range.start < range.end {
        range.end.wrapping_sub(range.start).cast::<I::Unsigned>().cast()
    } else {
        0
    }
}

/// Reduces the values of `body` at every `step`th index of the range, starting at position `first`.
#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is called: the host has a loop of its own")]
pub(super) fn fold<I: Integer, T, Kind, R: Reduce<T, Kind>>(
    range: Range<I>,
    first: usize,
    step: usize,
    reducer: R,
    body: impl Fn(I) -> T,
) -> R::Partial {
    let Range { start, end } = range;
    let mut total = reducer.start();
    if first < length(start..end) {
        each_step(start.wrapping_add(first.cast()), end, step, |index| {
            total = reducer.combine(total, reducer.lift(body(index)));
        });
    }
    total
}

/// `for index in (start..end).step_by(step)`, which Rust does not allow for a generic integer.
#[device(crate = crate)]
fn each_step<I: Integer>(start: I, end: I, step: usize, mut body: impl FnMut(I)) {
    __bodies!(
        for steps in (0..length(start..end)).step_by(step) {
            body(start.wrapping_add(steps.cast()));
        },
        {
            let (scope, index) = trace::Range::half_open(start, end).with_step(step).begin();
            scope.end_loop(body(index))
        }
    )
}
