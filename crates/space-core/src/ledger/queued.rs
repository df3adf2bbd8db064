//! The queued work that may still use the bytes of an allocation.
//!
//! Uses are normally kept in a short list. When that list overflows, the uses of each queue are
//! merged into one that spans them all. Merging can add waits, but never removes one.

use std::collections::BTreeMap;
use std::ptr;

use granum_ir::Access;
use smallvec::SmallVec;

use super::{Claimed, Footprint, Use, UseMap};
use crate::instance::Mark;
use crate::launch::Launcher;

/// The most distinct uses in the list. Beyond this number, the uses of each queue are merged.
const MOST_RECENT: usize = 64;
/// With more uses than this in the list, each operation removes those that are [spent](is_spent).
const MOST_UNSWEPT: usize = 8;

pub(super) struct Queued {
    recent: SmallVec<[Use<Mark>; 3]>,
    /// The uses that remain after merging, if many queues or threads share the allocation.
    older: Option<Box<Older>>,
}

#[derive(Default)]
struct Older {
    uses: UseMap<BTreeMap<User, Mark>>,
    /// How many uses may be added before all are merged again.
    room: usize,
}

/// The key by which uses are merged: the address of the queue and, for a write, the thread whose
/// faults a later reader must receive.
type User = (usize, Option<Launcher>);

fn user(access: Access, mark: Mark) -> User {
    (ptr::from_ref(mark.timeline).addr(), (access == Access::Write).then_some(mark.launcher))
}

/// Returns whether a use leaves later work nothing to wait for and no fault to receive.
fn is_spent(access: Access, mark: Mark) -> bool {
    if access == Access::Write { mark.is_settled() } else { mark.is_reached() }
}

impl Queued {
    pub(super) const fn new() -> Self {
        Self { recent: SmallVec::new_const(), older: None }
    }

    /// Calls `visit` with each queued use that conflicts with the given access.
    pub(super) fn for_each_conflict(
        &mut self,
        access: Access,
        footprint: &Footprint,
        mut visit: impl FnMut(Mark, Access),
    ) {
        let recent = self.recent.iter().filter(|used| used.conflicts_with(access, footprint));
        recent.for_each(|used| visit(used.by, used.access));
        self.retain_older(access, footprint, |access, _, mark| {
            let matters = !is_spent(access, mark);
            if matters {
                visit(mark, access);
            }
            matters
        });
    }

    /// Forgets the uses that an operation on the host has waited for. Only reached marks are
    /// forgotten, because a use that was merged meanwhile may span the claim's bytes without having
    /// been waited for.
    pub(super) fn forget_awaited(&mut self, claim: &impl Claimed) {
        let access = claim.access();
        let footprint = claim.footprint();
        self.recent
            .retain(|used| !(used.by.is_reached() && used.conflicts_with(access, footprint)));
        self.retain_older(access, footprint, |_, _, mark| !mark.is_reached());
    }

    /// Notes an operation that has been queued after all the work that it conflicts with.
    pub(super) fn record(&mut self, claim: &impl Claimed, mark: Mark) {
        let access = claim.access();
        let footprint = claim.footprint();
        if access == Access::Write {
            // Work that follows this write also follows everything that the write waited for.
            self.recent.retain(|used| !footprint.covers(&used.footprint));
            self.retain_older(access, footprint, |_, used, _| !footprint.covers(used));
        }
        let alike =
            |used: &&mut Use<Mark>| ptr::eq(used.by.timeline, mark.timeline) && used.is_like(claim);
        match self.recent.iter_mut().find(alike) {
            Some(used) => used.by = Mark { count: used.by.count.max(mark.count), ..mark },
            None => self.add(Use::new(mark, claim)),
        }
        if self.recent.len() > MOST_UNSWEPT {
            self.recent.retain(|used| !is_spent(used.access, used.by));
        }
    }

    pub(super) fn add(&mut self, used: Use<Mark>) {
        self.recent.push(used);
        if self.recent.len() > MOST_RECENT {
            self.make_room();
        }
    }

    /// Calls `keep` with each older use that conflicts with the access, and removes those that it
    /// rejects.
    #[inline]
    fn retain_older(
        &mut self,
        access: Access,
        footprint: &Footprint,
        mut keep: impl FnMut(Access, &Footprint, Mark) -> bool,
    ) {
        let Some(older) = &mut self.older else { return };
        older.uses.retain_conflicts(access, footprint, |access, footprint, marks| {
            marks.retain(|_, mark| keep(access, footprint, *mark));
            !marks.is_empty()
        });
        self.older.take_if(|older| older.uses.is_empty());
    }

    #[cold]
    fn make_room(&mut self) {
        let uses = merged(self.recent.drain(..).collect());
        if uses.len() <= MOST_RECENT / 2 {
            self.recent.extend(uses);
        } else {
            self.older.get_or_insert_default().add(uses);
        }
    }
}

impl Older {
    fn add(&mut self, mut uses: Vec<Use<Mark>>) {
        if let Some(room) = self.room.checked_sub(uses.len()) {
            self.room = room;
        } else {
            self.uses.drain(|access, footprint, marks| {
                let as_use = |by| Use { by, access, footprint: footprint.clone() };
                uses.extend(marks.into_values().map(as_use));
            });
            uses = merged(uses);
            self.room = uses.len();
        }
        for Use { by, access, footprint } in uses {
            let known = self.uses.entry(access, &footprint).entry(user(access, by)).or_insert(by);
            known.count = known.count.max(by.count);
        }
    }
}

/// Merges the uses of each [`User`]. Finished work is merged separately from unfinished work, so
/// that its bytes do not cause later waits.
fn merged(uses: Vec<Use<Mark>>) -> Vec<Use<Mark>> {
    let mut uses: Vec<_> = (uses.into_iter())
        .filter(|used| !is_spent(used.access, used.by))
        .map(|used| ((user(used.access, used.by), used.by.is_reached()), used))
        .collect();
    uses.sort_unstable_by_key(|(key, _)| *key);
    uses.dedup_by(|(key, later), (kept_key, kept)| {
        if key != kept_key {
            return false;
        }
        if kept.footprint != later.footprint {
            let one = kept.footprint.hull();
            let two = later.footprint.hull();
            kept.footprint = Footprint::of_bytes(one.start.min(two.start)..one.end.max(two.end));
        }
        kept.by.count = kept.by.count.max(later.by.count);
        true
    });
    uses.into_iter().map(|(_, used)| used).collect()
}
