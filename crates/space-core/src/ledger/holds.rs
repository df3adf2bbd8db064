//! The bytes of an allocation that are held now.

use granum_ir::Access;
use smallvec::SmallVec;

use super::{Claimed, Footprint, Holder, Use, UseMap};

/// The most holds that are kept in a list and searched linearly. Further holds go into an interval
/// tree, which allocates for each.
const MOST_LISTED: usize = 32;

pub(super) struct Holds {
    listed: SmallVec<[Use<Holder>; 2]>,
    /// The holds that did not fit in the list. Each entry counts its holders of each kind.
    indexed: Option<Box<UseMap<[usize; Holder::ALL.len()]>>>,
}

impl Holds {
    pub(super) const fn new() -> Self {
        Self { listed: SmallVec::new_const(), indexed: None }
    }

    pub(super) fn add(&mut self, holder: Holder, claim: &impl Claimed) {
        if self.listed.len() < MOST_LISTED {
            return self.listed.push(Use::new(holder, claim));
        }
        let indexed = self.indexed.get_or_insert_default();
        indexed.entry(claim.access(), claim.footprint())[holder as usize] += 1;
    }

    pub(super) fn remove(&mut self, holder: Holder, claim: &impl Claimed) {
        match self.listed.iter().position(|held| held.by == holder && held.is_like(claim)) {
            Some(position) => drop(self.listed.swap_remove(position)),
            None => self.remove_indexed(holder, claim).expect("the claim is held"),
        }
    }

    #[cold]
    fn remove_indexed(&mut self, holder: Holder, claim: &impl Claimed) -> Option<()> {
        let indexed = self.indexed.as_mut()?;
        let counts = indexed.get_mut(claim.access(), claim.footprint())?;
        counts[holder as usize] = counts[holder as usize].checked_sub(1)?;
        if counts.iter().all(|count| *count == 0) {
            indexed.remove(claim.access(), claim.footprint());
        }
        self.indexed.take_if(|indexed| indexed.is_empty());
        Some(())
    }

    /// Returns a holder that conflicts with the access and whose kind `is_wanted` accepts.
    pub(super) fn conflict(
        &self,
        access: Access,
        footprint: &Footprint,
        is_wanted: impl Fn(Holder) -> bool,
    ) -> Option<Holder> {
        let mut listed = self.listed.iter().filter(|held| is_wanted(held.by));
        let listed = listed.find(|held| held.conflicts_with(access, footprint));
        listed.map(|held| held.by).or_else(|| {
            self.indexed.as_ref()?.find_conflict(access, footprint, |_, _, counts| {
                Holder::ALL.into_iter().find(|by| counts[*by as usize] > 0 && is_wanted(*by))
            })
        })
    }
}
