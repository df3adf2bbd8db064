//! Tests that every schedule that the moves can produce is valid, and that it keeps both the
//! choices that affect results and those that a policy has set.

use std::collections::HashSet;

use fastrand::Rng;
use granum_ir::ScalarType::U64;
use granum_ir::{
    AtomicOperator, Element, Expression, Function, Kernel, Mode, Query, Reduction, Statement,
    TeamShape, Variant, ViewId,
};
use granum_passes::{Known, Target, Versions, finish, length};

use super::{Candidates, LARGEST_GROUP, MOST_ITEMS, Move};
use crate::cost::tests::{kernel, product, star};
use crate::{Dialect, Geometry, Passing, Pattern, Schedule, print};

/// The number of random walks through the schedules, for each launch size.
const WALKS: usize = 3;
/// The number of moves in each walk.
const MOVES: usize = 14;
/// The number of each kernel's schedules that are also applied to the IR and printed.
const BUILDS: usize = 4;

/// A dialect that lets the tuner vary every choice.
pub(crate) struct Gpu;

impl Dialect for Gpu {
    fn prelude(&self) -> &str {
        ""
    }

    fn largest_group(&self) -> usize {
        LARGEST_GROUP
    }

    fn bounds_registers(&self) -> bool {
        true
    }

    fn lanes(&self) -> usize {
        32
    }
}

impl Gpu {
    pub(crate) fn geometry(&self, kernel: &Kernel, variant: &Variant) -> Geometry {
        let versions =
            Versions { are_alike: true, length: length(kernel), order: variant.traversal.order };
        Geometry::new(kernel, variant, versions, self)
    }
}

#[derive(Clone)]
struct Subject {
    kernel: Kernel,
    variant: Variant,
    has_room: bool,
}

impl Subject {
    fn new((kernel, variant): (Kernel, Variant)) -> Self {
        Self { kernel, variant, has_room: true }
    }

    /// Three kernels: a stencil of rank 1, a stencil of rank 3, and a matrix product.
    fn all() -> [Self; 3] {
        [kernel(1, &star(1)), kernel(3, &star(3)), kernel(2, &product())].map(Self::new)
    }

    fn team(size: usize, lanes: u8) -> Self {
        let mut subject = Self::new(kernel(1, &star(1)));
        subject.variant.team = Some(TeamShape { size: size as u16, lanes });
        subject
    }

    fn defining(mut self, expression: Expression) -> Self {
        let value = self.kernel.new_value(U64);
        self.kernel.item.body.push(Statement::Define(value, expression));
        self
    }

    /// Turns the kernel into a reduction whose result has no scalars.
    fn reducing(mut self) -> Self {
        let [identity, join, finish] = [(); 3].map(|()| Function::default());
        self.kernel.reduction = Some(Reduction { identity, join, finish, offsets: Vec::new() });
        self
    }

    fn first(&self) -> Geometry {
        Gpu.geometry(&self.kernel, &self.variant)
    }

    /// Returns the geometries that random sequences of moves produce, and asserts that each is
    /// valid.
    fn reached(&self) -> Vec<Geometry> {
        let random = &mut Rng::with_seed(1);
        let first = self.first();
        let rank = usize::from(self.variant.traversal.rank);
        let mut schedules = vec![first.schedule];
        for sizes in [[1, 1, 1], [5, 3, 7], [1000, 2, 60], [1024, 1024, 1024]] {
            let extents = std::array::from_fn(|d| if d < rank { sizes[d] } else { 1 });
            let candidates =
                Candidates::new(&self.kernel, &self.variant, &first, &Gpu, extents, self.has_room);
            for _ in 0..WALKS {
                let mut best = candidates.first();
                for _ in 0..MOVES {
                    let offered =
                        candidates.after(Move::ALL[random.usize(..Move::ALL.len())], &best);
                    best = offered[random.usize(..offered.len())];
                    schedules.extend(offered);
                }
                schedules.push(candidates.random(&mut |count| random.usize(..count)));
            }
        }
        let mut seen = HashSet::new();
        schedules.retain(|schedule| seen.insert(*schedule));
        let reached: Vec<_> =
            schedules.into_iter().map(|schedule| first.with(&self.variant, schedule)).collect();
        reached.iter().for_each(|geometry| self.assert_valid(geometry));
        (0..BUILDS).for_each(|_| self.build(&reached[random.usize(..reached.len())]));
        reached
    }

    fn assert_valid(&self, geometry: &Geometry) {
        let Schedule { group_size, occupancy, team_coarsening, .. } = geometry.schedule;
        let require = |holds: bool, rule: &str| assert!(holds, "{rule}: {:?}", geometry.schedule);
        let largest = LARGEST_GROUP.min(geometry.most_threads());
        require((1..=largest).contains(&group_size), "the device has room for the group");
        require(group_size.is_multiple_of(geometry.lanes), "each thread has all its lanes");
        require(occupancy <= 2048, "a multiprocessor has room for the groups");
        require(geometry.schedule.is_specialised || !geometry.schedule.is_wide, "it is aligned");
        require((1..=MOST_ITEMS).contains(&team_coarsening), "the indices are few");
        require(team_coarsening == 1 || geometry.pattern == Pattern::Teams, "it has a team");

        let Some(tiling) = geometry.tiling() else { return };
        let rank = tiling.rank();
        let mut order = tiling.order[..rank].to_vec();
        order.sort_unstable();
        let is_in_rank = |d: usize| d < rank || tiling.shape[d] == 1 && tiling.items[d] == 1;
        let threads: usize = tiling.shape.iter().product();
        require(order.into_iter().eq(0..rank as u8), "the order has each dimension once");
        require((0..6).all(is_in_rank), "it has only the kernel's dimensions");
        require(threads == 1 || threads == group_size, "a tile is one group");
        require((1..=MOST_ITEMS).contains(&tiling.items.iter().product()), "the items are few");
        require(self.variant.narrow || tiling.items == [1; 6], "several items count in 32 bits");
        require(!tiling.is_spread || tiling.items[tiling.fastest()] > 1, "several are spread");
        require(geometry.traversal.tiled && !geometry.is_light, "the launch knows of the tiles");
    }

    fn build(&self, geometry: &Geometry) {
        let mut kernel = self.kernel.clone();
        let known = &Known::new();
        finish(&mut kernel, &self.variant, Target::Gpu, &geometry.transformations(), known)
            .unwrap();
        print(&kernel, &self.variant, geometry, known, Passing::Parameters, &Gpu);
    }

    /// Asserts that each item stays with the thread and the group that the policy's order gives it.
    #[track_caller]
    fn assert_keeps_groups(&self) {
        let first = self.first();
        for geometry in self.reached() {
            assert_eq!(geometry.group_size, first.group_size);
            assert_eq!(geometry.lanes, first.lanes);
            assert_eq!(geometry.tile, first.tile);
            assert_eq!(geometry.traversal, self.variant.traversal);
            assert_eq!(geometry.tiling(), None);
        }
    }
}

#[test]
fn a_free_kernel_may_change_its_groups_its_items_and_its_bounds() {
    for subject in Subject::all() {
        let reached = subject.reached();
        assert!(reached.iter().any(|geometry| geometry.group_size != reached[0].group_size));
        assert!(reached.iter().any(|geometry| geometry.transformations().coarsening.is_some()));
        assert!(reached.iter().any(|geometry| geometry.schedule.occupancy > 0));
    }
}

#[test]
fn a_reduction_and_a_scan_keep_their_groups_and_their_tile() {
    for mut subject in Subject::all().map(Subject::reducing) {
        assert_eq!(subject.first().pattern, Pattern::Reduce);
        subject.assert_keeps_groups();
        subject.kernel.emit = Some(Function::default());
        assert_eq!(subject.first().pattern, Pattern::Scan);
        subject.assert_keeps_groups();
    }
}

#[test]
fn an_explicit_tile_is_kept() {
    for mut subject in Subject::all() {
        subject.variant.traversal.tiled = true;
        subject.assert_keeps_groups();
    }
}

#[test]
fn explicit_bounds_are_kept() {
    for mut subject in Subject::all().into_iter().chain([Subject::team(LARGEST_GROUP, 1)]) {
        for threads in [16, 96] {
            subject.variant.bounds = Some((threads, 2));
            let group_size = subject.first().group_size;
            assert!(group_size <= threads.into());
            for geometry in subject.reached() {
                assert_eq!((geometry.group_size, geometry.schedule.occupancy), (group_size, 0));
            }
        }
    }
}

#[test]
fn a_kernel_with_tokens_keeps_its_threads_and_runs_one_item_at_a_time() {
    for subject in Subject::all().into_iter().chain([Subject::team(LARGEST_GROUP, 1)]) {
        let subject = subject.defining(Expression::Query(Query::Token));
        subject.assert_keeps_groups();
        assert!(subject.reached().iter().all(|geometry| geometry.schedule.team_coarsening == 1));
    }
}

#[test]
fn a_wide_launch_runs_one_item_in_each_thread() {
    for mut subject in Subject::all() {
        subject.variant.narrow = false;
        assert!(subject.reached().iter().all(|other| other.transformations().coarsening.is_none()));
    }
}

#[test]
fn steps_private_copies_or_full_arguments_rule_out_tiles() {
    let mut subjects = [(); 3].map(|()| Subject::new(kernel(1, &star(1))));
    subjects[0].variant.traversal.stepped = true;
    subjects[1].variant.views[2].private = true;
    subjects[1].kernel.views[2].mode = Mode::Scatter;
    subjects[2].has_room = false;
    for subject in subjects {
        assert!(subject.reached().iter().all(|geometry| geometry.tiling().is_none()));
    }
}

#[test]
fn a_team_of_no_set_size_may_change_it_and_keeps_its_lanes() {
    for lanes in [1, 8, 32] {
        let reached = Subject::team(LARGEST_GROUP, lanes).reached();
        assert!(reached.iter().any(|geometry| geometry.group_size != reached[0].group_size));
        assert!(reached.iter().all(|geometry| geometry.lanes == usize::from(lanes)));
    }
}

#[test]
fn an_explicit_team_size_is_kept() {
    for (size, lanes) in [(1, 1), (48, 1), (64, 4), (512, 1)] {
        Subject::team(size, lanes).assert_keeps_groups();
    }
}

#[test]
fn a_team_that_can_tell_its_size_keeps_it() {
    let mut observing = Subject::team(LARGEST_GROUP, 1);
    observing.kernel.observes_team = true;
    observing.assert_keeps_groups();

    Subject::team(LARGEST_GROUP, 1).reducing().assert_keeps_groups();

    let mut counting =
        Subject::team(LARGEST_GROUP, 1).defining(Expression::Query(Query::LeagueSize));
    let term = counting.kernel.item.body.iter().flat_map(Statement::defined).last().unwrap();
    counting.kernel.views[2].mode = Mode::Atomic;
    counting.kernel.views[2].scalar = U64;
    let element = Element::new(ViewId(2), vec![term]);
    let sum = Expression::Atomic(AtomicOperator::Add, element, vec![term]);
    counting.defining(sum).assert_keeps_groups();
}
