//! A *turn* is one thread's exclusive use of a group of links. In its turn, the thread copies
//! between the sides and updates their modification flags.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use granum_ir::Access;
use smallvec::SmallVec;

use super::group::Group;
use super::link::{End, Link};
use super::marks::Side;
use crate::error::{Operation, Result};
use crate::event::Event;
use crate::instance::Instance;
use crate::record::Claim;
use crate::{event, lifecycle};

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// Returns whether this thread is in a turn. If so, its holds neither sync sides nor flag them.
pub(crate) fn has_turn() -> bool {
    HAS_TURN.get()
}

/// A turn on a group of links. While it lasts, no other thread starts an operation on their sides.
pub(crate) struct Turn<'a> {
    group: &'a Group,
    /// The sides that the operation replaces without reading them.
    overwritten: &'a [(Arc<Link>, Side)],
    /// The copies made in this turn. They are reported after the turn, unless a hold takes them
    /// over.
    pub(crate) notices: Notices,
}

/// Copies that have yet to be reported to their links' observers, which happens on drop. An
/// observer may start operations, so the thread must by then have no turn and no operation's hold.
#[derive(Default)]
pub(crate) struct Notices(Vec<(Arc<Link>, Side)>);

impl Group {
    /// Runs `action` in a turn on this group.
    pub(crate) fn in_turn<'a, R>(&'a self, action: impl FnOnce(&mut Turn<'a>) -> R) -> R {
        struct Restore(bool);

        impl Drop for Restore {
            fn drop(&mut self) {
                HAS_TURN.set(self.0);
            }
        }

        // The turn is declared before the locks, so that its notices are delivered after they are
        // released.
        let mut turn = Turn { group: self, overwritten: &[], notices: Notices::default() };
        // A kernel or a hook that waited here could be waiting for its own caller. It cannot copy,
        // so it needs no lock.
        let is_nested = lifecycle::refuse_nesting(Operation("a call of", "sync")).is_err();
        let may_wait = !is_nested && !has_turn();
        let _locks: SmallVec<[_; 4]> =
            self.links().iter().filter(|_| may_wait).map(|link| link.turn.lock()).collect();
        let _restore = Restore(HAS_TURN.replace(true));
        action(&mut turn)
    }
}

impl<'a> Turn<'a> {
    /// Declares the sides that the operation replaces completely, which therefore need no copy from
    /// their opposites. The slice must be sorted by [`End::key`].
    pub(crate) fn overwrite(&mut self, sides: &'a [(Arc<Link>, Side)]) {
        self.overwritten = sides;
    }

    /// Brings the sides that an operation is about to use up to date.
    pub(crate) fn prepare(&mut self, operation: Operation<'_>, claims: &[Claim<'_>]) -> Result<()> {
        self.refuse_guards(operation, claims)?;
        self.written_ends(claims).for_each(|end| end.link.marks().keep_promise(end.side));
        let group = self.group;
        for claim in claims.iter().filter(|claim| claim.is_synced) {
            let mut route = group.route(group.ends_under(claim));
            route.retain(|end| !self.is_overwritten(*end));
            self.sync_each(route.into_iter(), None)?;
        }
        Ok(())
    }

    /// Rejects a write to elements that a guard, a lease or an export exposes on another side. If
    /// the sides were one memory, the same write would be rejected.
    pub(crate) fn refuse_guards(
        &self,
        operation: Operation<'_>,
        claims: &[Claim<'_>],
    ) -> Result<()> {
        let is_guarded = |far: &Claim<'_>| far.record.ledger().is_guarded(far).then_some(());
        let mut writes =
            claims.iter().filter(|claim| claim.is_synced && claim.access == Access::Write);
        match writes.find(|claim| self.group.find_across(claim, &is_guarded).is_some()) {
            Some(claim) => Err(claim.guarded(operation)),
            None => Ok(()),
        }
    }

    /// Flags as modified the sides that an operation has begun to write.
    pub(crate) fn commit(&self, claims: &[Claim<'_>]) {
        for end in self.written_ends(claims) {
            if self.is_overwritten(end) {
                end.link.marks().overwritten(end.side);
            } else {
                end.link.marks().written(end.side);
            }
        }
    }

    /// Brings one side up to date. The copies are ordered on `instance`, or have finished on return
    /// if there is no instance.
    pub(crate) fn sync(&mut self, end: End<'a>, instance: Option<&Instance>) -> Result<()> {
        self.sync_each(self.route_to(end), instance)
    }

    /// Like [`sync`](Self::sync), but copies only the changes that come through the side's own
    /// link.
    pub(crate) fn pull(&mut self, end: End<'a>, instance: Option<&Instance>) -> Result<()> {
        self.sync_each(self.group.route([end]).into_iter(), instance)
    }

    /// Like [`sync`](Self::sync), but leaves out the copy between the two sides of the side's own
    /// link.
    pub(crate) fn gather(&mut self, end: End<'a>) -> Result<()> {
        end.link.marks().settle();
        self.sync_each(self.route_to(end).filter(|other| !other.is_of(end.link)), None)
    }

    fn route_to(&self, end: End<'a>) -> impl Iterator<Item = End<'a>> + use<'a> {
        let (others, parallel) = self.group.company(end);
        self.group.route([end].into_iter().chain(others).chain(parallel)).into_iter()
    }

    fn sync_each(
        &mut self,
        mut route: impl Iterator<Item = End<'a>>,
        instance: Option<&Instance>,
    ) -> Result<()> {
        route.try_for_each(|end| match Staleness::of(end) {
            Staleness::Current => Ok(()),
            Staleness::Stale => self.copy_into(end, instance),
            Staleness::Diverged => Err(end.link.both_modified()),
        })
    }

    /// Copies the opposite side into `end`, and updates the flags of all links that share its
    /// memory.
    fn copy_into(&mut self, end: End<'_>, instance: Option<&Instance>) -> Result<()> {
        let to = end.part();
        lifecycle::refuse_nesting(Operation("a sync of", to.label()))?;
        (end.link.copy)(instance, to, end.opposite().part())?;
        end.link.marks().synced(end.side);
        let (onward, parallel) = self.group.company(end);
        onward.iter().for_each(|other| other.link.marks().written(other.side));
        let copied = end.claim(Access::Write);
        for other in parallel.iter().filter(|other| other.lies_within(&copied)) {
            other.link.marks().synced(other.side);
        }
        if to.bytes() > 0 {
            self.notices.0.push((Arc::clone(end.link), end.side));
            event::emit(|| Event::DualViewSync {
                memory: to.memory(),
                device: end.side == Side::Device,
                bytes: to.bytes(),
            });
        }
        Ok(())
    }

    fn written_ends(&self, claims: &[Claim<'_>]) -> impl Iterator<Item = End<'a>> {
        let writes = claims.iter().filter(|claim| claim.access == Access::Write);
        writes.flat_map(|claim| self.group.ends_under(claim))
    }

    fn is_overwritten(&self, end: End<'_>) -> bool {
        self.overwritten
            .binary_search_by_key(&end.key(), |(link, side)| link.end(*side).key())
            .is_ok()
    }
}

/// The state of a side relative to its opposite.
enum Staleness {
    Current,
    Stale,
    /// Each side has changes that the other lacks.
    Diverged,
}

impl Staleness {
    fn of(end: End<'_>) -> Self {
        let mut marks = end.link.marks();
        marks.settle();
        match (marks.is_modified(end.side.other()), marks.is_modified(end.side)) {
            (false, _) => Self::Current,
            (true, false) => Self::Stale,
            (true, true) => Self::Diverged,
        }
    }
}

impl Notices {
    /// Calls the observers without waiting for the drop.
    #[inline]
    pub(crate) fn deliver(&mut self) {
        if !self.0.is_empty() {
            self.deliver_each();
        }
    }

    #[cold]
    fn deliver_each(&mut self) {
        for (link, side) in self.0.drain(..) {
            lifecycle::contain(|| (link.observer)(side, link.end(side).part().bytes()));
        }
    }
}

impl Drop for Notices {
    #[inline]
    fn drop(&mut self) {
        self.deliver();
    }
}

impl fmt::Debug for Notices {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Notices").field(&self.0.len()).finish()
    }
}
