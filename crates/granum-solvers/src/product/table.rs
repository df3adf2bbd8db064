//! The hash table in which the lanes of one thread accumulate a row of a sparse product.

use std::ops::Range;

use granum::prelude::*;
use granum::{Any, AtomicScratch};

use super::sort::{sort, sorted};
use crate::Field;
use crate::pattern::IndicesInKernel;

/// The value that a lane stages as its slot if it has no term to add.
const IDLE: u32 = u32::MAX;

/// One hash table with linear probing for each thread of a team, in scratch memory. A table is
/// cleared after each row.
///
/// The slot that a column gets depends on races between lanes, but the order in which the terms of
/// a sum are added does not. The results are therefore bitwise reproducible.
#[derive(Capture)]
pub(super) struct Table<T: Field> {
    /// The column in each slot plus one, or zero if the slot is empty.
    #[view]
    keys: AtomicScratch<u32, 2>,
    #[view]
    sums: Scratch<T, 2>,
    /// The list of occupied slots.
    #[view]
    listed: Scratch<u32, 2>,
    /// The length of that list, while several lanes are appending to it.
    #[view]
    counts: AtomicScratch<u32, 1>,
    /// The slot that each lane has found for its term. `staged_terms` holds the terms until they
    /// are added.
    #[view]
    staged_slots: Scratch<u32, 2>,
    #[view]
    staged_terms: Scratch<T, 2>,
    /// The right shift that turns a 32-bit hash into a slot index.
    shift: u32,
    /// The capacity in columns. The limit keeps probe sequences short, and leaves a free slot for
    /// each lane.
    room: usize,
    /// The base-two logarithm of the number of lanes that cooperate on a row of the right factor.
    width_bits: usize,
}

/// The size of a [`Table`].
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The number of slots: a power of two up to 2³¹, or zero for an unused table.
    pub(super) slots: usize,
    pub(super) lanes: usize,
    pub(super) has_sums: bool,
    /// The mean length of the right factor's rows.
    pub(super) row_length: usize,
}

impl Shape {
    /// Returns the number of sums, and the number of terms that the lanes stage.
    fn numbers(self) -> [usize; 2] {
        let staged = if self.lanes > 1 && self.slots > 0 { self.lanes } else { 0 };
        if self.has_sums { [self.slots, staged] } else { [0, 0] }
    }

    /// Returns the size in bytes of the scratch memory that one thread needs.
    pub(super) fn bytes<T>(self) -> usize {
        let [sums, staged] = self.numbers();
        (2 * self.slots + staged + 1) * size_of::<u32>() + (sums + staged) * size_of::<T>()
    }
}

impl<T: Field> Table<T> {
    /// Describes the tables of a team of `threads` threads. They are in level-0 scratch if
    /// `is_fast`, and otherwise in level 1.
    pub(super) fn new(shape: Shape, threads: usize, is_fast: bool) -> Result<Self> {
        fn scratch<T: Element + Plain, const R: usize>(
            label: &str,
            extents: [usize; R],
            is_fast: bool,
        ) -> Result<Scratch<T, R>> {
            if is_fast {
                Scratch::level_0(label, extents)
            } else {
                Scratch::level_1(label, extents)
            }
        }
        let Shape { slots, lanes, row_length, .. } = shape;
        let [sums, staged] = shape.numbers();
        Ok(Self {
            keys: scratch("keys", [threads, slots], is_fast)?.atomic(),
            sums: scratch("sums", [threads, sums], is_fast)?,
            listed: scratch("used slots", [threads, slots], is_fast)?,
            counts: Scratch::level_0("counts", threads)?.atomic(),
            staged_slots: Scratch::level_0("staged slots", [threads, staged])?,
            staged_terms: Scratch::level_0("staged terms", [threads, staged])?,
            shift: u32::BITS - slots.max(2).ilog2(),
            room: (slots / 4 * 3).min(slots.saturating_sub(lanes + 1)),
            width_bits: (row_length + 1).next_power_of_two().min(lanes).ilog2() as usize,
        })
    }
}

#[device]
impl<'k, T: Field> TableInKernel<'k, T> {
    pub(super) fn has_sums(&self) -> bool {
        self.sums.extent(1) > 0
    }

    /// Accumulates a linear combination of a matrix's rows in the table, which must be empty. For
    /// each index in `places`, `term` returns a row and its coefficient. Returns the number of
    /// distinct columns, and whether they all fit.
    #[inline(always)]
    #[allow(
        clippy::redundant_closure,
        reason = "tracing takes both branches, so neither may move it"
    )]
    pub(super) fn add_rows<M: MemorySpace>(
        &self,
        team: Team,
        places: Range<usize>,
        term: impl Fn(usize) -> (usize, T),
        indices: &IndicesInKernel<'_, M>,
        values: Read<'_, T, 1>,
    ) -> (usize, bool) {
        if team.vector_length() == 1 {
            self.add_alone(team, places, |place| term(place), indices, values)
        } else {
            self.add_in_lanes(team, places, |place| term(place), indices, values)
        }
    }

    /// Implements `add_rows` for a single lane. It needs no atomic read-modify-write operations,
    /// and it lists new columns without a branch, which a CPU could not predict.
    #[inline(always)]
    fn add_alone<M: MemorySpace>(
        &self,
        team: Team,
        Range { start, end }: Range<usize>,
        term: impl Fn(usize) -> (usize, T),
        indices: &IndicesInKernel<'_, M>,
        values: Read<'_, T, 1>,
    ) -> (usize, bool) {
        let (keys, sums, listed) = self.of(team);
        // Prefetch the rows with loads that do not depend on each other. Nothing reads the result,
        // but it is stored so that the compiler keeps the loads.
        let touch = |entry: usize| {
            indices.columns[entry] ^ u32::from(self.has_sums() && values[entry].vanishes())
        };
        let mut loaded = 0u32;
        for place in start..end {
            let row = indices.row(term(place).0);
            if row.start < row.end {
                loaded ^= touch(row.start) ^ touch(row.end - 1);
            }
        }
        listed[0] = loaded;

        let mut count = 0usize;
        for place in start..end {
            let (row, factor) = term(place);
            let entries = indices.row(row);
            if count + (entries.end - entries.start) > self.room {
                return (count, false);
            }
            for entry in entries {
                let column = indices.columns[entry];
                let slot = self.probe(keys, column);
                listed[count] = slot as u32;
                count += usize::from(keys[slot] == 0);
                keys.store(slot, column + 1);
                if self.has_sums() {
                    sums[slot] += factor * values[entry];
                }
            }
        }
        (count, true)
    }

    /// Implements `add_rows` for several lanes. The lanes take several rows at once, and find the
    /// slots of their terms in parallel. Two of those rows may have a column in common, so the
    /// terms are then added one row after another.
    #[inline(always)]
    fn add_in_lanes<M: MemorySpace>(
        &self,
        team: Team,
        Range { start, end }: Range<usize>,
        term: impl Fn(usize) -> (usize, T),
        indices: &IndicesInKernel<'_, M>,
        values: Read<'_, T, 1>,
    ) -> (usize, bool) {
        let (keys, sums, listed) = self.of(team);
        let thread = team.rank();
        let slots = self.staged_slots.row(thread);
        let terms = self.staged_terms.row(thread);
        let width = team.vector_length().min(1 << self.width_bits);
        let rows_at_once = (team.vector_length() >> self.width_bits).max(1);
        let mut first = start;
        let mut done = 0usize;
        while first < end && self.counts[thread] as usize <= self.room {
            let rows = rows_at_once.min(end - first);
            let stages = self.has_sums() && rows > 1;
            let has_more = team.vector_reduce(0..rows * width, Any, |lane| {
                let (row, factor) = term(first + (lane >> self.width_bits));
                let entries = indices.row(row);
                let entry = entries.start + done + (lane & (width - 1));
                let mut slot = IDLE;
                if entry < entries.end {
                    let (found, is_new) = self.claim(keys, indices.columns[entry]);
                    slot = found as u32;
                    if is_new {
                        listed[self.counts.fetch_add(thread, 1)] = slot;
                    }
                    if stages {
                        terms[lane] = factor * values[entry];
                    } else if self.has_sums() {
                        sums[slot] += factor * values[entry];
                    }
                }
                if stages {
                    slots[lane] = slot;
                }
                entry + width < entries.end
            });
            for row in 0..if stages { rows } else { 0 } {
                team.vector_for(row * width..(row + 1) * width, |lane| {
                    if slots[lane] != IDLE {
                        sums[slots[lane]] += terms[lane];
                    }
                });
            }
            (first, done) = if has_more { (first, done + width) } else { (first + rows, 0) };
        }
        (self.counts.swap(thread, 0) as usize, first == end)
    }

    /// Returns the column at position `place` of the list of occupied slots, and its sum.
    #[inline(always)]
    pub(super) fn entry(&self, team: Team, place: usize) -> (usize, T) {
        let (keys, sums, listed) = self.of(team);
        let slot = listed[place];
        (keys[slot] as usize - 1, if self.has_sums() { sums[slot] } else { T::zero() })
    }

    /// Returns the accumulated sum of a column.
    #[inline(always)]
    pub(super) fn sum(&self, team: Team, column: u32) -> T {
        let (keys, sums, _) = self.of(team);
        sums[self.probe(keys, column)]
    }

    /// Sorts the list of occupied slots by column, so that its order does not depend on races
    /// between lanes. With a single lane, the order is already deterministic.
    #[inline(always)]
    pub(super) fn settle(&self, team: Team, count: usize) {
        if team.vector_length() > 1 && self.has_sums() {
            self.with_columns(team, count, |columns| sort(team, columns));
        }
    }

    /// Calls `emit(position, column)` for each column in the table, where `position` is the
    /// column's position in sorted order.
    #[inline(always)]
    #[allow(clippy::redundant_closure, reason = "a kernel cannot pass a reference to a closure")]
    pub(super) fn for_sorted(&self, team: Team, count: usize, emit: impl Fn(usize, u32)) {
        self.with_columns(team, count, |columns| {
            sorted(team, columns, |place, column| emit(place, column))
        });
    }

    /// Replaces each listed slot by its column, calls `borrow` with the list, and converts the
    /// columns back to slots.
    #[inline(always)]
    fn with_columns(&self, team: Team, count: usize, borrow: impl Fn(Shared<'k, u32, 1>)) {
        let (keys, _, listed) = self.of(team);
        team.vector_for(0..count, |place| listed[place] = keys[listed[place]] - 1);
        borrow(listed.subview(0..count));
        team.vector_for(0..count, |place| listed[place] = self.probe(keys, listed[place]) as u32);
    }

    /// Empties the table, which holds `count` columns.
    #[inline(always)]
    pub(super) fn clear(&self, team: Team, count: usize) {
        let (keys, sums, listed) = self.of(team);
        team.vector_for(0..count, |place| {
            keys.store(listed[place], 0);
            if self.has_sums() {
                sums[listed[place]] = T::zero();
            }
        });
    }

    /// Returns the calling thread's keys, sums and list of occupied slots.
    #[inline(always)]
    fn of(&self, team: Team) -> (Atomic<'k, u32, 1>, Shared<'k, T, 1>, Shared<'k, u32, 1>) {
        (self.keys.row(team.rank()), self.sums.row(team.rank()), self.listed.row(team.rank()))
    }

    /// Finds or atomically inserts a column. Returns its slot, and whether this call inserted it.
    fn claim(&self, keys: Atomic<'_, u32, 1>, column: u32) -> (usize, bool) {
        let mut slot = self.home(column);
        loop {
            let mut key = keys[slot];
            if key == 0 {
                key = keys.compare_and_swap(slot, 0, column + 1);
            }
            if key == 0 || key == column + 1 {
                return (slot, key == 0);
            }
            slot = (slot + 1) & (keys.len() - 1);
        }
    }

    /// Returns the slot of a column, or the empty slot at which the search for it ends.
    #[inline(always)]
    fn probe(&self, keys: Atomic<'_, u32, 1>, column: u32) -> usize {
        let mut slot = self.home(column);
        loop {
            // One test covers both an empty slot and a matching key, so the branch is nearly always
            // taken.
            let key = keys[slot];
            if key.min(key ^ (column + 1)) == 0 {
                return slot;
            }
            slot = (slot + 1) & (keys.len() - 1);
        }
    }

    /// Returns the first slot to probe for a column, by Fibonacci hashing.
    fn home(&self, column: u32) -> usize {
        (column.wrapping_mul(0x9e37_79b1) >> self.shift) as usize
    }
}
