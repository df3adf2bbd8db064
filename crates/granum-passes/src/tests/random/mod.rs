//! Differential tests of the property that memory safety depends on: no removed check could have
//! failed.
//!
//! A random kernel is optimised for one launch. In that launch, and in others for which the proof
//! holds, each item must do exactly what it did before optimisation. `GRANUM_TEST_SEED` sets the
//! seed of the first kernel, and `GRANUM_TEST_KERNELS` the number of kernels.

mod expressions;
mod generator;
mod heads;
mod interpreter;
mod launch;
pub(crate) mod operators;
mod schedules;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;

use fastrand::Rng;
use granum_ir::{Expression, Function, Kernel, Statement, Variant, ViewId};

use self::interpreter::{Run, Stop, run};
use self::launch::Launch;
use crate::text::parse;
use crate::{Facts, Pipeline, Proof, Target, to_text, verify};

/// The Views of every random kernel. In some launches `TWIN` reads the memory of `OWN`.
const DATA: ViewId = ViewId(0);
const GRID: ViewId = ViewId(1);
const OWN: ViewId = ViewId(2);
const TWIN: ViewId = ViewId(3);
const SHARED: ViewId = ViewId(4);

/// The default number of kernels, which take about ten seconds in a debug build.
const KERNELS: u64 = 150;
const LAUNCHES: usize = 6;
/// An item is abandoned after this many loop iterations.
const ROUNDS: usize = 100;

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Returns the seeds of the kernels to test. There are `kernels` of them, unless the environment
/// overrides that.
fn seeds(kernels: u64) -> Range<u64> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("GRANUM_TEST_SEED", 0);
    first..first + setting("GRANUM_TEST_KERNELS", kernels)
}

/// A count of how often each named event has happened.
#[derive(Debug, Default)]
struct Tally(BTreeMap<&'static str, usize>);

impl Tally {
    fn add(&mut self, event: &'static str, count: usize) {
        *self.0.entry(event).or_default() += count;
    }

    #[track_caller]
    fn assert_share(&self, part: &str, whole: &str, percent: usize) {
        let count = self.0.get(part).copied().unwrap_or(0);
        assert!(100 * count >= percent * self.0[whole], "too few of {part:?}: {self:#?}");
    }
}

#[test]
fn optimised_kernels_do_what_the_traced_ones_do() {
    let mut tally = Tally::default();
    for seed in seeds(KERNELS) {
        compare(seed, &mut tally);
    }
    println!("{tally:#?}");

    // The property would hold trivially if the passes did nothing, or if no item got far.
    tally.assert_share("checks removed", "checks", 25);
    tally.assert_share("exact operations", "builds for a GPU", 100);
    for pass in ["narrowing", "if-conversion", "unrolling"] {
        tally.assert_share(pass, "builds for a GPU", 15);
    }
    for pass in ["hoisting", "promotion", "convergence", "switch formation"] {
        tally.assert_share(pass, "builds", 3);
    }
    tally.assert_share("accepted", "later launches", 20);
    tally.assert_share("refused", "later launches", 5);
    tally.assert_share("items that end", "items", 30);
    tally.assert_share("items that fault", "items", 15);
    tally.assert_share("items that write and fault", "items", 1);
}

#[test]
fn random_kernels_read_back_from_their_text() {
    for seed in 0..50 {
        let text = to_text(&generator::kernel(&mut Rng::with_seed(seed), seed % 5 == 0));
        let kernel = parse(&text);
        verify("parsing", &kernel).unwrap();
        assert_eq!(to_text(&kernel), text);
    }
}

fn compare(seed: u64, tally: &mut Tally) {
    let random = &mut Rng::with_seed(seed);
    let is_team = random.u8(..6) == 0;
    let overlaps = random.u8(..5) == 0;
    let traced = generator::kernel(random, is_team);
    verify("generating", &traced).unwrap_or_else(|error| panic!("seed {seed}: {error}"));

    let first = Launch::random(random, &traced, is_team, overlaps);
    let mut variant = first.variant(&traced, is_team);
    variant.views.iter_mut().for_each(|view| view.covered &= random.u8(..4) == 0);
    let facts: Facts<'_> = &|input| first.fact(input);
    let general = (pick(random, &[Target::Gpu, Target::Gpu, Target::Processor]), None);
    let builds = [(Target::Gpu, Some(facts)), (Target::Processor, Some(facts)), general]
        .map(|(target, facts)| build(seed, &traced, &variant, target, facts, tally));

    for number in 0..LAUNCHES {
        let launch = match number {
            0 => first.clone(),
            1 | 2 => Launch::random(random, &traced, is_team, overlaps),
            _ => first.nudged(random, &traced),
        };
        if !admits(&variant, &launch.variant(&traced, is_team)) {
            continue;
        }
        let holds = builds.each_ref().map(|(_, proof)| proof.holds(&|input| launch.fact(input)));
        assert!(holds[2] && (number > 0 || holds == [true; 3]), "seed {seed}");
        if number > 0 {
            tally.add("later launches", 1);
            tally.add(if holds[0] { "accepted" } else { "refused" }, 1);
        }
        for item in launch.indices() {
            let expected = run(&traced, &launch, &item, ROUNDS);
            note(&expected, tally);
            for ((kernel, _), _) in builds.iter().zip(holds).filter(|(_, holds)| *holds) {
                // A lowered loop takes one more iteration, in which it finds that it has ended.
                let found = run(kernel, &launch, &item, 3 * ROUNDS);
                let is_endless = expected.end == Err(Stop::OutOfRounds);
                assert!(
                    (is_endless || found == expected)
                        && !matches!(found.end, Err(Stop::Undefined(_))),
                    "seed {seed}\n{}\nbecame\n{}\nfor {first:?}\nin {launch:?}\n\
                     item {item:?} gave {found:?}\ninstead of {expected:?}",
                    to_text(&traced),
                    to_text(kernel),
                );
            }
        }
    }
}

/// Whether code for `variant` is valid for a launch whose most specific variant is `actual`.
fn admits(variant: &Variant, actual: &Variant) -> bool {
    let mut views = variant.views.iter().zip(&actual.views);
    variant.narrow <= actual.narrow && views.all(|(view, actual)| view.covered <= actual.covered)
}

fn note(run: &Run, tally: &mut Tally) {
    let faults = matches!(run.end, Err(Stop::Fault(..)));
    tally.add("items", 1);
    tally.add("items that end", run.end.is_ok().into());
    tally.add("items that fault", faults.into());
    tally.add("items that write and fault", (faults && !run.memory.is_empty()).into());
}

/// Optimises a kernel, verifies it after every pass, and counts the passes that change it.
fn build(
    seed: u64,
    traced: &Kernel,
    variant: &Variant,
    target: Target,
    facts: Option<Facts<'_>>,
    tally: &mut Tally,
) -> (Kernel, Proof) {
    let is_check = |statement: &Statement| matches!(statement, Statement::Check(..));
    let mut previous = traced.item.clone();
    let mut changers = BTreeMap::new();
    let after_pass = &mut |pass, kernel: &Kernel| {
        if pass == "check removal" {
            tally.add("checks", count(&previous, is_check));
            tally.add("checks removed", count(&previous, is_check) - count(&kernel.item, is_check));
        }
        if kernel.item.body != previous.body {
            changers.insert(pass, 1);
            previous = kernel.item.clone();
        }
        verify(pass, kernel)
    };
    let mut kernel = traced.clone();
    let mut pipeline = Pipeline { kernel: &mut kernel, variant, after_pass };
    let proof =
        pipeline.optimize(target, facts).and_then(|proof| pipeline.finish(target).map(|()| proof));
    let proof = proof.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", to_text(traced)));
    changers.into_iter().for_each(|(pass, count)| tally.add(pass, count));
    let is_exact =
        |statement: &Statement| matches!(statement, Statement::Define(_, Expression::Exact(..)));
    tally.add("exact operations", count(&kernel.item, is_exact));
    tally.add("builds", 1);
    tally.add("builds for a GPU", (target == Target::Gpu).into());
    (kernel, proof)
}

fn count(function: &Function, test: impl Fn(&Statement) -> bool) -> usize {
    let mut count = 0;
    function.visit(&mut |statement| count += usize::from(test(statement)));
    count
}
