//! Decides whether a kernel's items may start before all items of some earlier kernels are over.

use super::candidate::Candidate;
use super::captures::Member;
use crate::Driver;

/// How a kernel depends on an earlier one, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    /// Neither touches what the other writes.
    None,
    /// An item depends only on the same item of the earlier kernel.
    OwnItem,
    /// An item may depend on any.
    OtherItems,
}

/// Whether each item of `next` gives the same bits if it runs just after the same item of the `parts`.
pub(super) fn may_follow<D: Driver>(parts: &[Candidate<'_, D>], next: &Candidate<'_, D>) -> bool {
    match parts.iter().map(|part| between(part, next)).max().unwrap_or(Dependence::None) {
        Dependence::None => true,
        // The device's compiler would see the literal, and might make `pow(x, 2.0)` a product.
        Dependence::OwnItem => {
            !(next.summary.approximates && parts.iter().any(|part| part.summary.stores_literal))
        }
        Dependence::OtherItems => false,
    }
}

/// It covers reads after writes, writes after reads, and writes after writes.
fn between<D: Driver>(earlier: &Candidate<'_, D>, later: &Candidate<'_, D>) -> Dependence {
    let result = later.result();
    let mut dependence = Dependence::None;
    for (first, one) in Member::all(earlier).enumerate() {
        // A result is written once all items are over, so they may read what it replaces.
        if earlier.writes(first)
            && result.clone().is_some_and(|result| one.argument.overlaps_bytes(result))
        {
            return Dependence::OtherItems;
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
                return Dependence::OtherItems;
            }
            dependence = Dependence::OwnItem;
        }
    }
    dependence
}
