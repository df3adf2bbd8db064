//! The tuner's search space: the candidate schedules of a kernel.
//!
//! The tuner runs a local search. A *move* varies one choice of the best schedule so far, and
//! produces the candidates to try next.
//!
//! No candidate may change a result. So a reduction or a scan keeps its groups and the order of its
//! items, and a team keeps its size if the kernel can observe that size. Whatever the user's policy
//! has set is kept too.

use granum_ir::{Kernel, Variant};
use granum_passes::{
    Definitions, WIDEST, can_coarsen, can_resize, unrollable_loops, walking_values,
};

use crate::cost::{Reuse, SHORTEST_ROW, WORTHWHILE};
use crate::{Dialect, Geometry, Pattern, Schedule, Tiling};

/// The most statements in all the items of one coarsened thread. It bounds the compile time.
const MOST_STATEMENTS: usize = 4096;
/// The most items that one coarsened thread runs.
const MOST_ITEMS: usize = 32;
/// The most copies of a loop's body in a random schedule. More would only take longer to compile.
const MOST_RANDOM_COPIES: usize = 16;
/// The group size with which thread coarsening is first tried. It is small because coarsened
/// threads need many registers.
const COARSENED_GROUP: usize = 128;
/// The fewest threads in a row of a tile. Sixteen `f64` fill one 128-byte cache line.
const NARROWEST_ROW: usize = 16;
/// The occupancies that are tried, in threads per multiprocessor. With 64 Ki registers on a
/// multiprocessor, each step leaves a thread a sixth to a third fewer registers than the step
/// before. Zero sets no bound, and one is rounded up to a single group.
const OCCUPANCIES: [usize; 9] = [0, 1, 384, 512, 640, 768, 1024, 1536, MOST_OCCUPANCY];
/// The most threads that a multiprocessor holds at once.
const MOST_OCCUPANCY: usize = 2048;
/// The most threads in a group on any device.
const LARGEST_GROUP: usize = 1024;

/// A choice within a schedule, which the search varies while it keeps the other choices fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The order in which tiles are numbered.
    Order,
    /// Thread coarsening: the blocks of items per thread that the cost model ranks best.
    Coarsening,
    /// The factor by which loops are unrolled.
    Unrolling,
    /// The size of a group.
    GroupSize,
    /// The launch bounds.
    Occupancy,
    /// The shape of a tile.
    Shape,
    /// The number of items per thread along one dimension. This move also toggles spreading, wide
    /// accesses and prefetching.
    Items,
}

impl Move {
    /// All moves, with those that tend to gain most first.
    pub const ALL: [Self; 7] = {
        use Move::*;
        [Order, Coarsening, Unrolling, GroupSize, Occupancy, Shape, Items]
    };
}

/// The candidate schedules of one version of a kernel, for launches of one size class. A *version*
/// is a variant of the kernel that is optimised under one bounds proof.
#[derive(Clone, Debug)]
pub struct Candidates {
    first: Schedule,
    reuse: Reuse,
    /// The tiling that is equivalent to having no tiles.
    flat: Tiling,
    extents: [usize; 6],
    /// The group sizes to try. It is empty if the size must not change.
    group_sizes: Vec<usize>,
    may_tile: bool,
    may_bound: bool,
    may_unroll: bool,
    /// Whether the kernel walks through a row of a sparse matrix, so that prefetching applies.
    has_walks: bool,
    is_team: bool,
    /// The most items, or indices of a team's nested loop, that one thread may run together.
    most_items: usize,
}

impl Candidates {
    /// Finds the candidates of an optimised kernel whose first schedule has this `geometry`.
    ///
    /// `extents` are the approximate extents of the launches. `has_room` is false if the further
    /// arguments that tiles need would change how the kernel's arguments are passed.
    pub fn new(
        kernel: &Kernel,
        variant: &Variant,
        geometry: &Geometry,
        dialect: &dyn Dialect,
        extents: [usize; 6],
        has_room: bool,
    ) -> Self {
        let is_team = geometry.pattern == Pattern::Teams;
        let is_free = match variant.team {
            Some(team) => usize::from(team.size) == LARGEST_GROUP && can_resize(kernel),
            None => geometry.pattern == Pattern::For && !variant.traversal.tiled,
        } && !geometry.has_tokens;
        let may_resize = is_free && variant.bounds.is_none();
        let largest = dialect.largest_group().min(geometry.most_threads());
        let sizes = (SHORTEST_ROW.ilog2()..=LARGEST_GROUP.ilog2()).map(|power| 1 << power);

        let may_tile = is_free && has_room && geometry.is_plain() && !variant.traversal.stepped;
        let most_items = match is_team {
            true if !kernel.observes_team && !geometry.has_tokens => MOST_ITEMS / 2,
            false if may_tile && variant.narrow && can_coarsen(kernel, variant) => (MOST_STATEMENTS
                / granum_passes::size(&kernel.item.body).max(1))
            .clamp(1, MOST_ITEMS),
            _ => 1,
        };
        Self {
            first: geometry.schedule,
            reuse: Reuse::of(kernel, variant),
            flat: Tiling::flat(variant.traversal),
            extents,
            group_sizes: sizes.filter(|size| may_resize && *size <= largest).collect(),
            may_tile,
            may_bound: dialect.bounds_registers() && variant.bounds.is_none(),
            may_unroll: !unrollable_loops(kernel).is_empty(),
            has_walks: walking_values(kernel, &Definitions::of_kernel(kernel)).next().is_some(),
            is_team,
            most_items,
        }
    }

    /// The first schedule, which the cost model has picked.
    pub fn first(&self) -> Schedule {
        self.first
    }

    /// Returns the candidates that a move produces from `best`, starting with `best` itself. All of
    /// them are specialised, and the list may contain duplicates.
    pub fn after(&self, step: Move, best: &Schedule) -> Vec<Schedule> {
        let is_wide = best.is_wide || !best.is_specialised;
        let tiling = best.tiling.map(|tiling| Tiling { is_for_large_boxes: false, ..tiling });
        let best = Schedule { is_specialised: true, is_wide, tiling, ..*best };
        let mut schedules = match step {
            Move::Order => self.orders(best),
            Move::Coarsening if self.is_team => self.team_seeds(best),
            Move::Coarsening => self.seeds(best),
            Move::Unrolling if self.may_unroll => {
                [0, 2, 4, 8, 16, 32, 1].map(|unrolling| Schedule { unrolling, ..best }).into()
            }
            Move::GroupSize => {
                self.group_sizes.iter().map(|size| self.resized(best, *size)).collect()
            }
            Move::Occupancy if self.may_bound => OCCUPANCIES
                .map(|threads: usize| threads.next_multiple_of(best.group_size))
                .into_iter()
                .filter(|threads| *threads <= MOST_OCCUPANCY)
                .map(|occupancy| Schedule { occupancy, ..best })
                .collect(),
            Move::Shape => self.shapes(best),
            Move::Items => self.neighbours(best),
            Move::Unrolling | Move::Occupancy => Vec::new(),
        };
        schedules.insert(0, best);
        schedules
    }

    /// Returns a random schedule, by making each move once. `below(n)` must return a random number
    /// less than `n`.
    pub fn random(&self, below: &mut impl FnMut(usize) -> usize) -> Schedule {
        Move::ALL.into_iter().fold(self.first, |schedule, step| {
            let mut schedules = self.after(step, &schedule);
            schedules.retain(|other| other.copies() <= MOST_RANDOM_COPIES.max(schedule.copies()));
            schedules[below(schedules.len())]
        })
    }

    /// Returns `best` with this tiling, normalised so that equivalent schedules compare equal.
    fn with_tiling(&self, best: Schedule, tiling: Tiling) -> Schedule {
        let is_spread = tiling.is_spread && tiling.items[tiling.fastest()] > 1;
        let tiling = Tiling { is_spread, ..tiling };
        Schedule { tiling: Some(tiling).filter(|tiling| *tiling != self.flat), ..best }
    }

    /// Returns the best tile shape that does not extend far beyond the launch's extents. `rows`
    /// holds the fewest and the most threads that a row of the tile may have.
    fn shape(&self, threads: usize, items: [usize; 6], rows: [usize; 2]) -> Option<[usize; 6]> {
        let fastest = self.reuse.fastest();
        let room = |d: usize| self.extents[d].div_ceil(items[d]).next_power_of_two();
        let [shortest, longest] = rows.map(|row| row.min(room(fastest)).min(threads));
        self.reuse.best_shape(threads, items, |shape| {
            (shortest..=longest).contains(&shape[fastest]) && (0..6).all(|d| shape[d] <= room(d))
        })
    }

    /// Returns `tiling` with the best tile shape for groups of `threads` threads.
    fn shaped(&self, tiling: Tiling, threads: usize) -> Tiling {
        let shape = self.shape(threads, tiling.items, [SHORTEST_ROW, threads]);
        Tiling { shape: shape.unwrap_or(self.reuse.row(threads)), ..tiling }
    }

    /// Returns `best` with another group size, and with its tile shape and occupancy adjusted to match.
    fn resized(&self, best: Schedule, group_size: usize) -> Schedule {
        let tiling = best.tiling.map(|tiling| match tiling.shape == [1; 6] {
            true => tiling,
            false => self.shaped(tiling, group_size),
        });
        let occupancy = if best.least_groups() == 1 { group_size } else { best.occupancy };
        Schedule { group_size, tiling, occupancy: occupancy.next_multiple_of(group_size), ..best }
    }

    /// Returns one schedule for each dimension along which items share data, with the tiles
    /// numbered along that dimension first. Tiles with close numbers run at about the same time, so
    /// they can share that data in a cache.
    fn orders(&self, best: Schedule) -> Vec<Schedule> {
        let tiling = best.tiling.filter(|tiling| tiling.shape != [1; 6]);
        let tiling = tiling
            .unwrap_or_else(|| self.shaped(best.tiling.unwrap_or(self.flat), best.group_size));
        let shares = |dimension: &usize| {
            let mut items = [1; 6];
            items[*dimension] = self.extents[*dimension];
            self.may_tile && self.reuse.loads(items) < self.reuse.loads([1; 6])
        };
        let leading = |dimension: usize| {
            self.with_tiling(best, Tiling { order: self.reuse.led_by(dimension), ..tiling })
        };
        self.reuse.order().filter(|_| self.flat.rank() > 1).filter(shares).map(leading).collect()
    }

    /// The numbers of items per thread to try along a dimension: the powers of two up to 16, and
    /// the divisors of the extent below 8.
    fn counts(&self, dimension: usize) -> impl Iterator<Item = usize> + use<> {
        let extent = self.extents[dimension];
        let divides = move |count: usize| count < 8 && extent.is_multiple_of(count);
        (1..=extent.min(self.most_items).min(16))
            .filter(move |count| count.is_power_of_two() || divides(*count))
    }

    /// Returns the block of at most `most` items per thread that makes the fewest loads.
    /// `along_fastest` fixes its length along the fastest dimension.
    fn best_items(&self, most: usize, along_fastest: Option<usize>) -> Option<[usize; 6]> {
        self.reuse.best_items(most, |dimension| {
            let set = along_fastest.filter(|_| dimension == self.reuse.fastest());
            self.counts(dimension).filter(|count| set.is_none_or(|set| set == *count)).collect()
        })
    }

    /// Returns the starting points for thread coarsening, which [`Move::Items`] refines later.
    fn seeds(&self, best: Schedule) -> Vec<Schedule> {
        let fastest = self.reuse.fastest();
        // The number of adjacent elements that one wide access covers.
        let lanes = self.reuse.smallest_adjacent().map_or(1, |size| (WIDEST / size.max(1)).max(1));
        let may_shrink = self.group_sizes.contains(&COARSENED_GROUP);
        let group_size = if may_shrink { COARSENED_GROUP } else { best.group_size };
        let seed = |items: Option<[usize; 6]>, is_spread: bool, unrolling: usize| {
            let items =
                items.filter(|items| (2..=self.most_items).contains(&items.iter().product()))?;
            let tiling = Tiling { items, is_spread, ..best.tiling.unwrap_or(self.flat) };
            let tiling =
                if tiling.shape == [1; 6] { tiling } else { self.shaped(tiling, group_size) };
            Some(self.with_tiling(Schedule { group_size, occupancy: 0, unrolling, ..best }, tiling))
        };

        // Several items per thread keep more loads in flight, even if they share no data.
        let along = |count, is_spread| {
            seed(self.best_items(count, Some(count)), is_spread, self.first.unrolling)
        };
        let mut seeds = vec![along(lanes, false), along(2, true), along(4, true)];
        // The elements that items share in a loop are often adjacent from one iteration to the
        // next. Unrolling the loop lets one wide access load several of them.
        let unrolling = if self.may_unroll { lanes.max(2) } else { 0 };
        let is_shared =
            |items: &[usize; 6]| self.reuse.loads(*items) <= WORTHWHILE * self.reuse.loads([1; 6]);
        for most in [4, 8, 16] {
            for set in [None, Some(lanes)] {
                let items = self.best_items(most, set).filter(is_shared);
                let is_apart = items.is_some_and(|items| items[fastest] > lanes);
                seeds.push(seed(items, is_apart && !self.reuse.has_neighbours(fastest), unrolling));
            }
        }
        seeds.into_iter().flatten().collect()
    }

    /// Returns the starting points for coarsening in a team: the present team size and each smaller
    /// one. A smaller team leaves more indices of a nested loop to each thread.
    fn team_seeds(&self, best: Schedule) -> Vec<Schedule> {
        let sizes = self.group_sizes.iter().copied().filter(|size| *size < best.group_size);
        let seeds = sizes.chain([best.group_size]).map(|size| Schedule {
            team_coarsening: self.most_items.min(8),
            ..self.resized(best, size)
        });
        seeds.collect()
    }

    /// Returns schedules with the best tile shape for each row length, and one without tiles.
    fn shapes(&self, best: Schedule) -> Vec<Schedule> {
        if !self.may_tile || self.flat.rank() == 1 {
            return Vec::new();
        }
        let tiling = best.tiling.unwrap_or(self.flat);
        let rows = (NARROWEST_ROW.ilog2()..=best.group_size.ilog2()).map(|power| 1 << power);
        let shapes = rows.filter_map(|row| self.shape(best.group_size, tiling.items, [row, row]));
        let flat = Tiling { items: tiling.items, ..self.flat };
        let tilings = shapes.map(|shape| Tiling { shape, ..tiling }).chain([flat]);
        tilings.map(|tiling| self.with_tiling(best, tiling)).collect()
    }

    /// Returns the schedules that differ from `best` by one small step: the next larger or smaller
    /// number of items per thread along a dimension, or the opposite setting of spreading, wide
    /// accesses or prefetching.
    fn neighbours(&self, best: Schedule) -> Vec<Schedule> {
        let mut schedules = vec![Schedule { is_wide: !best.is_wide, ..best }];
        schedules
            .extend(self.has_walks.then_some(Schedule { prefetches: !best.prefetches, ..best }));
        if self.is_team {
            let counts = [best.team_coarsening / 2, best.team_coarsening * 2].into_iter();
            let counts = counts.filter(|count| (1..=self.most_items).contains(count));
            schedules.extend(counts.map(|team_coarsening| Schedule { team_coarsening, ..best }));
            return schedules;
        }
        let tiling = best.tiling.unwrap_or(self.flat);
        for dimension in self.reuse.order().filter(|_| self.most_items > 1) {
            let now = tiling.items[dimension];
            let fewer = self.counts(dimension).filter(|count| *count < now).last();
            let more = self.counts(dimension).find(|count| *count > now);
            for count in fewer.into_iter().chain(more) {
                let mut items = tiling.items;
                items[dimension] = count;
                if items.iter().product::<usize>() <= self.most_items {
                    schedules.push(self.with_tiling(best, Tiling { items, ..tiling }));
                }
            }
        }
        schedules.push(self.with_tiling(best, Tiling { is_spread: !tiling.is_spread, ..tiling }));
        schedules
    }
}

#[cfg(test)]
pub(crate) mod tests;
