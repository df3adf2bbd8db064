//! Who holds which bytes of an allocation, and which queued work uses them.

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

/// A use of some bytes, as the ledger is told of it.
pub(crate) trait Claimed {
    fn access(&self) -> Access;
    fn footprint(&self) -> &Footprint;
}

pub(crate) struct Ledger {
    state: Mutex<State>,
    released: Condvar,
}

struct State {
    holds: Holds,
    queued: Queued,
    /// The callers that wait for an operation to let go, in the order of their coming. No later
    /// caller passes one that it conflicts with, so a thread that keeps launching starves nobody.
    waiters: Vec<Waiter>,
}

struct Waiter {
    /// It is above those of the earlier waiters.
    ticket: u64,
    wanted: Holds,
}

/// Some bytes, what is done to them, and by whom or until when.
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

/// What holds an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    /// A call that is under way. It ends by itself, so others wait for it.
    Operation,
    /// A guard or a lease. It may belong to the very thread that wants the memory, so others fail.
    Guard,
    /// Another library, for as long as it likes. Others fail likewise.
    Loan,
    /// Either of those two, for reading an unsynced side of a `DualView`. Others fail likewise, but
    /// the opposite side may still be written.
    Snapshot,
}

impl Holder {
    const ALL: [Self; 4] = [Self::Operation, Self::Guard, Self::Loan, Self::Snapshot];
}

/// How an operation stands when it lets go.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    /// It never started.
    Abandoned,
    /// It is over, and so is all that it conflicted with.
    Finished,
    /// It is queued, after all that it conflicted with.
    Queued(Mark),
}

impl Ledger {
    pub(crate) const fn new() -> Self {
        let state = State { holds: Holds::new(), queued: Queued::new(), waiters: Vec::new() };
        Self { state: Mutex::new(state), released: Condvar::new() }
    }

    /// A ledger for bytes on which an earlier owner's work may be pending. That work counts as
    /// reads: the new owner's writes come after it, but take nothing from it.
    pub(crate) fn inheriting(pending: impl Iterator<Item = Mark>, footprint: &Footprint) -> Self {
        let mut ledger = Self::new();
        let as_read = |by| Use { by, access: Access::Read, footprint: footprint.clone() };
        let queued = &mut ledger.state.get_mut().queued;
        pending.for_each(|mark| queued.add(as_read(mark)));
        ledger
    }

    /// The work that is not known to be over, and may use these bytes.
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

    /// Whether another library has this byte to itself.
    pub(crate) fn is_lent(&self, address: usize) -> bool {
        let byte = Footprint::of_bytes(address..address + 1);
        self.state.lock().holds.conflict(Access::Read, &byte, |by| by == Holder::Loan).is_some()
    }

    /// Whether a guard or a loan that must stay current conflicts with a claim.
    pub(crate) fn is_guarded(&self, claim: &impl Claimed) -> bool {
        let is_current = |by| matches!(by, Holder::Guard | Holder::Loan);
        self.state.lock().holds.conflict(claim.access(), claim.footprint(), is_current).is_some()
    }

    /// Holds all the claims at once, and shows `before` the queued work that they conflict with.
    /// If a guard is in the way it does nothing, and gives the claim that met it.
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

    /// Ends the hold of some claims.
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
    /// What keeps a caller from its claims, and the claim that meets it. A caller without a ticket
    /// comes after all waiters.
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

    /// Gives the caller's ticket.
    #[cold]
    fn add_waiter(&mut self, claims: &[impl Claimed]) -> u64 {
        let ticket = self.waiters.last().map_or(0, |last| last.ticket + 1);
        let mut wanted = Holds::new();
        claims.iter().for_each(|claim| wanted.add(Holder::Operation, claim));
        self.waiters.push(Waiter { ticket, wanted });
        ticket
    }
}
