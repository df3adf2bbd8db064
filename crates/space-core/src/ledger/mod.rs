//! An allocation's *ledger*: the bytes that are in use now, and the queued work that will still use
//! them.
//!
//! A *claim* is some bytes with an access, read or write. Two claims *conflict* if they overlap and
//! at least one writes. A *hold* is a lock on the bytes of a claim, which excludes conflicting
//! claims as a reader-writer lock would. [`holds`] lists the current holds, and [`queued`] lists
//! the work in device queues. Operations use ledgers through [`Hold`](crate::order::Hold).
//!
//! `tests/models` checks this module with loom.

mod holds;
mod queued;

use std::ptr;

use granum_ir::Access;
use smallvec::SmallVec;

use self::holds::Holds;
use self::queued::Queued;
use crate::array::{Footprint, UseMap};
use crate::instance::Mark;
use crate::sync::{Condvar, Mutex};

/// A claim as the ledger sees it: an access to some bytes.
pub(crate) trait Claimed {
    fn access(&self) -> Access;
    fn footprint(&self) -> &Footprint;
}

/// The holds and the queued work of one allocation.
pub(crate) struct Ledger {
    state: Mutex<State>,
    /// Notified when a hold ends or a waiter leaves.
    released: Condvar,
}

struct State {
    holds: Holds,
    queued: Queued,
    /// The callers that are waiting for an operation's hold to end, in order of arrival. No caller
    /// overtakes a waiter that it conflicts with, so a thread that keeps launching starves no
    /// other.
    waiters: Vec<Waiter>,
}

struct Waiter {
    /// A number that is greater than the tickets of all earlier waiters.
    ticket: u64,
    wanted: Holds,
}

/// An access to some bytes. `By` is the [`Holder`] of a hold, or the [`Mark`] at which queued work
/// ends.
#[derive(Clone, Debug)]
struct Use<By> {
    by: By,
    access: Access,
    footprint: Footprint,
}

impl<By> Use<By> {
    fn new(by: By, claim: &impl Claimed) -> Self {
        Self { by, access: claim.access(), footprint: claim.footprint().clone() }
    }

    fn conflicts_with(&self, access: Access, footprint: &Footprint) -> bool {
        (self.access == Access::Write || access == Access::Write)
            && self.footprint.overlaps(footprint)
    }

    fn is_like(&self, claim: &impl Claimed) -> bool {
        self.access == claim.access() && self.footprint == *claim.footprint()
    }
}

/// The kind of owner that a hold has. It decides whether a conflicting caller waits or fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    /// A call that is under way. It ends by itself, so conflicting callers wait for it.
    Operation,
    /// A guard or a lease. It may belong to the very thread that wants the memory, where waiting
    /// would deadlock, so conflicting callers fail.
    Guard,
    /// A loan to another library, which keeps it for as long as it likes. Conflicting callers fail.
    Loan,
    /// A guard, a lease or a loan that reads an unsynced side of a `DualView`. Conflicting callers
    /// fail, but the opposite side may still be written.
    Snapshot,
}

impl Holder {
    const ALL: [Self; 4] = [Self::Operation, Self::Guard, Self::Loan, Self::Snapshot];
}

/// The state of an operation when its hold ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    /// The operation never started.
    Abandoned,
    /// The operation has finished, and so has all the work that it conflicted with.
    Finished,
    /// The operation is queued after all the work that it conflicted with, and ends at this mark.
    Queued(Mark),
}

impl Ledger {
    pub(crate) const fn new() -> Self {
        let state = State { holds: Holds::new(), queued: Queued::new(), waiters: Vec::new() };
        Self { state: Mutex::new(state), released: Condvar::new() }
    }

    /// Returns a ledger for a pool's block, on which the previous owner's work may be pending. That
    /// work counts as reads, so the new owner's writes follow it but do not inherit its faults.
    pub(crate) fn inheriting(pending: impl Iterator<Item = Mark>, footprint: &Footprint) -> Self {
        let mut ledger = Self::new();
        let as_read = |by| Use { by, access: Access::Read, footprint: footprint.clone() };
        let queued = &mut ledger.state.get_mut().queued;
        pending.for_each(|mark| queued.add(as_read(mark)));
        ledger
    }

    /// Returns, for each queue, the mark of the last work that may use these bytes and is not known
    /// to have finished.
    pub(crate) fn pending(&self, footprint: &Footprint) -> impl Iterator<Item = Mark> + use<> {
        let mut marks = SmallVec::<[Mark; 2]>::new();
        let queue = |mark: &Mark| ptr::from_ref(mark.timeline);
        self.state.lock().queued.for_each_conflict(Access::Write, footprint, |mark, _| match marks
            .binary_search_by_key(&queue(&mark), queue)
        {
            _ if mark.is_reached() => {}
            Ok(position) => marks[position].count = marks[position].count.max(mark.count),
            Err(position) => marks.insert(position, mark),
        });
        marks.into_iter()
    }

    /// Returns whether the byte at `address` is on loan to another library for writing.
    pub(crate) fn is_lent(&self, address: usize) -> bool {
        let byte = Footprint::of_bytes(address..address + 1);
        self.state.lock().holds.conflict(Access::Read, &byte, |by| by == Holder::Loan).is_some()
    }

    /// Returns whether a claim conflicts with a guard, a lease or a loan whose data must stay up to
    /// date. Snapshots do not count.
    pub(crate) fn is_guarded(&self, claim: &impl Claimed) -> bool {
        let is_current = |by| matches!(by, Holder::Guard | Holder::Loan);
        self.state.lock().holds.conflict(claim.access(), claim.footprint(), is_current).is_some()
    }

    /// Holds all the claims at once, after waiting for the operations whose holds conflict. Calls
    /// `before` with the queued work that the claims conflict with.
    ///
    /// If a guard, a lease or a loan is in the way, nothing is held and the error is the claim that
    /// conflicts with it.
    pub(crate) fn acquire<'c, C: Claimed>(
        &self,
        holder: Holder,
        claims: &'c [C],
        mut before: impl FnMut(Mark, Access),
    ) -> Result<(), &'c C> {
        let mut state = self.state.lock();
        let mut ticket = None;
        let outcome = loop {
            match state.obstacle(claims, ticket) {
                None => break Ok(()),
                Some((Holder::Guard | Holder::Loan | Holder::Snapshot, claim)) => break Err(claim),
                Some((Holder::Operation, _)) => {
                    ticket.get_or_insert_with(|| state.add_waiter(claims));
                    self.released.wait(&mut state);
                }
            }
        };
        if let Some(ticket) = ticket {
            state.waiters.retain(|waiter| waiter.ticket != ticket);
            self.released.notify_all();
        }
        outcome?;
        for claim in claims {
            state.holds.add(holder, claim);
            state.queued.for_each_conflict(claim.access(), claim.footprint(), &mut before);
        }
        Ok(())
    }

    /// Ends the hold on some claims, and updates the queued work according to `ending`.
    pub(crate) fn release(&self, holder: Holder, claims: &[impl Claimed], ending: Ending) {
        let mut state = self.state.lock();
        for claim in claims {
            state.holds.remove(holder, claim);
            match ending {
                Ending::Abandoned => {}
                Ending::Finished => state.queued.forget_awaited(claim),
                Ending::Queued(mark) => state.queued.record(claim, mark),
            }
        }
        drop(state);
        self.released.notify_all();
    }

    #[cfg(test)]
    pub(crate) fn waiters(&self) -> usize {
        self.state.lock().waiters.len()
    }
}

impl State {
    /// Returns the first holder or earlier waiter that conflicts with one of the claims, and that
    /// claim. A caller without a ticket comes after all waiters.
    fn obstacle<'c, C: Claimed>(
        &self,
        claims: &'c [C],
        ticket: Option<u64>,
    ) -> Option<(Holder, &'c C)> {
        let is_earlier = |waiter: &&Waiter| ticket.is_none_or(|ticket| waiter.ticket < ticket);
        let earlier = self.waiters.iter().take_while(is_earlier).map(|waiter| &waiter.wanted);
        std::iter::once(&self.holds).chain(earlier).find_map(|holds| {
            claims.iter().find_map(|claim| {
                Some((holds.conflict(claim.access(), claim.footprint(), |_| true)?, claim))
            })
        })
    }

    /// Adds the caller to the waiters, and returns its ticket.
    #[cold]
    fn add_waiter(&mut self, claims: &[impl Claimed]) -> u64 {
        let ticket = self.waiters.last().map_or(0, |last| last.ticket + 1);
        let mut wanted = Holds::new();
        claims.iter().for_each(|claim| wanted.add(Holder::Operation, claim));
        self.waiters.push(Waiter { ticket, wanted });
        ticket
    }
}
