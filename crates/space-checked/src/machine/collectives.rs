//! The collectives: operations that the threads of a team, or the lanes of a thread, perform
//! together.

use super::Machine;
use crate::program::Register;
use crate::races::Races;
use crate::report::Stop;

impl Machine<'_> {
    pub(super) fn exchange(&mut self, pairs: &[(Register, Register)], rank: Register) {
        let group = self.group;
        let ranks = self.row(rank);
        for &(received, offered) in pairs {
            // For a rank beyond the team, the language allows any thread's value.
            self.gather(received, offered, |unit| match ranks[unit].get() as usize {
                rank if rank < group.threads => rank * group.lanes,
                _ => 0,
            });
        }
        self.races.iter_mut().for_each(Races::pass_barrier);
    }

    pub(super) fn agree(&self, condition: Register, fault: usize) -> Result<(), Stop> {
        let holding = self.holding(condition);
        if holding.is_empty() || holding == self.active {
            return Ok(());
        }
        let site = self.program.faults[fault];
        Err(self.context.fault(self.program, site.fault, &[], self.actor(0, site.line)))
    }

    pub(super) fn shuffle(&self, to: Register, from: Register, lane: Register) {
        let lanes = self.row(lane);
        self.gather(to, from, |unit| {
            self.group.leader(unit) + (lanes[unit].get() as usize & (self.group.lanes - 1))
        });
    }

    /// Implements [`granum_ir::Expression::Peers`].
    pub(super) fn peers(&self, to: Register, bucket: Register) {
        let buckets = self.row(bucket);
        for unit in self.active {
            let leader = self.group.leader(unit);
            let is_peer = |lane: &usize| buckets[leader + lane].get() == buckets[unit].get();
            let before = (0..unit - leader).filter(is_peer).count();
            let count = (0..self.group.lanes).filter(is_peer).count();
            let first = (0..self.group.lanes).find(is_peer).unwrap_or(0);
            self.row(to)[unit].set((before | count << 8 | first << 16) as u64);
        }
    }

    pub(super) fn part_lanes(&mut self, apart: bool) {
        self.lanes_are_apart = apart;
        self.races.iter_mut().for_each(Races::synchronize_lanes);
    }

    /// Sets register `to` of each active unit to register `from` of the unit `source(unit)`.
    #[inline(always)]
    pub(super) fn gather(&self, to: Register, from: Register, source: impl Fn(usize) -> usize) {
        for plane in self.planes() {
            let to = self.row(plane + to);
            let from = self.row(plane + from);
            self.active.into_iter().for_each(|unit| to[unit].set(from[source(unit)].get()));
        }
    }
}
