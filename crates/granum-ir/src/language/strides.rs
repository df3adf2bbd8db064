//! The loop by which the threads of a team, or the lanes of a thread, share a range.

use std::ops::Range;

use granum_macros::device;

use crate::{Integer, Number, Reduce};

#[device(crate = crate)]
pub(super) fn length<I: Integer>(range: Range<I>) -> usize {
    if range.start < range.end {
        range.end.wrapping_sub(range.start).cast::<I::Unsigned>().cast()
    } else {
        0
    }
}

/// It counts in the range's own width, which on a GPU may be half the work.
#[device(crate = crate)]
pub(super) fn fold<I: Integer, T, Kind, R: Reduce<T, Kind>>(
    range: Range<I>,
    first: usize,
    step: usize,
    reducer: R,
    body: impl Fn(I) -> T,
) -> R::Partial {
    let (mut index, count, mut total) = (range.start, length(range), reducer.start());
    if first < count {
        let mut left = (count - first).cast::<I::Unsigned>();
        index = index.wrapping_add(first.cast());
        loop {
            total = reducer.combine(total, reducer.lift(body(index)));
            if left.cast::<usize>() <= step {
                break;
            }
            left -= step.cast();
            index = index.wrapping_add(step.cast());
        }
    }
    total
}
