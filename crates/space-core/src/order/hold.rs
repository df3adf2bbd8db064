//! An operation's hold on all the memory that it uses.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use granum_ir::Access;
use smallvec::SmallVec;

use super::overtaking;
use crate::array::Footprint;
use crate::error::{Operation, Result, RuntimeError};
use crate::instance::{Mark, Timeline};
use crate::ledger::{Ending, Holder};
use crate::pairing::{Group, Notices};
use crate::record::{Claim, Links};
use crate::runtime::gate;
use crate::{lifecycle, pairing};

/// An operation's lock on the bytes that it claims, in any number of allocations. Once it is taken,
/// it excludes conflicting operations until it is dropped.
#[derive(Debug)]
pub(crate) struct Hold<'a, const INLINE: usize = 8> {
    holder: Holder,
    /// The claims, which are sorted by the addresses of their ledgers when the hold is taken.
    claims: SmallVec<[Claim<'a>; INLINE]>,
    /// The number of claims, from the start, that are held.
    held: usize,
    ending: Ending,
    /// The syncs of `DualView`s that the hold has caused. Their observers are called after it ends.
    notices: Notices,
}

/// The queued work that an operation must follow, with its access. Only work that writes passes its
/// faults on.
type Marks = SmallVec<[(Mark, Access); 16]>;

impl<'a, const INLINE: usize> Hold<'a, INLINE> {
    /// Returns a hold that is not yet taken.
    #[inline]
    pub(crate) fn new(holder: Holder, claims: impl IntoIterator<Item = Claim<'a>>) -> Self {
        let mut hold = Self {
            holder,
            claims: SmallVec::new(),
            held: 0,
            ending: Ending::Abandoned,
            notices: Notices::default(),
        };
        claims.into_iter().for_each(|claim| hold.claims.push(claim));
        hold
    }

    /// Adds a claim to a hold that is not yet taken.
    #[inline]
    pub(crate) fn add(&mut self, claim: Claim<'a>) {
        self.claims.push(claim);
    }

    pub(crate) fn claims(&self) -> &[Claim<'a>] {
        &self.claims
    }

    /// Returns whether any of the claimed memory may be a side of a `DualView`.
    #[inline]
    pub(crate) fn is_paired(&self) -> bool {
        Links::exist() && self.claims.iter().any(|claim| claim.record.links().any())
    }

    /// Returns whether the operation has started, and so may have written.
    pub(crate) fn has_begun(&self) -> bool {
        !matches!(self.ending, Ending::Abandoned)
    }

    /// Takes the hold and releases it at once, to find out whether a guard is in the way.
    pub(crate) fn probe(mut self, operation: Operation<'_>) -> Result<()> {
        self.acquire(operation, &mut Marks::new())
    }

    /// Takes the hold for work on the host, and waits for the queued work that conflicts with it.
    pub(crate) fn take_on_host(&mut self, operation: Operation<'_>) -> Result<()> {
        let mut before = Marks::new();
        self.claim_turns(Access::Read);
        self.take(operation, &mut before)?;
        before.iter().try_for_each(|(mark, access)| mark.wait_for_use(*access, operation))?;
        self.ending = Ending::Finished;
        Ok(())
    }

    /// Takes the hold for work on a queue, and orders that queue after the queued work that
    /// conflicts with it.
    pub(crate) fn take_on_queue(
        &mut self,
        operation: Operation<'_>,
        timeline: &Timeline,
    ) -> Result<()> {
        let mut before = Marks::new();
        self.claim_turns(Access::Write);
        self.take(operation, &mut before)?;
        before.iter().try_for_each(|(mark, access)| timeline.follow(*mark, *access, operation))
    }

    /// Notes that the work has been queued, and returns the mark after it.
    pub(crate) fn queued(&mut self, timeline: &'static Timeline) -> Mark {
        let mark = timeline.advance();
        self.ending = Ending::Queued(mark);
        mark
    }

    /// Takes the hold, and calls `submit` to queue an operation. Returns the result of `submit` and
    /// the mark after the operation. An operation on borrowed host memory has finished on return.
    pub(crate) fn submit<R>(
        &mut self,
        operation: Operation<'_>,
        timeline: &'static Timeline,
        submit: impl FnOnce() -> Result<R, RuntimeError>,
    ) -> Result<(R, Mark)> {
        self.take_on_queue(operation, timeline)?;
        let _pass = gate::enter().map_err(|cause| timeline.device.failure(operation, cause))?;
        // Part of the operation may be queued even if `submit` fails, so it counts either way.
        let submitted = submit().map_err(|cause| timeline.device.failure(operation, cause));
        let mark = self.queued(timeline);
        let borrows = self.claims.iter().any(|claim| claim.record.is_borrowed());
        let waited = if borrows { mark.wait(operation) } else { Ok(()) };
        submitted.and_then(|result| waited.map(|()| (result, mark)))
    }

    /// Ends the hold, as dropping it does.
    pub(crate) fn release(&mut self) {
        for claims in self.claims[..std::mem::take(&mut self.held)].chunk_by(share_a_ledger) {
            claims[0].record.ledger().release(self.holder, claims, self.ending);
        }
        self.notices.deliver();
    }

    /// Keeps the host and a device from using an allocation at the same time, where the device
    /// [requires that](crate::record::Home::takes_turns).
    ///
    /// The byte at address zero serves as a token in the allocation's ledger. The host claims it
    /// for reading and a device claims it for writing, so the two always conflict.
    #[inline]
    fn claim_turns(&mut self, access: Access) {
        for position in 0..self.claims.len() {
            let record = self.claims[position].record;
            if record.home.takes_turns() {
                let footprint = Footprint::of_bytes(0..1);
                self.claims.push(Claim { record, access, footprint, is_synced: false });
            }
        }
    }

    fn take(&mut self, operation: Operation<'_>, before: &mut Marks) -> Result<()> {
        lifecycle::admit(operation)?;
        if (overtaking::is_describing() || self.is_paired()) && !pairing::has_turn() {
            return self.take_in_turn(operation, before);
        }
        self.acquire(operation, before)
    }

    /// Takes a hold that may conflict with a recorded step, or may be on a side of a `DualView`.
    #[cold]
    fn take_in_turn(&mut self, operation: Operation<'_>, before: &mut Marks) -> Result<()> {
        let group = Group::of(&self.claims);
        overtaking::refuse_overtaking(operation, &self.claims, &group)?;
        let is_snapshot = |claim: &Claim<'_>| !claim.is_synced && claim.access == Access::Read;
        if self.holder != Holder::Operation && self.claims.iter().all(is_snapshot) {
            self.holder = Holder::Snapshot;
        }
        group.in_turn(|turn| {
            let taken = turn
                .prepare(operation, &self.claims)
                .and_then(|()| self.acquire(operation, before));
            if taken.is_ok() {
                turn.commit(&self.claims);
            }
            // An observer may start an operation, which would wait forever for this hold, so the
            // notices are kept until the hold ends. Against a guard such an operation only fails.
            if self.holder == Holder::Operation {
                self.notices = std::mem::take(&mut turn.notices);
            }
            taken
        })
    }

    fn acquire(&mut self, operation: Operation<'_>, before: &mut Marks) -> Result<()> {
        // Every thread takes the ledgers in the same order, which prevents deadlock.
        self.claims.sort_unstable_by_key(|claim| ptr::from_ref(claim.record.ledger()));
        // The many claims of a graph mostly conflict with the same work: its previous replay.
        let mut note = |mark, access| {
            if before.last() != Some(&(mark, access)) {
                before.push((mark, access));
            }
        };
        for claims in self.claims.chunk_by(share_a_ledger) {
            let acquired = claims[0].record.ledger().acquire(self.holder, claims, &mut note);
            acquired.map_err(|claim| claim.guarded(operation))?;
            self.held += claims.len();
        }
        for claim in self.claims.iter().filter(|claim| claim.access == Access::Write) {
            claim.record.writes.fetch_add(1, Relaxed);
        }
        Ok(())
    }
}

fn share_a_ledger(one: &Claim<'_>, other: &Claim<'_>) -> bool {
    ptr::eq(one.record.ledger(), other.record.ledger())
}

impl<const INLINE: usize> Drop for Hold<'_, INLINE> {
    fn drop(&mut self) {
        self.release();
    }
}
