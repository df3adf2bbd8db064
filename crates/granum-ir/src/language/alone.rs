//! The host's loop for a team's nested patterns. On the host a team is one thread with one lane,
//! which processes the whole range alone.

use std::ops::Range;

use super::strides::length;
use crate::{Integer, Plain, Reduce, ScalarType};

/// The number of independent partial results in a floating-point reduction. The compiler may not
/// reorder a floating-point sum, and an addition has a latency of up to four cycles, so four
/// partial results keep the processor busy.
const PARTIALS: usize = 4;

/// The minimum length of a range that is split. In a shorter range, combining the partial results
/// would cost more than it saves.
const WORTH_SPLITTING: usize = 4 * PARTIALS;

/// Reduces the values of `body` at all indices of the range. The order of combination depends only
/// on the range's length.
#[inline(always)]
pub(super) fn fold_alone<I: Integer, T, Kind, R: Reduce<T, Kind>>(
    Range { start, end }: Range<I>,
    reducer: R,
    body: impl Fn(I) -> T,
) -> R::Partial {
    let mut index = start;
    let mut total = reducer.start();
    if const { R::Partial::SCALARS == 1 } && has_floats::<R::Partial>() {
        let count = length(start..end);
        if count >= WORTH_SPLITTING {
            let mut partials = [total; PARTIALS];
            for _ in 0..count / PARTIALS {
                for partial in &mut partials {
                    *partial = reducer.combine(*partial, reducer.lift(body(index)));
                    index += I::ONE;
                }
            }
            for partial in &partials {
                total = reducer.combine(total, *partial);
            }
        }
    }
    // This peels the first iteration of a loop that has no result. After that iteration has passed
    // the loop-invariant checks, the compiler can remove them from the loop.
    if const { R::Partial::SCALARS == 0 && !cfg!(debug_assertions) } && index < end {
        total = reducer.combine(total, reducer.lift(body(index)));
        index += I::ONE;
    }
    while index < end {
        total = reducer.combine(total, reducer.lift(body(index)));
        index += I::ONE;
    }
    total
}

#[inline(always)]
fn has_floats<T: Plain>() -> bool {
    let mut found = false;
    T::each_field(0, &mut |_, ty: ScalarType| found |= ty.is_float());
    found
}
