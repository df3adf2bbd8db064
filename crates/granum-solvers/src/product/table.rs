//! The hash table in which the lanes of one thread sum the terms of a row of a product.

use std::ops::Range;

use granum::prelude::*;
use granum::{AtomicScratch, BitXor};

use super::sort::sorted;
use crate::Field;
use crate::pattern::IndicesInKernel;

/// A table with linear probing for each thread of a team. It is empty between two rows.
///
/// Which slot a column gets depends on races between lanes. But `listed` has the slots in the
/// order in which the row first met their columns, and each sum takes its terms in the order of the left
/// factor. So the results do not depend on those races.
#[derive(Capture)]
pub(super) struct Table<T: Field> {
    /// One more than the column in each slot, or zero.
    #[view]
    keys: AtomicScratch<u32, 2>,
    #[view]
    sums: Scratch<T, 2>,
    /// Its length is three quarters of the slots, which keeps the probes short.
    #[view]
    listed: Scratch<u32, 2>,
    /// A hash loses this many bits to become a slot.
    shift: u32,
}

/// The size of a [`Table`].
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// A power of two from 4 to 2³¹, or zero for a table that is not used.
    pub(super) slots: usize,
    pub(super) has_sums: bool,
}

impl Shape {
    fn sums(self) -> usize {
        if self.has_sums { self.slots } else { 0 }
    }

    fn room(self) -> usize {
        self.slots / 4 * 3
    }

    /// The scratch that one thread needs.
    pub(super) fn bytes<T>(self) -> usize {
        (self.slots + self.room()) * size_of::<u32>() + self.sums() * size_of::<T>()
    }
}

impl<T: Field> Table<T> {
    /// `is_fast` puts it in scratch of level 0.
    pub(super) fn new(shape: Shape, threads: usize, is_fast: bool) -> Result<Self> {
        fn scratch<T: Element + Plain>(
            label: &str,
            extents: [usize; 2],
            is_fast: bool,
        ) -> Result<Scratch<T, 2>> {
            if is_fast {
                Scratch::level_0(label, extents)
            } else {
                Scratch::level_1(label, extents)
            }
        }
        Ok(Self {
            keys: scratch("keys", [threads, shape.slots], is_fast)?.atomic(),
            sums: scratch("sums", [threads, shape.sums()], is_fast)?,
            listed: scratch("listed columns", [threads, shape.room()], is_fast)?,
            shift: u32::BITS - shape.slots.max(2).ilog2(),
        })
    }
}

#[device]
impl<'k, T: Field> TableInKernel<'k, T> {
    pub(super) fn has_sums(&self) -> bool {
        self.sums.extent(1) > 0
    }

    /// Brings the rows that the empty table is about to add into the cache. These loads do not wait
    /// for each other, as those of one row after another would.
    #[inline(always)]
    pub(super) fn prefetch<M: MemorySpace>(
        &self,
        team: Team,
        places: Range<usize>,
        row_at: impl Fn(usize) -> usize,
        indices: &IndicesInKernel<'_, M>,
        values: Read<'_, T, 1>,
    ) {
        let touch = |entry: usize| {
            indices.columns[entry] ^ u32::from(self.has_sums() && values[entry].vanishes())
        };
        let loaded = team.vector_reduce(places, BitXor, |place| {
            let entries = indices.row(row_at(place));
            if entries.start < entries.end {
                touch(entries.start) ^ touch(entries.end - 1)
            } else {
                0
            }
        });
        // Nothing reads this, but without it the compiler would drop the loads.
        self.listed[[team.rank(), 0]] = loaded;
    }

    /// Adds `factor` times a row to the `count` columns so far, and gives the new count. If the row
    /// might not fit, it changes nothing and gives `None`.
    #[inline(always)]
    pub(super) fn add_row<M: MemorySpace>(
        &self,
        team: Team,
        count: usize,
        factor: T,
        indices: &IndicesInKernel<'_, M>,
        values: Read<'_, T, 1>,
        row: usize,
    ) -> Option<usize> {
        let entries: Range<usize> = indices.row(row);
        if count + (entries.end - entries.start) > self.listed.extent(1) {
            return None;
        }
        let (keys, sums, listed) = self.of(team);
        let mut count = count;
        if team.vector_length() == 1 {
            // One lane needs no atomics, and does without a branch that a processor could not predict.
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
            return Some(count);
        }
        let add = |entry: usize| {
            let (slot, is_new) = self.claim(keys, indices.columns[entry]);
            if self.has_sums() {
                sums[slot] += factor * values[entry];
            }
            u32::from(is_new)
        };
        let list = |entry: usize, before: u32, is_new: u32| {
            if is_new == 1 {
                listed[count + before as usize] = self.probe(keys, indices.columns[entry]) as u32;
            }
        };
        Some(count + team.vector_scan(entries, Sum, add, list) as usize)
    }

    /// The column that was met in this place, and its sum.
    #[inline(always)]
    pub(super) fn entry(&self, team: Team, place: usize) -> (usize, T) {
        let (keys, sums, listed) = self.of(team);
        let slot = listed[place];
        (keys[slot] as usize - 1, if self.has_sums() { sums[slot] } else { T::zero() })
    }

    /// The sum in a column.
    #[inline(always)]
    pub(super) fn sum(&self, team: Team, column: u32) -> T {
        let (keys, sums, _) = self.of(team);
        sums[self.probe(keys, column)]
    }

    /// Calls `emit` with the place of each column in increasing order, and the column.
    #[inline(always)]
    pub(super) fn for_sorted(&self, team: Team, count: usize, emit: impl Fn(usize, u32)) {
        let (keys, _, listed) = self.of(team);
        team.vector_for(0..count, |place| listed[place] = keys[listed[place]] - 1);
        sorted(team, listed.subview(0..count), emit);
        team.vector_for(0..count, |place| listed[place] = self.probe(keys, listed[place]) as u32);
    }

    /// Removes the `count` columns.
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

    /// The keys, sums and list of this thread.
    #[inline(always)]
    fn of(&self, team: Team) -> (Atomic<'k, u32, 1>, Shared<'k, T, 1>, Shared<'k, u32, 1>) {
        (self.keys.row(team.rank()), self.sums.row(team.rank()), self.listed.row(team.rank()))
    }

    /// The slot of a column, and whether this call has taken it.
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

    /// The slot of a column, or the empty one that ends the search for it.
    #[inline(always)]
    fn probe(&self, keys: Atomic<'_, u32, 1>, column: u32) -> usize {
        let mut slot = self.home(column);
        loop {
            // One test for both ends of the search, which nearly always passes.
            let key = keys[slot];
            if key.min(key ^ (column + 1)) == 0 {
                return slot;
            }
            slot = (slot + 1) & (keys.len() - 1);
        }
    }

    /// Fibonacci hashing.
    fn home(&self, column: u32) -> usize {
        (column.wrapping_mul(0x9e37_79b1) >> self.shift) as usize
    }
}
