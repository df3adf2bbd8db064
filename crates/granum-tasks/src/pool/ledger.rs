//! The bookkeeping of a task pool: which task is in which slot, and which tasks run next. Nothing
//! here depends on the user's types, so these kernels are compiled only once. (This ledger is
//! unrelated to the ledger of an allocation in `space-core`.)
//!
//! Each task has two indices:
//!
//! - Its *slot* holds its state. A spawn takes the next free slot with an atomic addition, so the
//!   order of the slots depends on timing.
//! - Its *place* is assigned by a scan after the wave that spawned it, in the order of the parents
//!   and then of each parent's spawns.
//!
//! The children of one wave occupy the same range of places as of slots. The queue and the results
//! are indexed by place. That makes the schedule deterministic, and stores the results of siblings
//! next to each other.

use space_core::{ExecutionSpace, Result, Sum, View, kernel};

/// The tasks in the rows `start..start + len` of the queue, which are all in the same round.
#[derive(Clone, Copy, Debug)]
pub(super) struct Batch {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) round: usize,
    /// The number of slots in use when these tasks run, which is also the first slot for their
    /// children.
    pub(super) top: usize,
}

impl Batch {
    /// Splits the batch into its first `len` tasks, or all of them if it has fewer, and the rest.
    pub(super) fn split(self, len: usize) -> (Self, Self) {
        let len = len.min(self.len);
        (Self { len, ..self }, Self { start: self.start + len, len: self.len - len, ..self })
    }
}

/// The Views that track the tasks of one pool.
pub(super) struct Ledger<E: ExecutionSpace> {
    /// The slots of the tasks that have yet to run. Column 0 is for even rounds, and column 1 for
    /// odd rounds. After a wave, its respawned tasks are compacted into the other column.
    pub(super) queue: View<usize, 2, E::Memory>,
    /// For each slot, the place of its task.
    pub(super) places: View<usize, 1, E::Memory>,
    /// For each slot, the children that its task spawned in its last round: the place of the first
    /// child, and the number of children.
    pub(super) families: View<[usize; 2], 1, E::Memory>,
    /// For each slot, the slot of the sibling that was spawned just before its task. These links
    /// form a list of each task's children, from the youngest to the eldest.
    pub(super) elders: View<usize, 1, E::Memory>,
    /// For each task of the running wave: the number of its children, the slot of its youngest
    /// child, and 1 if the task was respawned or else 0. An entry is valid at all times, even if
    /// the task faults or never starts.
    pub(super) outcomes: View<[usize; 3], 1, E::Memory>,
    /// The number of spawns in the running wave, including spawns that found no free slot.
    pub(super) spawns: View<usize, 0, E::Memory>,
}

impl<E: ExecutionSpace> Ledger<E> {
    pub(super) fn new(exec: &E, label: &str, capacity: usize, wave_size: usize) -> Result<Self> {
        Ok(Self {
            queue: exec.new_view(&format!("{label}, queue"), [capacity, 2])?,
            places: exec.new_view(&format!("{label}, places"), capacity)?,
            families: exec.new_view(&format!("{label}, families"), capacity)?,
            elders: exec.new_view(&format!("{label}, elders"), capacity)?,
            outcomes: exec.new_view(&format!("{label}, outcomes"), wave_size)?,
            spawns: exec.new_view(&format!("{label}, spawns"), [])?,
        })
    }

    pub(super) fn wave_size(&self) -> usize {
        self.outcomes.len()
    }

    /// Queues the root tasks, which are in the first `count` slots.
    pub(super) fn enter_roots(&mut self, exec: &E, count: usize) -> Result<Batch> {
        let enter = kernel!(|slot| {
            self.queue[[slot, 0]] = slot;
            self.places[slot] = slot;
        });
        exec.parallel_for("granum::tasks, roots", 0..count, enter)?;
        Ok(Batch { start: 0, len: count, round: 0, top: count })
    }

    pub(super) fn clear_outcomes(&mut self, exec: &E, wave: Batch) -> Result<()> {
        exec.fill(&mut self.outcomes.subview(..wave.len)?, [0; 3])?;
        exec.fill(&mut self.spawns, 0)
    }

    /// Queues the respawned tasks of a finished wave and the wave's children, and returns those two
    /// batches in that order. If the children do not fit in the pool, nothing is queued, and the
    /// second batch's `top` exceeds the capacity.
    pub(super) fn enter_outcomes(&mut self, exec: &E, wave: Batch) -> Result<(Batch, Batch)> {
        let Batch { start, len, round, top } = wave;
        let room = self.places.len() - top;
        let queue = self.queue.shared();
        let places = self.places.shared();
        let families = self.families.shared();
        let count = kernel!(|member: usize| {
            let [children, _, continues] = self.outcomes[member];
            [children, continues]
        });
        let enter = kernel!(|member: usize, before: [usize; 2], _: [usize; 2]| {
            if self.spawns[[]] > room {
                return;
            }
            let [children, youngest, continues] = self.outcomes[member];
            let [children_before, continuing_before] = before;
            let first = top + children_before;
            let mut child = youngest;
            for place in (first..first + children).rev() {
                queue[[place, 0]] = child;
                places[child] = place;
                child = self.elders[child];
            }
            if continues == 1 {
                let slot = queue[[start + member, round % 2]];
                queue[[start + continuing_before, (round + 1) % 2]] = slot;
                families[slot] = [first, children];
            }
        });
        let [children, continuing] =
            exec.parallel_scan("granum::tasks, queue", 0..len, Sum, count, enter)?;
        Ok((
            Batch { len: continuing, round: round + 1, ..wave },
            Batch { start: top, len: children, round: 0, top: top + children },
        ))
    }
}
