//! Tests that the threads of any tiling run each item of a range exactly once, and that the
//! assumptions of the generated code hold. `Cover` repeats that code's index arithmetic in Rust.

use fastrand::Rng;
use granum_ir::Traversal;
use granum_passes::{Known, Target, finish};

use super::{LARGE_BOX, LONG_ROW, Tiles, Tiling};
use crate::candidates::tests::Gpu;
use crate::cost::tests::{kernel, star};
use crate::{Passing, Schedule, print};

/// A range and the tiles that cover it.
#[derive(Debug)]
struct Cover {
    tiling: Tiling,
    firsts: [u64; 6],
    extents: [usize; 6],
    narrow: bool,
    tiles: Tiles,
}

/// The positions of the items that a thread runs.
struct Thread {
    items: Vec<[u64; 6]>,
    /// Whether the coarsened function runs all the items together.
    is_together: bool,
}

impl Cover {
    fn new(tiling: Tiling, firsts: [u64; 6], extents: [usize; 6], narrow: bool) -> Self {
        Self { tiling, firsts, extents, narrow, tiles: tiling.cover(&firsts, &extents, narrow) }
    }

    /// Truncates a number to the width of the generated type `Offset`.
    fn offset(&self, number: u64) -> u64 {
        if self.narrow { (number as u32).into() } else { number }
    }

    /// The position of a thread's first item, as `Printer::positions` finds it.
    fn positions(&self, mut number: u64) -> [u64; 6] {
        let Self { tiling, tiles, .. } = self;
        let rank = tiling.rank();
        let digits: Vec<_> = tiling.digits().collect();
        let mut positions = [0; 6];
        for (digit, &d) in digits.iter().enumerate() {
            let radix = tiles.radices[digit] as u64;
            let value = match digit {
                _ if digit + 1 == digits.len() => number,
                _ if digit < rank && tiling.shape[d] == 1 => 0,
                _ => {
                    let value = number % radix;
                    number /= radix;
                    value
                }
            };
            let inner = digits[..digit].iter().position(|other| *other == d);
            positions[d] += value * inner.map_or(1, |inner| tiles.radices[inner] as u64);
        }
        for d in (0..rank).filter(|d| tiling.items[*d] > 1 && tiles.spacing > 0) {
            let items = tiling.items[d] as u64;
            if d != tiling.fastest() {
                let lacking = (items - self.extents[d] as u64 % items) % items;
                positions[d] = (positions[d] * items).wrapping_sub(lacking);
            } else if !tiling.is_spread {
                positions[d] *= items;
            }
        }
        positions[tiling.fastest()] = positions[tiling.fastest()].wrapping_sub(tiles.lead as u64);
        positions.map(|position| self.offset(position))
    }

    /// The items that a thread runs, as the code of `Printer::coarsened` selects them.
    fn thread(&self, number: usize) -> Thread {
        let first = self.positions(number as u64);
        let is_inside = |item: &[u64; 6]| (0..6).all(|d| item[d] < self.extents[d] as u64);
        let mut items = vec![first];
        let mut is_together = false;
        if let Some(coarsening) = self.tiling.coarsening().filter(|_| self.tiles.spacing > 0) {
            let spacing = self.tiles.spacing as u64;
            if coarsening.spread.is_some_and(|d| first[d] >= spacing) {
                return Thread { items: Vec::new(), is_together };
            }
            for d in (0..6).filter(|d| coarsening.items[*d] > 1) {
                let spacing = if coarsening.spread == Some(d) { spacing } else { 1 };
                let moved = |mut item: [u64; 6], step: u64| {
                    item[d] = self.offset(item[d].wrapping_add(step * spacing));
                    item
                };
                let steps = 0..coarsening.items[d] as u64;
                items = steps
                    .flat_map(|step| items.iter().map(move |item| moved(*item, step)))
                    .collect();
            }
            is_together = is_inside(&first) && items.last().is_some_and(is_inside);
        }
        items.retain(|item| is_together || is_inside(item));
        Thread { items, is_together }
    }

    /// Asserts that each item runs once, that the coarsened function gets only indices with the
    /// alignment and the 32-bit range that it assumes, and that `Tiling::is_whole` is true exactly
    /// when no thread runs its items one at a time.
    fn verify(&self) {
        let mut visits = vec![0; self.extents.iter().product()];
        let mut is_whole = true;
        for thread in (0..self.tiles.count).map(|number| self.thread(number)) {
            is_whole &= thread.is_together || thread.items.is_empty();
            for item in &thread.items {
                assert!((0..6).all(|d| item[d] < self.extents[d] as u64), "{item:?} in {self:?}");
                visits[(0..6).fold(0, |place, d| place * self.extents[d] + item[d] as usize)] += 1;
            }
            for d in (0..6).filter(|_| thread.is_together) {
                let index = |item: &[u64; 6]| self.firsts[d].wrapping_add(item[d]) as i64;
                let fits = thread.items.iter().all(|item| i32::try_from(index(item)).is_ok());
                assert!(fits || self.tiling.items[d] == 1, "{self:?}");
                assert_eq!(
                    index(&thread.items[0]) % self.tiling.multiples()[d] as i64,
                    0,
                    "{self:?}"
                );
            }
        }
        assert!(visits.iter().all(|count| *count == 1), "{self:?}");
        assert_eq!(self.is_whole(), is_whole, "{self:?}");
    }

    fn is_whole(&self) -> bool {
        self.tiling.is_whole(&self.tiles, &self.extents)
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The flat tiling in which the last dimension is the fastest.
fn flat(rank: usize) -> Tiling {
    Tiling::flat(kernel(rank, &[]).1.traversal)
}

fn random_tiling(random: &mut Rng) -> Tiling {
    let rank = pick(random, &[1, 1, 2, 2, 2, 3, 3, 4, 5, 6]);
    let mut order = [0, 1, 2, 3, 4, 5];
    random.shuffle(&mut order[..rank]);
    let mut tiling = Tiling::flat(Traversal { rank: rank as u8, order, ..Traversal::default() });
    random.shuffle(&mut tiling.order[..rank]);
    if random.u8(..4) > 0 {
        tiling.shape[tiling.fastest()] = pick(random, &[1, 2, 16, 32]);
        (0..random.usize(..4)).for_each(|_| tiling.shape[random.usize(..rank)] *= 2);
    }
    for _ in 0..random.usize(..=2) {
        tiling.items[random.usize(..rank)] = pick(random, &[2, 2, 3, 4, 4, 5, 6, 8, 16, 32]);
    }
    tiling.is_spread = tiling.items[tiling.fastest()] > 1 && random.bool();
    tiling
}

fn random_cover(random: &mut Rng) -> Cover {
    let tiling = random_tiling(random);
    let rank = tiling.rank();
    let mut extents = [1; 6];
    let mut firsts = [0; 6];
    for d in 0..rank {
        let most = if d == tiling.fastest() { [200, 80, 40, 9, 5, 4] } else { [1, 7, 3, 2, 2, 2] };
        let threads = random.usize(1..=most[rank - 1]);
        let lacking = if random.bool() { 0 } else { random.usize(..=tiling.items[d]) };
        extents[d] = (threads * tiling.items[d] - lacking).max(1);
        let highest = i64::from(i32::MAX) - extents[d] as i64;
        let edge = pick(random, &[i32::MIN.into(), highest, 1 << 32, i64::MIN + 2, -(1 << 40)]);
        let choices = [0, 0, random.i64(-40..40), random.i64(-40..40), edge + random.i64(-2..=2)];
        firsts[d] = pick(random, &choices) as u64;
    }
    Cover::new(tiling, firsts, extents, random.u8(..4) > 0)
}

#[test]
fn the_threads_of_any_tiling_run_each_item_once() {
    let random = &mut Rng::with_seed(1);
    let covers: Vec<_> = (0..1000).map(|_| random_cover(random)).collect();
    covers.iter().for_each(Cover::verify);

    let count = |test: fn(&Cover) -> bool| covers.iter().filter(|cover| test(cover)).count();
    assert!(count(Cover::is_whole) >= 50);
    assert!(count(|cover| cover.tiles.spacing > 0 && !cover.is_whole()) >= 50);
    assert!(count(|cover| cover.tiles.spacing > 0 && cover.tiling.is_spread) >= 50);
    assert!(count(|cover| cover.tiles.spacing > 0 && cover.tiles.lead > 0) >= 50);
    assert!(count(|cover| cover.tiles.spacing == 0 && cover.tiling.items != [1; 6]) >= 50);
}

#[test]
fn a_long_spread_row_runs_each_item_once_although_its_threads_are_rounded_up() {
    let tiling = Tiling { items: [2, 1, 1, 1, 1, 1], is_spread: true, ..flat(1) };
    for (extent, is_whole) in [(2 * LONG_ROW, true), (2 * LONG_ROW + 2, false)] {
        let cover = Cover::new(tiling, [3, 0, 0, 0, 0, 0], [extent, 1, 1, 1, 1, 1], true);
        cover.verify();
        assert_eq!(cover.is_whole(), is_whole);
    }
}

#[test]
fn a_tiling_for_large_boxes_gives_each_item_of_a_small_one_a_thread() {
    let tiling = Tiling { items: [4, 1, 1, 1, 1, 1], is_for_large_boxes: true, ..flat(1) };
    let threads = |items| tiling.cover(&[0; 6], &[items, 1, 1, 1, 1, 1], true).count;
    assert_eq!([LARGE_BOX - 1, LARGE_BOX].map(threads), [LARGE_BOX - 1, LARGE_BOX / 4]);
}

#[test]
fn a_narrow_box_whose_tiles_would_have_too_many_threads_gets_one_for_each_item() {
    let tiling = Tiling { shape: [8, 32, 1, 1, 1, 1], ..flat(2) };
    let rows = i32::MAX as usize / 65;
    let cover = Cover::new(tiling, [0, 5, 0, 0, 0, 0], [rows, 65, 1, 1, 1, 1], true);
    assert_eq!(cover.tiles.count, rows * 65);
    for number in [0, 64, 65, 1 << 30, rows * 65 - 1] {
        let position = [number as u64 / 65, number as u64 % 65, 0, 0, 0, 0];
        assert_eq!(cover.thread(number).items, [position]);
    }
}

/// If this text changes, `Cover::positions` and `Cover::thread` must change with it.
#[test]
fn the_printed_code_has_the_arithmetic_that_these_tests_repeat() {
    let printed = |tiling: Tiling| {
        let (mut kernel, variant) = kernel(tiling.rank(), &star(tiling.rank()));
        let schedule = Schedule { tiling: Some(tiling), ..Schedule::plain(32) };
        let geometry = Gpu.geometry(&kernel, &variant).with(&variant, schedule);
        let known = &Known::new();
        finish(&mut kernel, &variant, Target::Gpu, &geometry.transformations(), known).unwrap();
        let source = print(&kernel, &variant, &geometry, known, Passing::Parameters, &Gpu);
        let lines = source.lines().skip_while(|line| !line.contains(" granum_run("));
        let lines = lines.skip_while(|line| !line.contains("Offset position"));
        let lines = lines.take_while(|line| *line != "}").map(str::trim);
        let without_call = |line: &str| line.split(" granum_item").next().unwrap_or("").to_owned();
        lines.map(without_call).collect::<Vec<_>>().join("\n")
    };
    let tiling = Tiling { shape: [1, 32, 1, 1, 1, 1], items: [3, 2, 1, 1, 1, 1], ..flat(2) };
    let both =
        [tiling, Tiling { is_spread: true, order: [0, 1, 0, 0, 0, 0], ..tiling }].map(printed);
    assert_eq!(both.join("\n\n"), include_str!("printed.txt").trim_end());
}
