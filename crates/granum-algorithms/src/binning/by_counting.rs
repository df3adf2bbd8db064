//! Unstable binning on a device: a counting sort with a single pass of atomic operations.
//!
//! 1. Each item increments the count of its bin atomically. The previous value of the count is the
//!    item's *rank* within the bin.
//! 2. An exclusive prefix sum of the counts computes the offset of each bin.
//! 3. Each item's index is written to the permutation, at its bin's offset plus its rank.

use space_core::{
    Body, ExecutionSpace, Integer, Kernel, Result, RunsOn, Scratch, Sum, Team, TeamPolicy, device,
    kernel,
};

use super::strays::admit;
use super::{Binning, Numbers};

/// The items that a thread loads before it uses the first of them, so that the latencies of the
/// loads overlap.
const BATCH: usize = 4;
/// The items that one team counts. Each of the 256 threads of a GPU's default team gets one batch.
/// The team needs under 16 KiB of scratch, so scratch does not limit how many teams a
/// multiprocessor runs at once.
const COUNTED: usize = 256 * BATCH;
/// The number of bins that a team can count in its scratch.
const SLOTS: u32 = 1024;
/// The items that one team writes to the permutation.
const PLACED: usize = 4 * COUNTED;
/// The bytes of scattered writes that are assumed to stay in the cache of a large GPU, which has 40
/// MB or more.
const CACHED_BYTES: usize = 16 << 20;
/// The size of a GPU's cache line.
const CACHE_LINE_BYTES: usize = 128;
/// The most windows in [`Binning::place`]. Each window reads all scattered items again, so further
/// windows add reads.
const MOST_WINDOWS: usize = 8;
/// The items that a team samples to decide whether its items are scattered. Their bin numbers fill
/// one 32-byte sector, which is the unit in which a GPU reads memory.
const SAMPLES: usize = 8;

impl<E: ExecutionSpace> Binning<E> {
    pub(super) fn bin_by_counting<I: Integer>(
        &mut self,
        exec: &E,
        rule: Kernel<usize, I, impl Body<usize, I> + RunsOn<E>>,
        mut ranks: Numbers<E>,
    ) -> Result<()> {
        exec.fill(&mut self.counts, 0)?;
        self.count(exec, rule, &mut ranks)?;
        self.scan(exec)?;
        self.place(exec, &ranks)
    }

    /// Computes the bin and the rank of each item, and the count of each bin.
    ///
    /// A team uses its scratch as a direct-mapped cache of counters. Each bin maps to one slot, and
    /// one of the bins that map to a slot becomes the slot's owner. The items of an owner are
    /// ranked in scratch, and the team adds their number to the bin's count with one atomic
    /// operation. Each other item increments its bin's count directly. This avoids most contention
    /// when there are few bins or the items are nearly sorted.
    fn count<I: Integer>(
        &mut self,
        exec: &E,
        rule: Kernel<usize, I, impl Body<usize, I> + RunsOn<E>>,
        ranks: &mut Numbers<E>,
    ) -> Result<()> {
        let n = self.bins.len();
        let bin_count = self.bin_count() as u32;
        let owners = Scratch::<u32, 1>::level_0("owners", SLOTS as usize)?.atomic();
        // For each slot: at first the number of this team's items in the owner's bin, and later the
        // rank of the first of those items.
        let counters = Scratch::<u32, 1>::level_0("counters", SLOTS as usize)?.atomic();
        let local_bins = Scratch::<u32, 1>::level_0("bins", COUNTED)?;
        let local_ranks = Scratch::<u16, 1>::level_0("ranks", COUNTED)?;
        let note = self.stray.atomic();
        let counts = self.counts.atomic();
        let bins = self.bins.shared();
        let ranks = ranks.shared();
        let count = kernel!(|team: Team| {
            let first = team.league_rank() * COUNTED;
            let length = COUNTED.min(n - first);
            team.parallel_for(0..COUNTED / BATCH, |start| {
                let mut batch = [I::ZERO; BATCH];
                for k in 0..BATCH {
                    batch[k] = rule.call((first + start + k * (COUNTED / BATCH)).min(n - 1));
                }
                for k in 0..BATCH {
                    let at = start + k * (COUNTED / BATCH);
                    if at < length {
                        let bin = admit(note, first + at, batch[k], bin_count);
                        local_bins[at] = bin;
                        owners.store(slot(bin), bin);
                    }
                }
            });
            team.barrier();
            team.parallel_for(0..length, |at| {
                let bin = local_bins[at];
                if owners[slot(bin)] == bin {
                    local_ranks[at] = counters.fetch_add(slot(bin), 1) as u16;
                }
            });
            team.barrier();
            team.parallel_for(0..SLOTS, |at| {
                let items = counters[at];
                if items != 0 {
                    counters.store(at, counts.fetch_add(owners[at], items));
                }
            });
            team.barrier();
            team.parallel_for(0..length, |at| {
                let bin = local_bins[at];
                bins[first + at] = bin;
                ranks[first + at] = if owners[slot(bin)] == bin {
                    counters[slot(bin)] + local_ranks[at] as u32
                } else {
                    counts.fetch_add(bin, 1)
                };
            });
        });
        exec.parallel_for("granum::Binning, count", TeamPolicy::new(n.div_ceil(COUNTED)), count)
    }

    /// Computes the offsets from the counts.
    fn scan(&mut self, exec: &E) -> Result<()> {
        let bin_count = self.bin_count();
        let counts = &self.counts;
        let mut starts = self.offsets.subview(..bin_count)?;
        let mut total = self.offsets.subview(bin_count)?;
        let count = kernel!(|bin| counts[bin]);
        let start = kernel!(|bin, before, _| starts[bin] = before);
        exec.parallel_scan_into(
            "granum::Binning, scan",
            0..bin_count,
            Sum,
            &mut total,
            count,
            start,
        )
    }

    /// Writes the permutation.
    ///
    /// A scattered write that misses the cache costs a read and a write of a whole sector. So if
    /// the positions being written do not fit in the cache, the bins are divided into *windows*,
    /// which are ranges of bins whose positions do fit, and the items are placed one window after
    /// another.
    ///
    /// Each part of [`PLACED`] items gets one team for each window. If a sample suggests that all
    /// items of the part belong to one window, that window's team places them all, and the other
    /// teams return immediately.
    fn place(&mut self, exec: &E, ranks: &Numbers<E>) -> Result<()> {
        let n = self.bins.len();
        let written = (n * size_of::<u32>()).min(self.bin_count() * CACHE_LINE_BYTES);
        self.place_in_windows(exec, ranks, written.div_ceil(CACHED_BYTES).clamp(1, MOST_WINDOWS))
    }

    fn place_in_windows(&mut self, exec: &E, ranks: &Numbers<E>, windows: usize) -> Result<()> {
        let n = self.bins.len();
        let width = self.bin_count().div_ceil(windows) as u32;
        let parts = n.div_ceil(PLACED);
        let bins = &self.bins;
        let offsets = &self.offsets;
        let indices = self.permutation.indices.shared();
        let place = kernel!(|team: Team| {
            let window = (team.league_rank() / parts) as u32;
            let first = team.league_rank() % parts * PLACED;
            let home = bins[first] / width;
            let mut is_scattered = false;
            for sample in 1..SAMPLES {
                is_scattered |=
                    bins[(first + sample).min(n - 1)].wrapping_sub(home * width) >= width;
            }
            if !is_scattered && window != home {
                return;
            }
            let lowest = if is_scattered { window * width } else { 0 };
            let span = if is_scattered { width } else { u32::MAX };
            team.parallel_for(0..PLACED / BATCH, |start| {
                let mut batch = [(0u32, 0u32); BATCH];
                for k in 0..BATCH {
                    let item = (first + start + k * (PLACED / BATCH)).min(n - 1);
                    batch[k] = (bins[item], ranks[item]);
                }
                let mut places = [u32::MAX; BATCH];
                for k in 0..BATCH {
                    let (bin, rank) = batch[k];
                    if bin.wrapping_sub(lowest) < span {
                        places[k] = offsets[bin].wrapping_add(rank);
                    }
                }
                for k in 0..BATCH {
                    let item = first + start + k * (PLACED / BATCH);
                    if item < n && places[k] != u32::MAX {
                        indices[places[k]] = item as u32;
                    }
                }
            });
        });
        exec.parallel_for("granum::Binning, place", TeamPolicy::new(windows * parts), place)
    }
}

/// Returns the slot of a bin in a team's cache of counters.
///
/// Neighbouring bins get neighbouring slots, so that the additions to their counts are coalesced.
/// Each further block of `SLOTS` bins is rotated by the golden ratio (0.618 of the slots), so that
/// cells that are neighbours along the other axes of a grid do not compete for a slot.
#[device(crate = space_core)]
fn slot(bin: u32) -> u32 {
    bin.wrapping_add(bin / SLOTS * (SLOTS * 618 / 1000)) % SLOTS
}

#[cfg(test)]
mod tests {
    use space_core::Threads;

    use super::*;
    use crate::Random;

    /// `place` chooses several windows only for millions of items, so this test sets their number.
    #[test]
    fn every_number_of_windows_places_each_item_once() -> Result<()> {
        let exec = Threads::new()?;
        // The first two teams have scattered items. The items of the next two are mostly in order.
        let bin = |i: u64| match i {
            _ if i < 2 * PLACED as u64 || i % 100 == 99 => Random::new(1, i).below(5000) as u32,
            _ => i as u32 / 4,
        };
        let expected: Vec<_> = (0..3 * PLACED as u64 + 3).map(bin).collect();
        let bins = exec.view_from_slice("bins", &expected)?;
        let mut binning = Binning::new(&exec, 5000)?;
        let [mut ranks] = binning.make_room(&exec, bins.len())?;
        binning.count(&exec, kernel!(|i| bins[i]), &mut ranks)?;
        binning.scan(&exec)?;
        for windows in 1..=MOST_WINDOWS {
            binning.permutation.indices.fill(0)?;
            binning.place_in_windows(&exec, &ranks, windows)?;
            let mut indices = binning.permutation.indices.to_vec()?;
            assert!(indices.is_sorted_by_key(|i| expected[*i as usize]), "{windows}");
            indices.sort();
            assert!(indices.into_iter().eq(0..expected.len() as u32), "{windows}");
        }
        Ok(())
    }
}
