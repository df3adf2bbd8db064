//! The shape of the group that the interpreter runs in lockstep.
//!
//! A group is made of *units*, the interpreter's counterpart of a GPU's hardware threads. In a
//! launch over a range, a unit runs one item. In a team, a unit is one lane of one thread.

use space_core::backend::Plan;

/// The maximum number of units in a group. A team has this many, as on a GPU, unless the policy
/// requests fewer.
pub(crate) const MOST_UNITS: usize = 256;
/// The maximum number of lanes in a thread, as on CUDA and HIP.
pub(crate) const MOST_LANES: usize = 32;
/// The number of items of a range that run together. With more, the interpreter's registers would
/// no longer fit in the CPU's cache.
const ITEMS: usize = 128;
/// The maximum number of registers of all units together. A kernel with large local arrays gets a
/// smaller group.
const MOST_REGISTERS: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    /// The number of items in the group or, for a team, the number of its threads.
    pub(crate) threads: usize,
    /// The number of lanes in each thread, which is a power of two.
    pub(crate) lanes: usize,
    /// Whether the group is one team.
    pub(crate) is_team: bool,
}

impl Group {
    /// Chooses the group for a launch whose program needs `registers` registers for each unit.
    pub(crate) fn new(plan: &Plan, registers: usize) -> Self {
        let room = (MOST_REGISTERS / registers.max(1)).clamp(4, MOST_UNITS);
        let Some(team) = plan.variant.team else {
            // Items that run together must have different unique tokens.
            let most = room.min(ITEMS).min(plan.tokens.unwrap_or(usize::MAX));
            return Self { threads: plan.items.count.clamp(1, most), lanes: 1, is_team: false };
        };
        let units = plan.variant.bounds.map_or(room, |(threads, _)| room.min(threads.into()));
        let units = 1 << units.ilog2();
        let lanes = usize::from(team.lanes).min(MOST_LANES).min(units);
        Self { threads: usize::from(team.size).min(units / lanes), lanes, is_team: true }
    }

    /// Returns the group that runs the items one after another, with one thread of one lane, as the
    /// host does.
    pub(crate) fn as_on_the_host(self) -> Self {
        Self { threads: 1, lanes: 1, ..self }
    }

    pub(crate) fn units(self) -> usize {
        self.threads * self.lanes
    }

    /// Returns the number of items that the group runs at once. A whole team is one item.
    pub(crate) fn items(self) -> usize {
        if self.is_team { 1 } else { self.threads }
    }

    /// Returns the thread that a unit belongs to.
    pub(crate) fn thread(self, unit: usize) -> usize {
        unit >> self.lanes.trailing_zeros()
    }

    /// Returns the unit that is the first lane of the same thread as `unit`.
    pub(crate) fn leader(self, unit: usize) -> usize {
        unit & !(self.lanes - 1)
    }
}
