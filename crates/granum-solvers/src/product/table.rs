//! The hash table in which the lanes of one thread sum the terms of a row of a product.

use std::ops::Range;

use granum::AtomicScratch;
use granum::prelude::*;

use crate::Field;
use crate::pattern::IndicesInKernel;

/// Up to this many columns are sorted by counting, for each, those below it. Longer rows go
/// through a bitonic network.
const MOST_RANKED: usize = 128;

/// A table with linear probing for each thread of a team. It is empty between two rows.
///
/// Which slot a column gets depends on races between lanes. But `listed` has the columns in the
/// order in which the row first met them, and each sum takes its terms in the order of the left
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
impl<T: Field> TableInKernel<'_, T> {
    pub(super) fn has_sums(&self) -> bool {
        self.sums.extent(1) > 0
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
        let thread = team.rank();
        let add = |entry: usize| {
            let (slot, is_new) = self.claim(thread, indices.columns[entry]);
            if self.has_sums() {
                self.sums[[thread, slot]] += factor * values[entry];
            }
            u32::from(is_new)
        };
        let list = |entry: usize, before: u32, is_new: u32| {
            if is_new == 1 {
                self.listed[[thread, count + before as usize]] = indices.columns[entry];
            }
        };
        Some(count + team.vector_scan(entries, Sum, add, list) as usize)
    }

    /// The column that was met in this place.
    pub(super) fn column(&self, team: Team, place: usize) -> u32 {
        self.listed[[team.rank(), place]]
    }

    /// The sum in a column, or zero if the table keeps none.
    #[inline(always)]
    pub(super) fn sum(&self, team: Team, column: u32) -> T {
        if !self.has_sums() {
            return T::zero();
        }
        self.sums[[team.rank(), self.probe(team.rank(), column)]]
    }

    /// Calls `emit` with the place of each column in increasing order, and the column.
    pub(super) fn for_sorted(&self, team: Team, count: usize, emit: impl Fn(usize, u32)) {
        let listed = self.listed.row(team.rank());
        if count <= MOST_RANKED {
            team.vector_for(0..count, |place| {
                let column = listed[place];
                let mut below = 0u32;
                for other in 0..count.min(listed.len()) {
                    below += u32::from(listed[other] < column);
                }
                emit(below as usize, column);
            });
            return;
        }
        // Every comparator of this network puts the smaller first, so a missing tail needs no padding.
        let half = count.next_power_of_two() / 2;
        let mut merged = 1usize;
        while merged <= half {
            let mut distance = merged;
            while distance > 0 {
                let mirror = if distance == merged { 2 * merged - 1 } else { distance };
                team.vector_for(0..half, |pair| {
                    let low = pair + (pair & !(distance - 1));
                    let high = low ^ mirror;
                    if high < count {
                        let (first, second) = (listed[low], listed[high]);
                        listed[low] = first.min(second);
                        listed[high] = first.max(second);
                    }
                });
                distance /= 2;
            }
            merged *= 2;
        }
        team.vector_for(0..count, |place| emit(place, listed[place]));
    }

    /// Removes the `count` columns. All slots are found first, since a gap would end later probes.
    pub(super) fn clear(&self, team: Team, count: usize) {
        let thread = team.rank();
        team.vector_for(0..count, |place| {
            self.listed[[thread, place]] = self.probe(thread, self.listed[[thread, place]]) as u32;
        });
        team.vector_for(0..count, |place| {
            let slot = self.listed[[thread, place]] as usize;
            self.keys.store([thread, slot], 0);
            if self.has_sums() {
                self.sums[[thread, slot]] = T::zero();
            }
        });
    }

    /// The slot of a column, and whether this call has taken it.
    #[inline(always)]
    fn claim(&self, thread: usize, column: u32) -> (usize, bool) {
        let mut slot = self.home(column);
        loop {
            let mut key = self.keys[[thread, slot]];
            if key == 0 {
                key = self.keys.compare_and_swap([thread, slot], 0, column + 1);
            }
            if key == 0 || key == column + 1 {
                return (slot, key == 0);
            }
            slot = (slot + 1) & (self.keys.extent(1) - 1);
        }
    }

    /// The slot of a column, or the empty one that ends the search for it.
    #[inline(always)]
    fn probe(&self, thread: usize, column: u32) -> usize {
        let mut slot = self.home(column);
        loop {
            let key = self.keys[[thread, slot]];
            if key == column + 1 || key == 0 {
                return slot;
            }
            slot = (slot + 1) & (self.keys.extent(1) - 1);
        }
    }

    /// Fibonacci hashing.
    fn home(&self, column: u32) -> usize {
        (column.wrapping_mul(0x9e37_79b1) >> self.shift) as usize
    }
}
