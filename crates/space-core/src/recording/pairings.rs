//! The `DualView`s that the steps of a graph use.

use std::collections::HashMap;
use std::sync::Arc;

use granum_ir::Access;

use crate::pairing::{Group, Link, Side, Tie};
use crate::record::Claim;

/// The links that a graph's steps touched as they were recorded.
#[derive(Default)]
pub(crate) struct Pairings {
    /// The ties that keep those links in force, by the address of the link.
    ties: HashMap<usize, Arc<Tie>>,
    /// The sides that the first step to touch their link replaces completely. A replay need not
    /// sync them.
    pub(crate) overwritten: Vec<(Arc<Link>, Side)>,
}

impl Pairings {
    /// Notes the claims of one step.
    pub(super) fn add(&mut self, claims: &[Claim<'_>], group: &Group) {
        let key = |link: &Arc<Link>| Arc::as_ptr(link).addr();
        for claim in claims.iter().filter(|claim| claim.access == Access::Write) {
            for end in group.ends_under(claim) {
                let uses = claims.iter().flat_map(|claim| group.ends_under(claim));
                let is_first_use = !self.ties.contains_key(&key(end.link))
                    && uses.filter(|other| Arc::ptr_eq(other.link, end.link)).count() == 1;
                if end.defer_write(claim) && is_first_use {
                    self.overwritten.push((Arc::clone(end.link), end.side));
                }
            }
        }
        for link in group.links() {
            if !self.ties.contains_key(&key(link)) {
                self.ties.extend(link.tie().map(|tie| (key(link), tie)));
            }
        }
    }

    /// Sorts the overwritten sides, as a replay expects. It is called once all steps are noted.
    pub(super) fn finish(&mut self) {
        self.overwritten.sort_unstable_by_key(|(link, side)| link.end(*side).key());
    }
}
