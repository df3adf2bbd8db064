//! The launch geometry of a kernel: the size of its groups, the number of items that each group
//! takes, and the division of the memory that a group shares (CUDA's shared memory).
//!
//! [`Geometry::new`] also picks the *first schedule*, which a kernel runs with until the tuner has
//! found a better one. The shared memory is laid out by `GroupMemory` in `source/group.hpp`.

use granum_ir::{Expression, Kernel, Query, Statement, Traversal, Variant, ViewId};
use granum_passes::{Team, Transformations, Versions, can_coarsen, length, unrollable_loops};

use crate::cost::Reuse;
use crate::{Dialect, Schedule, Tiling};

/// The bytes of shared memory that a group may use: the 48 KiB that every dialect must provide, less
/// 1 KiB for the small fields of `GroupMemory`.
const GROUP_MEMORY: usize = 47 << 10;
/// The part of [`GROUP_MEMORY`] that is reserved for the values that a team's threads exchange.
const EXCHANGE_MEMORY: usize = 7 << 10;
/// The bytes that one exchanged scalar occupies. Each has a 64-bit word, whatever its type.
const EXCHANGE_SLOT: usize = 8;
/// The alignment in bytes of the generated `Result`, which groups publish as 64-bit words.
const RESULT_ALIGNMENT: usize = 8;
/// The most items in a tile of a scan.
const SCAN_TILE: usize = 4096;
/// The `Result`s of shared memory that a scan sets aside for each thread, besides its items: one for
/// the scan across the group, one for the padding after the thread's items, and one that leaves room
/// for the tile's prefix.
const SCAN_OVERHEAD: usize = 3;
/// The most items for each thread of a scan whose body is not small, unless a group is one thread.
const LONG_SCAN_ITEMS: usize = 4;
/// The items that each thread of a reduction with a small body runs at once, to keep enough loads in
/// flight. `source/reduce.hpp` has the same number.
const REDUCED_AT_ONCE: usize = 4;
/// The most operations in a *small* body, of which a GPU thread runs several copies at once.
const SMALL_BODY: usize = 80;
/// A body is *long* if it has a loop, a call, or more operations than this.
const LONG_BODY: usize = 200;
/// The group size of a kernel whose items are long and get no tiles. A group occupies its
/// multiprocessor until its slowest item ends, so small groups load a GPU more evenly.
const LONG_GROUP: usize = 64;
/// The most statements in an item whose loops the first schedule may replicate, by unrolling or by
/// thread coarsening.
const FEW_STATEMENTS: usize = 80;
/// The first schedule's unrolling factor for loops that contain a check, which a device compiler
/// does not unroll by itself.
const CHECKED_UNROLLING: usize = 4;
/// An item is *light* if it moves fewer bytes than this. Light items cannot saturate the memory bus
/// unless each thread runs several.
const LIGHT_ITEM: usize = 24;

/// The parallel pattern of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// `parallel_for`: the work items are independent.
    For,
    /// `parallel_reduce`: the results of the work items are combined into one.
    Reduce,
    /// `parallel_scan`: each work item receives the combined results of the items before it.
    Scan,
    /// A team kernel: a whole group runs each work item. The results may be combined, as in a
    /// reduction.
    Teams,
}

/// The properties of a generated kernel that the host needs in order to launch it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Geometry {
    /// The kernel's parallel pattern.
    pub pattern: Pattern,
    /// The number of hardware threads in a group. For a team, this is the team size times the
    /// lanes.
    pub group_size: usize,
    /// The number of lanes in each thread of a team (Kokkos's vector length), and 1 outside teams.
    pub lanes: usize,
    /// The size in bytes of a partial result, if the kernel is a reduction or a scan.
    pub result_size: Option<usize>,
    /// The number of items that a group takes at a time. A launch needs at most one group per tile.
    pub tile: usize,
    /// Whether the kernel uses a `UniqueToken`. No more threads may then run than there are tokens.
    pub has_tokens: bool,
    /// Whether each group has private copies of scatter Views. Every group zeroes and merges its
    /// copies, so the launch should have few groups.
    pub has_copies: bool,
    /// Whether the items move so few bytes that a large launch should start a quarter of the
    /// groups, and run four items in each thread.
    pub is_light: bool,
    /// How a thread's linear index is converted to the index of an item.
    pub traversal: Traversal,
    /// The choices that the tuner may change.
    pub schedule: Schedule,
    /// The most scalars that a team exchanges at once.
    pub(crate) exchanged: usize,
    /// Whether the body is short enough to be replicated in an unrolled loop. See [`SMALL_BODY`].
    pub(crate) is_small: bool,
}

impl Geometry {
    /// Computes the geometry of an optimised kernel, with its first schedule.
    ///
    /// The steps are:
    ///
    /// 1. Find the largest group whose partial results fit in shared memory.
    /// 2. Choose the group size, and for a team the number of lanes.
    /// 3. Choose the number of items for each thread of a reduction or a scan.
    /// 4. Choose the unrolling factor.
    /// 5. For a plain `parallel_for` on a GPU, let the cost model choose tiles and thread
    ///    coarsening.
    pub fn new(
        kernel: &Kernel,
        variant: &Variant,
        versions: Versions,
        dialect: &dyn Dialect,
    ) -> Self {
        let pattern = match (variant.team, &kernel.emit, &kernel.reduction) {
            (Some(_), ..) => Pattern::Teams,
            (_, Some(_), _) => Pattern::Scan,
            (.., Some(_)) => Pattern::Reduce,
            _ => Pattern::For,
        };
        // The size of the generated `Result`, laid out as C++ does: each field is aligned to its size.
        let result_size = kernel.reduction.as_ref().map(|_| {
            let sizes = kernel.item.results.iter().map(|result| kernel.type_of(*result).size());
            sizes
                .fold(0, |end: usize, size| end.next_multiple_of(size) + size)
                .max(1)
                .next_multiple_of(RESULT_ALIGNMENT)
        });
        let mut exchanged = 0;
        kernel.item.visit(&mut |statement| {
            if let Statement::Exchange(values, _) = statement {
                exchanged = exchanged.max(values.len());
            }
        });
        // The geometry of a reduction or a scan decides the order of its joins. So it uses the length
        // that all versions of the kernel have in common, whichever bounds checks this one has lost.
        let length = if result_size.is_some() { versions.length } else { length(kernel) };
        let is_gpu = !dialect.is_processor();
        let is_small = length <= SMALL_BODY && is_gpu;

        // Step 1. A thread of a reduction needs room for one `Result`. A thread of a scan needs room
        // for its overhead and for at least one item.
        let free_bytes = GROUP_MEMORY - EXCHANGE_MEMORY - variant.local_bytes;
        let scan_limit = dialect.scan_memory().filter(|_| pattern == Pattern::Scan);
        let free_bytes = scan_limit.map_or(free_bytes, |limit| limit.min(free_bytes));
        let results_that_fit = result_size.map_or(usize::MAX, |size| free_bytes / size);
        let threads_that_fit = match pattern {
            Pattern::Scan => results_that_fit / (SCAN_OVERHEAD + 1),
            _ => results_that_fit,
        };
        let launch_bound = variant.bounds.map_or(usize::MAX, |(threads, _)| threads.into());
        let largest_group = dialect.group_size(pattern).min(launch_bound).min(threads_that_fit);

        // Step 2. A team gets the shape that its policy requests, as far as the group and the memory
        // for exchanges allow. Any other kernel gets the largest power of two.
        let (group_size, lanes) = match variant.team {
            Some(team) => {
                let lanes =
                    usize::from(team.lanes).min(dialect.lanes()).min(1 << largest_group.ilog2());
                let team_size = usize::from(team.size)
                    .min(largest_group / lanes)
                    .min(EXCHANGE_MEMORY / EXCHANGE_SLOT / exchanged.max(1));
                (team_size.max(1) * lanes, lanes)
            }
            None => (1 << largest_group.ilog2(), 1),
        };

        // Step 3. A scan's tile is limited by the shared memory that holds it.
        let items_per_thread = match pattern {
            Pattern::Scan => {
                let items_that_fit = results_that_fit / group_size - SCAN_OVERHEAD;
                let wants_full_tile = is_small || group_size == 1;
                items_that_fit.min(if wants_full_tile {
                    SCAN_TILE / group_size
                } else {
                    LONG_SCAN_ITEMS
                })
            }
            Pattern::Reduce if is_small => REDUCED_AT_ONCE,
            _ => 1,
        };

        // Step 4. Zero leaves unrolling to the device compiler.
        let loops = unrollable_loops(kernel);
        let is_short = granum_passes::size(&kernel.item.body) <= FEW_STATEMENTS;
        let has_checked_loops = !loops.is_empty() && loops.iter().all(|has_check| *has_check);
        let unrolling = if is_gpu && is_short && has_checked_loops && pattern != Pattern::Teams {
            CHECKED_UNROLLING
        } else {
            0
        };
        let geometry = Self {
            pattern,
            group_size,
            lanes,
            result_size,
            tile: if pattern == Pattern::Teams { 1 } else { items_per_thread * group_size },
            has_tokens: kernel.any(&|statement| {
                matches!(statement, Statement::Define(_, Expression::Query(Query::Token)))
            }),
            has_copies: variant.views.iter().any(|view| view.private),
            exchanged,
            is_small,
            is_light: false,
            traversal: variant.traversal,
            schedule: Schedule { unrolling, ..Schedule::plain(group_size) },
        };
        if pattern != Pattern::For || !geometry.is_plain() || !is_gpu {
            return geometry;
        }

        // Step 5. A long kernel that gets no tiles runs in small groups, unless its policy sets
        // tiles or launch bounds.
        let may_coarsen =
            variant.narrow && (is_short || length <= LONG_BODY) && can_coarsen(kernel, variant);
        let tiling = Reuse::of(kernel, variant).first_tiling(group_size, length, may_coarsen);
        let may_shrink = tiling.is_none() && !variant.traversal.tiled && variant.bounds.is_none();
        let group_size =
            if may_shrink && length > LONG_BODY { group_size.min(LONG_GROUP) } else { group_size };
        let is_light = variant.narrow && is_small && bytes_moved(kernel) < LIGHT_ITEM;
        Self { is_light, ..geometry }
            .with(variant, Schedule { tiling, group_size, ..geometry.schedule })
    }

    /// Returns the geometry of the same kernel under another schedule, which must be one of its
    /// [candidates](crate::Candidates).
    pub fn with(&self, variant: &Variant, schedule: Schedule) -> Self {
        let Schedule { group_size, tiling, .. } = schedule;
        Self {
            group_size,
            tile: if self.pattern == Pattern::For { group_size } else { self.tile },
            is_light: self.is_light && tiling.is_none(),
            traversal: tiling.map_or(variant.traversal, |tiling| tiling.traversal),
            schedule,
            ..*self
        }
    }

    /// The tiling that the schedule has chosen. It is `None` if the items are not tiled, or if the
    /// policy sets the tiles.
    pub fn tiling(&self) -> Option<&Tiling> {
        self.schedule.tiling.as_ref()
    }

    /// The transformations that the schedule applies to the IR.
    pub fn transformations(&self) -> Transformations {
        let Schedule { unrolling, team_coarsening, is_specialised, .. } = self.schedule;
        let team = Team {
            size: self.group_size / self.lanes,
            lanes: self.lanes,
            coarsening: team_coarsening,
        };
        Transformations {
            coarsening: self.tiling().and_then(Tiling::coarsening),
            unrolling,
            team: (self.pattern == Pattern::Teams && is_specialised).then_some(team),
        }
    }

    /// The largest group size for which the values of an exchange fit in [`EXCHANGE_MEMORY`].
    pub(crate) fn most_threads(&self) -> usize {
        (EXCHANGE_MEMORY / EXCHANGE_SLOT)
            .checked_div(self.exchanged)
            .map_or(usize::MAX, |most| most * self.lanes)
    }

    /// The number of buffers that a team's exchanges alternate between. With two (double
    /// buffering), an exchange needs no second barrier to keep the next exchange from overwriting
    /// its values.
    pub(crate) fn offer_sets(&self) -> usize {
        let bytes = EXCHANGE_SLOT * self.exchanged * self.group_size / self.lanes;
        if 2 * bytes <= EXCHANGE_MEMORY { 2 } else { 1 }
    }

    /// Whether the kernel is a `parallel_for` or a `parallel_reduce` without tokens or private
    /// copies, so that its items use no state of their group.
    pub fn is_plain(&self) -> bool {
        matches!(self.pattern, Pattern::For | Pattern::Reduce)
            && !self.has_tokens
            && !self.has_copies
    }
}

/// Estimates the bytes that an item moves, as one element of each View that it accesses. A View
/// that the item both reads and writes counts twice, and a View of rank 0 does not count.
fn bytes_moved(kernel: &Kernel) -> usize {
    let bytes = |view: ViewId| {
        let has_access = |stores: bool| {
            kernel.item.any(&|statement| {
                statement.element().is_some_and(|element| element.view == view)
                    && matches!(statement, Statement::Store(..)) == stores
            })
        };
        let parameter = &kernel.views[view.0];
        if parameter.rank == 0 {
            0
        } else {
            parameter.size * (usize::from(has_access(false)) + usize::from(has_access(true)))
        }
    };
    (0..kernel.views.len()).map(ViewId).map(bytes).sum()
}
