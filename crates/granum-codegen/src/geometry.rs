//! The shape of a kernel's groups, and what they keep in the memory that they share.

use granum_ir::{Expression, Kernel, Query, Statement, Traversal, Variant, ViewId};
use granum_passes::{Team, Transformations, Versions, can_coarsen, length, unrollable_loops};

use crate::cost::Reuse;
use crate::{Dialect, Schedule, Tiling};

/// The bytes that a group may share on every device, less room for its small fields.
const GROUP_MEMORY: usize = 47 << 10;
/// The part of that for the values which a team exchanges.
const EXCHANGE_MEMORY: usize = 7 << 10;
/// The most items in a tile of a scan.
const SCAN_TILE: usize = 4096;
/// The most operations in a body of which a thread runs four copies at once.
const SMALL_BODY: usize = 80;
/// A body that loops, or has more operations than this, is long.
const LONG_BODY: usize = 200;
/// The threads in a group whose items are long and share nothing. A group
/// holds its place until its last item ends, so small groups fill a GPU more evenly.
const LONG_GROUP: usize = 64;
/// A first schedule makes several copies of a loop only in an item of at most so many statements.
const FEW_STATEMENTS: usize = 80;
/// The rounds that then become one, in loops whose checks keep the device's compiler from unrolling them.
const CHECKED_ROUNDS: usize = 4;
/// An item that moves fewer bytes than this cannot fill the memory bus, unless a thread runs several.
const LIGHT_ITEM: usize = 24;

/// How a kernel's items are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// Each by itself.
    For,
    /// Their results are combined.
    Reduce,
    /// Each is told the result of those before it.
    Scan,
    /// Each by a whole group. Their results may be combined.
    Teams,
}

/// What a launch must know of a printed kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Geometry {
    /// Its pattern.
    pub pattern: Pattern,
    /// The threads of a group, counting each lane of a team's thread as one.
    pub group_size: usize,
    /// The lanes of a team's thread.
    pub lanes: usize,
    /// The bytes of a partial result, if it has results.
    pub result_size: Option<usize>,
    /// The items that a group takes in one round.
    pub tile: usize,
    /// Whether it asks for tokens, so that no more threads may run than there are tokens.
    pub has_tokens: bool,
    /// Whether each group has private copies, so that few groups are best.
    pub has_copies: bool,
    /// Whether its items move so few bytes that a large launch should have a quarter of the groups.
    pub is_light: bool,
    /// How the number of a thread becomes an index.
    pub traversal: Traversal,
    /// The choices that a tuner may change.
    pub schedule: Schedule,
    /// The most scalars that a team exchanges at once.
    pub(crate) exchanged: usize,
    /// Whether its body is worth several copies in an unrolled loop.
    pub(crate) is_small: bool,
}

impl Geometry {
    /// The geometry of an optimised kernel, with the schedule that the cost model picks.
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
        let result_size = kernel.reduction.as_ref().map(|_| {
            let sizes = kernel.item.results.iter().map(|result| kernel.type_of(*result).size());
            sizes
                .fold(0, |end: usize, size| end.next_multiple_of(size) + size)
                .max(1)
                .next_multiple_of(8)
        });
        let mut exchanged = 0;
        kernel.item.visit(&mut |statement| {
            if let Statement::Exchange(values, _) = statement {
                exchanged = exchanged.max(values.len());
            }
        });
        let length = if result_size.is_some() { versions.length } else { length(kernel) };
        let is_gpu = !dialect.is_processor();
        let is_small = length <= SMALL_BODY && is_gpu;

        let room = GROUP_MEMORY - EXCHANGE_MEMORY - variant.local_bytes;
        let limit = dialect.scan_memory().filter(|_| pattern == Pattern::Scan);
        let room = limit.map_or(room, |limit| limit.min(room));
        let results = result_size.map_or(usize::MAX, |size| room / size);
        let bound = variant.bounds.map_or(usize::MAX, |(threads, _)| threads.into());
        let largest = dialect.group_size(pattern).min(bound).min(if pattern == Pattern::Scan {
            results / 4
        } else {
            results
        });
        let (group_size, lanes) = match variant.team {
            Some(team) => {
                let lanes = usize::from(team.lanes).min(dialect.lanes()).min(1 << largest.ilog2());
                let threads = usize::from(team.size)
                    .min(largest / lanes)
                    .min(EXCHANGE_MEMORY / 8 / exchanged.max(1));
                (threads.max(1) * lanes, lanes)
            }
            None => (1 << largest.ilog2(), 1),
        };
        let each = match pattern {
            Pattern::Scan => (results / group_size - 3).min(if is_small || group_size == 1 {
                SCAN_TILE / group_size
            } else {
                4
            }),
            Pattern::Reduce if is_small => 4,
            _ => 1,
        };
        let loops = unrollable_loops(kernel);
        let is_short = granum_passes::size(&kernel.item.body) <= FEW_STATEMENTS;
        let has_checked_loops = !loops.is_empty() && loops.iter().all(|has_check| *has_check);
        let unrolling = if is_gpu && is_short && has_checked_loops && pattern != Pattern::Teams {
            CHECKED_ROUNDS
        } else {
            0
        };
        let geometry = Self {
            pattern,
            group_size,
            lanes,
            result_size,
            tile: if pattern == Pattern::Teams { 1 } else { each * group_size },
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
        let may_coarsen =
            variant.narrow && (is_short || length <= LONG_BODY) && can_coarsen(kernel, variant);
        let tiling = Reuse::of(kernel, variant).first_tiling(group_size, length, may_coarsen);
        let is_free = tiling.is_none() && !variant.traversal.tiled && variant.bounds.is_none();
        let group_size =
            if is_free && length > LONG_BODY { group_size.min(LONG_GROUP) } else { group_size };
        let is_light = variant.narrow && is_small && bytes_moved(kernel) < LIGHT_ITEM;
        Self { is_light, ..geometry }
            .with(variant, Schedule { tiling, group_size, ..geometry.schedule })
    }

    /// The geometry of the same kernel with one of its [candidates](crate::Candidates).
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

    /// How the items are cut into tiles, unless the policy says that or they are not.
    pub fn tiling(&self) -> Option<&Tiling> {
        self.schedule.tiling.as_ref()
    }

    /// What its schedule does to the IR.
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

    /// The most threads for whose exchanges a group has room.
    pub(crate) fn most_threads(&self) -> usize {
        (EXCHANGE_MEMORY / 8)
            .checked_div(self.exchanged)
            .map_or(usize::MAX, |most| most * self.lanes)
    }

    /// The number of places that a team's exchanges use in turn. With two, an exchange needs no
    /// second barrier to keep the next from overwriting its values.
    pub(crate) fn offer_sets(&self) -> usize {
        let bytes = 8 * self.exchanged * self.group_size / self.lanes;
        if 2 * bytes <= EXCHANGE_MEMORY { 2 } else { 1 }
    }

    /// Whether its items need nothing of their groups but a reduction.
    pub fn is_plain(&self) -> bool {
        matches!(self.pattern, Pattern::For | Pattern::Reduce)
            && !self.has_tokens
            && !self.has_copies
    }
}

/// The bytes that an item moves if it touches one element of each View. One that it reads and also
/// writes counts twice.
fn bytes_moved(kernel: &Kernel) -> usize {
    let bytes = |view: ViewId| {
        let has = |stores: bool| {
            kernel.item.any(&|statement| {
                statement.element().is_some_and(|element| element.view == view)
                    && matches!(statement, Statement::Store(..)) == stores
            })
        };
        let parameter = &kernel.views[view.0];
        if parameter.rank == 0 {
            0
        } else {
            parameter.size * (usize::from(has(false)) + usize::from(has(true)))
        }
    };
    (0..kernel.views.len()).map(ViewId).map(bytes).sum()
}
