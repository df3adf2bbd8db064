//! A happens-before data race detector. It reports conflicting accesses that nothing orders,
//! whatever order the interpreter happened to run them in.
//!
//! Nothing orders two items. Within a team, a barrier orders the threads, and the start and the end
//! of a vector pattern order the lanes of a thread. Atomics are relaxed, so they order nothing.
//!
//! Each scalar has a *shadow*, which records two earlier accesses of each [`Kind`]. The two that
//! are kept are those with the greatest [`Distance`] between them. That is enough, because an
//! access that races with any earlier access also races with one of those two.

use std::ops::Range;

use granum_ir::{Aliasing, AtomicOperator, Mode};

use crate::group::Group;
use crate::launch::Context;
use crate::layout::regions;
use crate::program::{Access, Action};

/// The number of scalars in a page of shadows. A page is allocated when one of its scalars is first
/// accessed.
const PAGE: usize = 256;

/// One access by one unit.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    /// The position of the access in the program.
    pub(crate) site: usize,
    pub(crate) unit: usize,
    /// The linear index of the item.
    pub(crate) item: u64,
    pub(crate) address: usize,
}

pub(crate) struct Races<'a> {
    order: Order<'a>,
    shadows: Vec<Shadows>,
    /// For each access that can race, its kind and the index of its entry in `shadows`.
    sites: Vec<Option<(Kind, usize)>>,
}

/// The shadows of one View, or of several Views that overlap.
struct Shadows {
    addresses: Range<usize>,
    is_scratch: bool,
    /// The base-2 logarithm of the size of the smallest scalar that is accessed. A larger scalar
    /// has several shadows.
    granularity: u32,
    /// Each kind of access that the program makes to this memory, with its pages of shadows.
    kinds: Vec<(Kind, Vec<Option<Box<Page>>>)>,
}

type Page = [[Record; 2]; PAGE];

#[derive(Clone, Copy, PartialEq)]
struct Kind {
    writes: bool,
    is_atomic: bool,
}

/// What a shadow records about an access.
#[derive(Clone, Copy, Default)]
struct Record {
    item: u64,
    /// The value of the team's clock at the access.
    time: u32,
    /// The unit in the low byte, and the site plus one above it. It is zero if there was no access.
    site_and_unit: u32,
}

/// The relation between two accesses: ordered, or else unordered and in different lanes, threads or
/// items. Later variants count as further apart.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Distance {
    Ordered,
    Lanes,
    Threads,
    Items,
}

/// The state that decides whether an earlier access happens before the current access.
struct Order<'a> {
    accesses: &'a [Access],
    group: Group,
    /// A logical clock, which advances at each barrier of the current team and at the start and the
    /// end of each vector pattern.
    clock: u32,
    last_barrier: u32,
}

impl<'a> Races<'a> {
    /// Creates the detector for a launch whose Views are at `addresses`. Returns `None` if no
    /// accesses of the launch can race.
    pub(crate) fn new(
        context: &'a Context<'a>,
        group: Group,
        addresses: &[*mut u8],
    ) -> Option<Self> {
        let accesses = &context.program.accesses;
        let plan = context.launch.plan;
        // With only one unique token, the items of a range run one after another on every backend.
        if plan.tokens == Some(1) && !group.is_team {
            return None;
        }
        let bytes = |access: &Access| {
            let start = addresses[access.view.0].addr();
            start..start + context.layouts[access.view.0].span()
        };
        let rules: Vec<_> = (0..addresses.len()).map(|view| Rule::of(context, view)).collect();
        let watched = || {
            accesses.iter().enumerate().filter(|(_, access)| rules[access.view.0] != Rule::Exempt)
        };

        let mut shadows = Vec::new();
        let mut sites = vec![None; accesses.len()];
        for region in regions(watched().map(|(_, access)| bytes(access))) {
            let inside = || {
                watched().filter(|(_, access)| {
                    region.contains(&bytes(access).start) && !bytes(access).is_empty()
                })
            };
            let kind = |access: &Access| rules[access.view.0].kind(access.action);
            let mut kinds = Vec::new();
            for (_, access) in inside() {
                if !kinds.contains(&kind(access)) {
                    kinds.push(kind(access));
                }
            }
            if !kinds.iter().any(|one| kinds.iter().any(|other| one.conflicts_with(*other))) {
                continue;
            }
            let granularity = inside().map(|(_, access)| access.ty.size()).min()?.ilog2();
            let pages = (region.len() >> granularity).div_ceil(PAGE);
            inside().for_each(|(site, access)| sites[site] = Some((kind(access), shadows.len())));
            shadows.push(Shadows {
                is_scratch: inside()
                    .any(|(_, access)| plan.variant.views[access.view.0].scratch.is_some()),
                addresses: region,
                granularity,
                kinds: kinds.into_iter().map(|kind| (kind, vec![None; pages])).collect(),
            });
        }
        let order = Order { accesses, group, clock: 0, last_barrier: 0 };
        (!shadows.is_empty()).then_some(Self { order, shadows, sites })
    }

    pub(crate) fn begin_team(&mut self) {
        self.order.clock = 0;
        self.order.last_barrier = 0;
    }

    pub(crate) fn pass_barrier(&mut self) {
        self.synchronize_lanes();
        self.order.last_barrier = self.order.clock;
    }

    pub(crate) fn synchronize_lanes(&mut self) {
        self.order.clock = self.order.clock.wrapping_add(1);
    }

    /// Whether the access at this position can race.
    pub(crate) fn watches(&self, site: usize) -> bool {
        self.sites[site].is_some()
    }

    /// Records an access. If it races with an earlier access for which `is_harmless` is false,
    /// returns that earlier access as the error.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        touch: Touch,
        is_harmless: impl Fn(Touch) -> bool,
    ) -> Result<(), Touch> {
        let Some((kind, position)) = self.sites[touch.site] else { return Ok(()) };
        let order = &self.order;
        let Shadows { addresses, is_scratch, granularity, kinds } = &mut self.shadows[position];
        let first = (touch.address - addresses.start) >> *granularity;
        for scalar in first..first + (order.accesses[touch.site].ty.size() >> *granularity) {
            for (other, pages) in kinds.iter_mut() {
                let page = &mut pages[scalar / PAGE];
                if *other == kind && page.is_none() {
                    *page = Some(Box::new([Default::default(); PAGE]));
                }
                let Some(page) = page else { continue };
                let records = &mut page[scalar % PAGE];
                let distances = [
                    order.distance(records[0], touch, *is_scratch),
                    order.distance(records[1], touch, *is_scratch),
                ];
                for (record, distance) in records.iter().zip(distances) {
                    if distance != Distance::Ordered
                        && kind.conflicts_with(*other)
                        && !is_harmless(record.touch(touch.address))
                    {
                        return Err(record.touch(touch.address));
                    }
                }
                let site_and_unit = ((touch.site + 1) << 8 | touch.unit) as u32;
                let record = Record { item: touch.item, time: order.clock, site_and_unit };
                match distances {
                    _ if *other != kind => {}
                    [Distance::Ordered, _] => records[0] = record,
                    [first, second] if second <= first => records[1] = record,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Order<'_> {
    #[inline(always)]
    fn distance(&self, record: Record, touch: Touch, is_scratch: bool) -> Distance {
        if record.site_and_unit == 0 {
            return Distance::Ordered;
        }
        let earlier = record.touch(touch.address);
        let same_thread = self.group.thread(earlier.unit) == self.group.thread(touch.unit);
        if earlier.item != touch.item {
            // Each team has its own scratch. Items that hold the same unique token run one after
            // another, so their accesses to memory that the token selects are ordered.
            let follows_token = |touch: Touch| self.accesses[touch.site].follows_token;
            let is_ordered =
                is_scratch || same_thread && follows_token(touch) && follows_token(earlier);
            return if is_ordered { Distance::Ordered } else { Distance::Items };
        }
        match (same_thread, earlier.unit == touch.unit) {
            _ if record.time < self.last_barrier => Distance::Ordered,
            (false, _) => Distance::Threads,
            (true, false) if record.time == self.clock => Distance::Lanes,
            _ => Distance::Ordered,
        }
    }
}

impl Record {
    fn touch(self, address: usize) -> Touch {
        let site = (self.site_and_unit >> 8) as usize - 1;
        Touch { site, unit: usize::from(self.site_and_unit as u8), item: self.item, address }
    }
}

impl Kind {
    fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && !(self.is_atomic && other.is_atomic)
    }
}

/// How the detector treats the accesses to one View.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// The View's access mode and the launch's overlap checks rule out a race.
    Exempt,
    /// Only the View's atomic updates count as atomic. Its loads and stores are plain accesses.
    Plain,
    /// All accesses count as atomic, so they can race only with accesses through another View of
    /// the same memory.
    Atomic,
}

impl Rule {
    fn of(context: &Context<'_>, view: usize) -> Self {
        let facts = context.launch.plan.variant.views[view];
        match context.program.views[view].mode {
            Mode::Shared => Self::Plain,
            // Atomic scratch that is only added to holds sums. Clearing or reading a sum while
            // other threads still add to it means that a barrier is missing.
            Mode::Atomic if facts.scratch.is_some() && is_only_added_to(context, view) => {
                Self::Plain
            }
            _ if facts.aliasing != Aliasing::Racing => Self::Exempt,
            Mode::Atomic | Mode::Scatter => Self::Atomic,
            Mode::Read | Mode::Own => Self::Plain,
        }
    }

    fn kind(self, action: Action) -> Kind {
        Kind {
            writes: action != Action::Load,
            is_atomic: self == Self::Atomic || matches!(action, Action::Update(_)),
        }
    }
}

/// Whether a View has atomic updates, and all of them are additions.
fn is_only_added_to(context: &Context<'_>, view: usize) -> bool {
    let accesses = context.program.accesses.iter().filter(|access| access.view.0 == view);
    let mut updates =
        accesses.filter(|access| matches!(access.action, Action::Update(_))).peekable();
    let is_addition = |access: &Access| {
        matches!(access.action, Action::Update(AtomicOperator::Add | AtomicOperator::Accumulate))
    };
    updates.peek().is_some() && updates.all(is_addition)
}
