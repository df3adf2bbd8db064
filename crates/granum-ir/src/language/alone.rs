//! The loop of a nested pattern on the host, where one thread of one lane has the whole range.

use std::ops::Range;

use super::strides::length;
use crate::{Integer, Plain, Reduce, ScalarType};

/// How many partial results a reduction of floats keeps. The compiler may not reorder a sum of
/// floats, and an addition takes up to four cycles, so four keep the processor busy.
const PARTIALS: usize = 4;

/// A shorter range would not repay combining the partial results.
const WORTH_SPLITTING: usize = 4 * PARTIALS;

/// What `reducer` makes of the values at all indices. The order depends only on their number.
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
    // A first round passes the checks whose outcome is the same in all, so the loop drops them.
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
