//! Differential tests of the property that tuning depends on: every schedule has bitwise identical
//! results and the same faults.
//!
//! Each random kernel is optimised, and then finished with random transformations and a random
//! specialisation. An item must do exactly what the traced item does, and a coarsened function must
//! do what its items do one by one.

use std::collections::BTreeSet;
use std::mem::take;

use fastrand::Rng;
use granum_ir::{
    BinaryOperator, Contents, Counted, Expression, Function, Kernel, Label, Mode, Query,
    ScalarType, Slot, Statement, Variable, Variant,
};

use super::interpreter::{Run, Stop, Thread, run, run_thread};
use super::launch::Launch;
use super::{OWN, SHARED, TWIN, Tally, admits, generator, note, pick, seeds};
use crate::folding::integer_constant;
use crate::{
    Coarsening, Facts, Known, Number, Pipeline, Target, Team, Transformations, can_coarsen, define,
    numbers, optimize, to_text, verify,
};

/// The default number of kernels, which take about five seconds in a debug build.
const KERNELS: u64 = 150;
const SCHEDULES: usize = 2;
const LAUNCHES: usize = 3;
/// An item is abandoned after this many loop iterations.
const ROUNDS: usize = 200;

#[test]
fn scheduled_kernels_do_what_the_traced_ones_do() {
    let mut tally = Tally::default();
    for seed in seeds(KERNELS) {
        compare(seed, &mut tally);
    }
    println!("{tally:#?}");

    // The property would hold trivially if the passes did nothing, or if no item got far.
    for pass in ["specialisation", "partial unrolling", "coarsening"] {
        tally.assert_share(pass, "schedules", 20);
    }
    for pass in ["unrolling", "reassociation", "check merging", "dead assignment elimination"] {
        tally.assert_share(pass, "schedules", 2);
    }
    tally.assert_share("items that end", "items", 30);
    tally.assert_share("items that fault", "items", 15);
    tally.assert_share("items in a main loop", "items", 15);
    tally.assert_share("items that retreat", "items", 1);
    tally.assert_share("boxes that end", "boxes", 20);
    tally.assert_share("boxes that fault", "boxes", 15);
    tally.assert_share("boxes in which only some items fault", "boxes", 2);
}

#[test]
fn the_jammed_indices_of_a_thread_do_what_they_do_one_by_one() {
    let mut tally = Tally::default();
    for seed in seeds(KERNELS / 2) {
        compare_team(seed, &mut tally);
    }
    println!("{tally:#?}");

    tally.assert_share("threads that jam", "boxes", 10);
    tally.assert_share("boxes that end", "boxes", 15);
    tally.assert_share("boxes that fault", "boxes", 15);
}

/// Runs the items of a random kernel as the indices of one team's `parallel_for`.
fn compare_team(seed: u64, tally: &mut Tally) {
    let random = &mut Rng::with_seed(seed);
    let traced = generator::kernel_for_schedules(random, false);
    if traced.index.len() > 1 {
        return;
    }
    let launch = Launch::random(random, &traced, true, false);
    let indices = random.i128(2..=launch.items[0].count.clamp(2, 12));
    let mut kernel = as_parallel_for(traced.clone(), indices);
    let mut variant = launch.variant(&kernel, true);
    variant.views.iter_mut().for_each(|view| view.covered = false);
    let facts: Facts<'_> = &|input| launch.fact(input);
    optimize(&mut kernel, &variant, Target::Gpu, Some(facts))
        .unwrap_or_else(|error| panic!("seed {seed}: {error}"));

    let team = Team { size: random.usize(1..=2), lanes: 1, coarsening: random.usize(2..=3) };
    let unrolling = pick(random, &[0, 2]);
    let mut case = Case {
        seed,
        traced: &traced,
        known: random_known(random, &kernel, &variant, &launch),
        kernel,
        transformations: Transformations { coarsening: None, unrolling, team: Some(team) },
        main_loops: BTreeSet::new(),
    };
    case.finish(&variant, Target::Gpu, tally);
    for rank in 0..team.size as u64 {
        let items: Vec<_> = (rank.into()..indices).step_by(team.size).map(|k| vec![k]).collect();
        let team_size = team.size as u64;
        let thread = || Thread { rank, team_size, ..Thread::new(&case.kernel.item, &items) };
        let loops = run_thread(&case.kernel, &launch, thread(), ROUNDS).1;
        // Without partial unrolling, a main loop can only come from jamming.
        let jams = unrolling == 0 && !loops.entered.is_disjoint(&case.main_loops);
        tally.add("threads that jam", jams.into());
        case.compare_together(&launch, thread(), tally);
    }
}

/// Rewrites a kernel so that one team runs its items `0..indices` as a nested `parallel_for`.
fn as_parallel_for(mut kernel: Kernel, indices: i128) -> Kernel {
    let counter = kernel.index[0];
    let ty = kernel.type_of(counter);
    kernel.index[0] = kernel.new_value(ScalarType::U64);
    kernel.views[OWN.0].mode = Mode::Shared;
    let item = take(&mut kernel.item);
    let mut body = Vec::new();
    for variable in item.variables() {
        let Variable { ty, length, .. } = kernel.variables[variable.0];
        if kernel.variables[variable.0].contents == Contents::Zeros {
            let zero = define(&mut kernel, ty, integer_constant(0, ty), &mut body);
            let slots = (0..length).map(|position| Slot { variable, position, dynamic: None });
            body.extend(slots.map(|slot| Statement::Assign(slot, zero)));
        }
    }
    body.extend(item.body);

    let mut outside = Vec::new();
    let [rank, step] = [Query::TeamRank, Query::TeamSize]
        .map(|query| define(&mut kernel, ScalarType::U64, Expression::Query(query), &mut outside));
    let head = Counted {
        label: kernel.new_label(),
        counter,
        start: define(&mut kernel, ty, Expression::Cast(rank), &mut outside),
        comparison: BinaryOperator::Less,
        limit: define(&mut kernel, ty, integer_constant(indices, ty), &mut outside),
        step,
        is_exact: false,
    };
    outside.push(Statement::For(head, body));
    kernel.item.body = outside;
    kernel
}

fn compare(seed: u64, tally: &mut Tally) {
    let random = &mut Rng::with_seed(seed);
    let is_team = random.u8(..8) == 0;
    let overlaps = random.u8(..8) == 0;
    let traced = generator::kernel_for_schedules(random, is_team);
    let first = Launch::random(random, &traced, is_team, overlaps);
    let mut variant = first.variant(&traced, is_team);
    variant.views.iter_mut().for_each(|view| view.covered &= random.bool());
    let target = if random.u8(..8) == 0 { Target::Processor } else { Target::Gpu };
    let facts: Facts<'_> = &|input| first.fact(input);
    let mut optimised = traced.clone();
    let proof = optimize(&mut optimised, &variant, target, (random.u8(..4) > 0).then_some(facts))
        .unwrap_or_else(|error| panic!("seed {seed}: {error}"));

    for _ in 0..SCHEDULES {
        let mut case = Case {
            seed,
            traced: &traced,
            kernel: optimised.clone(),
            transformations: random_transformations(random, &optimised, &variant, &first),
            known: random_known(random, &optimised, &variant, &first),
            main_loops: BTreeSet::new(),
        };
        case.finish(&variant, target, tally);
        for number in 0..LAUNCHES {
            let launch = if number == 0 { first.clone() } else { first.nudged(random, &traced) };
            let is_known = |(number, word): (&Number, &i128)| fact(&launch, *number) == *word;
            if admits(&variant, &launch.variant(&traced, is_team))
                && proof.holds(&|input| launch.fact(input))
                && case.known.iter().all(is_known)
            {
                launch
                    .indices()
                    .into_iter()
                    .for_each(|item| case.compare_item(&launch, item, tally));
                (0..3).for_each(|_| case.compare_box(random, &launch, tally));
            }
        }
    }
}

fn random_transformations(
    random: &mut Rng,
    kernel: &Kernel,
    variant: &Variant,
    launch: &Launch,
) -> Transformations {
    let mut items = [1; 6];
    for (count, span) in items.iter_mut().zip(&launch.items) {
        *count = random.i128(1..=span.count.min(4 / launch.items.len() as i128)) as usize;
    }
    let spread = random.bool().then(|| random.usize(..launch.items.len()));
    let coarsens =
        items != [1; 6] && variant.narrow && variant.team.is_none() && can_coarsen(kernel, variant);
    Transformations {
        coarsening: coarsens.then_some(Coarsening { items, spread }),
        unrolling: pick(random, &[0, 2, 2, 3, 4, 4, 8]),
        // These kernels have barriers, which the interpreter runs only for teams of one thread.
        team: variant.team.map(|_| Team { size: 1, lanes: 1, coarsening: 2 }),
    }
}

/// Picks none, some or all of a launch's numbers to specialise on.
fn random_known(random: &mut Rng, kernel: &Kernel, variant: &Variant, launch: &Launch) -> Known {
    let halves = random.u8(..=2);
    let chosen = numbers(kernel, variant).into_iter().filter(|_| random.u8(..2) < halves);
    chosen.map(|number| (number, fact(launch, number))).collect()
}

/// The interpreter has no strides or addresses, and no pass that changes the IR reads them.
fn fact(launch: &Launch, number: Number) -> i128 {
    if let Number::Input(input) = number { launch.fact(input) } else { 0 }
}

/// One schedule of one kernel.
struct Case<'a> {
    seed: u64,
    traced: &'a Kernel,
    kernel: Kernel,
    transformations: Transformations,
    known: Known,
    /// The main loops, each of which runs several iterations of an original loop as one.
    main_loops: BTreeSet<Label>,
}

impl Case<'_> {
    /// Applies the schedule, verifies the kernel after every pass, and counts the passes that change it.
    fn finish(&mut self, variant: &Variant, target: Target, tally: &mut Tally) {
        let mut previous = self.kernel.item.clone();
        let mut changers = BTreeSet::new();
        let after_pass = &mut |pass, kernel: &Kernel| {
            if pass == "partial unrolling" || pass == "team jamming" {
                self.main_loops.extend(main_loops(&previous, &kernel.item));
            }
            // The single-item function is restored just before this pass, which is not a change by
            // the pass.
            let is_swapped = pass == "convergence";
            if kernel.item.body != previous.body {
                changers.extend((!is_swapped).then_some(pass));
                previous = kernel.item.clone();
            }
            verify(pass, kernel)
        };
        let mut pipeline = Pipeline { kernel: &mut self.kernel, variant, after_pass };
        let outcome = pipeline.transform(target, &self.transformations, &self.known);
        if let Err(error) = outcome.and_then(|()| pipeline.finish(target)) {
            panic!("{error}\n{}", self.description());
        }
        changers.into_iter().for_each(|pass| tally.add(pass, 1));
        tally.add("schedules", 1);
    }

    fn compare_item(&self, launch: &Launch, item: Vec<i128>, tally: &mut Tally) {
        let expected = run(self.traced, launch, &item, ROUNDS);
        let items = [item];
        let thread = Thread::new(&self.kernel.item, &items);
        let (found, loops) = run_thread(&self.kernel, launch, thread, 4 * ROUNDS);
        assert!(
            (expected.end == Err(Stop::OutOfRounds) || found == expected) && !is_undefined(&found),
            "{}\nin {launch:?}\nitem {items:?} gave {found:?}\ninstead of {expected:?}",
            self.description(),
        );
        if self.kernel.coarsened.is_none() {
            note(&expected, tally);
            tally
                .add("items in a main loop", (!loops.entered.is_disjoint(&self.main_loops)).into());
            tally.add("items that retreat", (!loops.broken.is_disjoint(&self.main_loops)).into());
        }
    }

    fn compare_box(&self, random: &mut Rng, launch: &Launch, tally: &mut Tally) {
        let Some(coarsening) = self.transformations.coarsening else { return };
        let spacing = random.u64(1..=3);
        let Some(items) = random_box(random, launch, coarsening, spacing) else { return };
        let coarsened = self.kernel.coarsened.as_ref().expect("the schedule adds it");
        let thread = Thread { spacing, ..Thread::new(coarsened, &items) };
        self.compare_together(launch, thread, tally);
    }

    /// Compares a thread that runs several items of the traced kernel with those items one by one.
    fn compare_together(&self, launch: &Launch, thread: Thread<'_>, tally: &mut Tally) {
        let items = thread.items;
        let found = run_thread(&self.kernel, launch, thread, 4 * ROUNDS * items.len()).0;

        let mut memory = Default::default();
        let mut stops = Vec::new();
        for item in items.chunks(1) {
            let thread = Thread { memory, ..Thread::new(&self.traced.item, item) };
            let alone = run_thread(self.traced, launch, thread, ROUNDS).0;
            memory = alone.memory;
            stops.extend(alone.end.err());
        }
        let is_comparable = !self.may_race(launch) && !stops.contains(&Stop::OutOfRounds);
        let agrees = match &found.end {
            Ok(_) => stops.is_empty() && found.memory == memory,
            Err(stop) => stops.contains(stop),
        };
        assert!(
            (agrees || !is_comparable) && !is_undefined(&found),
            "{}\nin {launch:?}\nitems {items:?} gave {found:?}\ninstead of {stops:?} and {memory:?}",
            self.description(),
        );
        tally.add("boxes", 1);
        if is_comparable {
            let is_mixed = (1..items.len()).contains(&stops.len());
            tally.add(if stops.is_empty() { "boxes that end" } else { "boxes that fault" }, 1);
            tally.add("boxes in which only some items fault", is_mixed.into());
        }
    }

    /// Whether an item may read what another writes.
    fn may_race(&self, launch: &Launch) -> bool {
        let loads = |view| {
            self.traced.any(&|statement| {
                matches!(statement, Statement::Define(_, Expression::Load(element)) if element.view == view)
            })
        };
        let adds = self
            .traced
            .any(&|statement| matches!(statement, Statement::Define(_, Expression::Atomic(..))));
        adds && loads(SHARED) || launch.storage[TWIN.0] == OWN.0 && loads(TWIN)
    }

    fn description(&self) -> String {
        let Self { seed, transformations, known, .. } = self;
        let [traced, kernel] = [self.traced, &self.kernel].map(to_text);
        format!("seed {seed}\n{traced}\nbecame\n{kernel}\nby {transformations:?}\nfor {known:?}")
    }
}

fn is_undefined(run: &Run) -> bool {
    matches!(run.end, Err(Stop::Undefined(_)))
}

/// Returns the indices of a small multidimensional range near one end of a launch, lowest first, if
/// the launch is large enough.
fn random_box(
    random: &mut Rng,
    launch: &Launch,
    coarsening: Coarsening,
    spacing: u64,
) -> Option<Vec<Vec<i128>>> {
    let mut indices = vec![Vec::new()];
    for (dimension, span) in launch.items.iter().enumerate() {
        let count = coarsening.items[dimension] as i128;
        let spacing = if coarsening.spread == Some(dimension) { spacing.into() } else { 1 };
        let room = span.count - 1 - (count - 1) * spacing;
        if room < 0 || count > 1 && span.range().end > i32::MAX.into() {
            return None;
        }
        let margin = random.i128(0..=room.min(2));
        let first = span.first + pick(random, &[margin, room - margin]);
        let extended = |step: i128| {
            indices
                .iter()
                .map(move |index: &Vec<i128>| [index, &[first + step * spacing][..]].concat())
        };
        indices = (0..count).flat_map(extended).collect();
    }
    Some(indices)
}

/// Finds the main loops. Partial unrolling and team jamming move a loop's label to a block, and the
/// first loop in that block is the main loop.
fn main_loops(before: &Function, after: &Function) -> BTreeSet<Label> {
    let mut loops = BTreeSet::new();
    before.visit(&mut |statement| loops.extend(statement.label().filter(|_| statement.is_loop())));
    let mut main_loops = BTreeSet::new();
    after.visit(&mut |statement| {
        if let Statement::Block(label, body) = statement
            && loops.contains(label)
        {
            main_loops.extend(body.iter().find_map(Statement::label));
        }
    });
    main_loops
}
