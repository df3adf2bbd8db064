//! The dependence test for fusion. It decides whether an item of one kernel may start before all
//! the items of earlier kernels have finished.

use super::candidate::Candidate;
use super::captures::Member;
use crate::Driver;

/// Returns whether each item of `next` has bitwise identical results if it runs directly after the
/// same item of `parts`.
pub(super) fn may_follow<D: Driver>(parts: &[Candidate<'_, D>], next: &Candidate<'_, D>) -> bool {
    !parts.iter().any(|part| needs_other_items(part, next))
}

/// Returns whether an item of `later` may depend on a different item of `earlier`. This covers
/// read-after-write, write-after-read and write-after-write dependences.
fn needs_other_items<D: Driver>(earlier: &Candidate<'_, D>, later: &Candidate<'_, D>) -> bool {
    let result = later.result();
    for (first, one) in Member::all(earlier).enumerate() {
        // A result is written after all the items have finished, so the items may read the value
        // that it replaces, but must not write it.
        if earlier.writes(first)
            && result.clone().is_some_and(|result| one.argument.overlaps_bytes(result))
        {
            return true;
        }
        for (second, other) in Member::all(later).enumerate() {
            let is_written = earlier.writes(first) || later.writes(second);
            if !is_written || !one.argument.overlaps(&other.argument) {
                continue;
            }
            let reach = &earlier.summary.reaches[first];
            if !one.is_identical_to(&other)
                || !reach.meets_only_own_item(&later.summary.reaches[second])
            {
                return true;
            }
        }
    }
    false
}
