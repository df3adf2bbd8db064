//! The schedules that a kernel may have, as moves from the best one so far.
//!
//! Nothing here may change a result. So a reduction or a scan keeps its groups and the order of its
//! items, and a team keeps its size if the kernel can tell it. What a policy has set is kept too.

use granum_ir::{Kernel, Variant};
use granum_passes::{
    Definitions, WIDEST, can_coarsen, can_resize, unrollable_loops, walking_values,
};

use crate::cost::{Reuse, SHORTEST_ROW, WORTHWHILE};
use crate::{Dialect, Geometry, Pattern, Schedule, Tiling};

/// The most statements of all the items of one thread, which bounds the time to compile them.
const MOST_STATEMENTS: usize = 4096;
/// The most items of one thread.
const MOST_ITEMS: usize = 32;
/// The most copies of a loop's body in a random schedule. More would only take longer to compile.
const MOST_RANDOM_COPIES: usize = 16;
/// The size of the groups in which coarsening is first tried. Its threads need many registers.
const COARSENED_GROUP: usize = 128;
/// The fewest threads in a row of a tile, which is a line of `f64`.
const NARROWEST_ROW: usize = 16;
/// The threads on a multiprocessor that are tried. With 64 Ki registers, each number allows a thread
/// a sixth to a third fewer of them than the one before. Zero sets no bound, and one stands for one group.
const OCCUPANCIES: [usize; 9] = [0, 1, 384, 512, 640, 768, 1024, 1536, 2048];
/// The most threads in a group on any device.
const LARGEST_GROUP: usize = 1024;

/// One choice of a schedule, which is varied while the others stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The order in which tiles are numbered.
    Order,
    /// The boxes of items for a thread that the cost model likes best.
    Coarsening,
    /// The factor by which loops are unrolled.
    Unrolling,
    /// The size of a group.
    GroupSize,
    /// The launch bounds.
    Occupancy,
    /// The shape of a tile.
    Shape,
    /// The items of a thread along one dimension.
    Items,
}

impl Move {
    /// All of them. Those that tend to gain most come first.
    pub const ALL: [Self; 7] = {
        use Move::*;
        [Order, Coarsening, Unrolling, GroupSize, Occupancy, Shape, Items]
    };
}

/// The schedules of one version of a kernel, for launches of about one size.
#[derive(Clone, Debug)]
pub struct Candidates {
    first: Schedule,
    reuse: Reuse,
    flat: Tiling,
    extents: [usize; 6],
    /// The sizes that a group may have, if that is free.
    group_sizes: Vec<usize>,
    may_tile: bool,
    may_bound: bool,
    may_unroll: bool,
    has_walks: bool,
    is_team: bool,
    /// The most items, or indices of a team's loop, that a thread may run together.
    most_items: usize,
}

impl Candidates {
    /// Those of an optimised kernel whose first schedule has this geometry. `extents` are about
    /// those of its launches, and its arguments may have no room for tiles.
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

    /// The schedule that the cost model has picked.
    pub fn first(&self) -> Schedule {
        self.first
    }

    /// What a move makes of a schedule. All are specialised, and some may be the same.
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
                .filter(|threads| *threads <= 2048)
                .map(|occupancy| Schedule { occupancy, ..best })
                .collect(),
            Move::Shape => self.shapes(best),
            Move::Items => self.neighbours(best),
            Move::Unrolling | Move::Occupancy => Vec::new(),
        };
        schedules.insert(0, best);
        schedules
    }

    /// Any schedule that some moves lead to. `below` gives a random number below its argument.
    pub fn random(&self, below: &mut impl FnMut(usize) -> usize) -> Schedule {
        Move::ALL.into_iter().fold(self.first, |schedule, step| {
            let mut schedules = self.after(step, &schedule);
            schedules.retain(|other| other.copies() <= MOST_RANDOM_COPIES.max(schedule.copies()));
            schedules[below(schedules.len())]
        })
    }

    fn with_tiling(&self, best: Schedule, tiling: Tiling) -> Schedule {
        let is_spread = tiling.is_spread && tiling.items[tiling.fastest()] > 1;
        let tiling = Tiling { is_spread, ..tiling };
        Schedule { tiling: Some(tiling).filter(|tiling| *tiling != self.flat), ..best }
    }

    /// The best tile whose row has at least `shortest` threads and at most `longest`, and which does
    /// not reach far beyond the box.
    fn shape(&self, threads: usize, items: [usize; 6], rows: [usize; 2]) -> Option<[usize; 6]> {
        let fastest = self.reuse.fastest();
        let room = |d: usize| self.extents[d].div_ceil(items[d]).next_power_of_two();
        let [shortest, longest] = rows.map(|row| row.min(room(fastest)).min(threads));
        self.reuse.best_shape(threads, items, |shape| {
            (shortest..=longest).contains(&shape[fastest]) && (0..6).all(|d| shape[d] <= room(d))
        })
    }

    /// The same tiling in the shape that suits it, for groups of this size.
    fn shaped(&self, tiling: Tiling, threads: usize) -> Tiling {
        let shape = self.shape(threads, tiling.items, [SHORTEST_ROW, threads]);
        Tiling { shape: shape.unwrap_or(self.reuse.row(threads)), ..tiling }
    }

    fn resized(&self, best: Schedule, group_size: usize) -> Schedule {
        let tiling = best.tiling.map(|tiling| match tiling.shape == [1; 6] {
            true => tiling,
            false => self.shaped(tiling, group_size),
        });
        let occupancy = if best.least_groups() == 1 { group_size } else { best.occupancy };
        Schedule { group_size, tiling, occupancy: occupancy.next_multiple_of(group_size), ..best }
    }

    /// Tiles that share elements run at about the same time if their numbers are close.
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

    /// The numbers of items that a thread might run along a dimension.
    fn counts(&self, dimension: usize) -> impl Iterator<Item = usize> + use<> {
        let extent = self.extents[dimension];
        let divides = move |count: usize| count < 8 && extent.is_multiple_of(count);
        (1..=extent.min(self.most_items).min(16))
            .filter(move |count| count.is_power_of_two() || divides(*count))
    }

    /// The box of at most `most` items that makes the fewest loads, with so many along the fastest dimension if that is set.
    fn best_items(&self, most: usize, along_fastest: Option<usize>) -> Option<[usize; 6]> {
        self.reuse.best_items(most, |dimension| {
            let set = along_fastest.filter(|_| dimension == self.reuse.fastest());
            self.counts(dimension).filter(|count| set.is_none_or(|set| set == *count)).collect()
        })
    }

    fn seeds(&self, best: Schedule) -> Vec<Schedule> {
        let fastest = self.reuse.fastest();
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

        // Several items keep more loads in flight even if they share nothing.
        let along = |count, is_spread| {
            seed(self.best_items(count, Some(count)), is_spread, self.first.unrolling)
        };
        let mut seeds = vec![along(lanes, false), along(2, true), along(4, true)];
        // What items share in a loop is often adjacent from round to round, and so can be loaded wide.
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

    /// Smaller teams leave each thread more indices.
    fn team_seeds(&self, best: Schedule) -> Vec<Schedule> {
        let sizes = self.group_sizes.iter().copied().filter(|size| *size < best.group_size);
        let seeds = sizes.chain([best.group_size]).map(|size| Schedule {
            team_coarsening: self.most_items.min(8),
            ..self.resized(best, size)
        });
        seeds.collect()
    }

    /// The best tile for each length of a row, and no tiles.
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

    /// The next larger and smaller boxes of items, the other spacing, and the other kinds of access.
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
