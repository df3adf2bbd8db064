//! Decides whether a kernel's items may start before all items of some earlier kernels are over.

use super::candidate::Candidate;
use super::captures::Member;
use crate::Driver;

/// Whether each item of `next` gives the same bits if it runs just after the same item of the `parts`.
pub(super) fn may_follow<D: Driver>(parts: &[Candidate<'_, D>], next: &Candidate<'_, D>) -> bool {
    !parts.iter().any(|part| needs_other_items(part, next))
}

/// Whether an item may depend on another item of an earlier kernel. It covers reads after writes,
/// writes after reads, and writes after writes.
fn needs_other_items<D: Driver>(earlier: &Candidate<'_, D>, later: &Candidate<'_, D>) -> bool {
    let result = later.result();
    for (first, one) in Member::all(earlier).enumerate() {
        // A result is written once all items are over, so they may read what it replaces.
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
