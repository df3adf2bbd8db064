//! Random launches. Their ranges, extents and scalars are close together, so that many checks only
//! just pass or only just fail.

use std::ops::Range;

use fastrand::Rng;
use granum_ir::{Aliasing, Captured, Kernel, ScalarType, TeamShape, Variant};

use super::operators::integer;
use super::{OWN, TWIN, pick};
use crate::Input;

/// Sizes near the limits of the integer types. A View can be this long because its elements are
/// computed on demand.
const LARGE_SIZES: [i128; 8] =
    [127, 255, 46_340, 1 << 16, 1 << 30, (1 << 31) - 2, 1 << 31, 1 << 32];

#[derive(Clone, Debug)]
pub(super) struct Launch {
    /// The components of the items' index.
    pub(super) items: Vec<Span>,
    pub(super) scalars: Vec<i128>,
    /// The indices of each dimension of each View.
    pub(super) views: Vec<Vec<Span>>,
    /// For each View, the id of its memory. Views that have the same id overlap.
    pub(super) storage: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) first: i128,
    pub(super) count: i128,
}

impl Span {
    pub(super) fn range(self) -> Range<i128> {
        self.first..self.first + self.count
    }
}

/// One scalar of an element.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) storage: usize,
    pub(super) indices: Vec<i128>,
    pub(super) offset: usize,
}

impl Address {
    /// Returns the scalar's content before the launch: a small number, which is a valid index more
    /// often than not.
    pub(super) fn content(&self, ty: ScalarType) -> u64 {
        let start = (self.storage + self.offset) as i128;
        let mixed = self.indices.iter().fold(start, |mixed, index| (mixed * 7 + index) % 1009);
        integer([0, 1, 2, 0, 3, 1, 5, -1, 2, 8, 4][mixed.rem_euclid(11) as usize] as u64, ty) as u64
    }
}

impl Launch {
    /// Generates a launch. If `overlaps` is true, two of its Views are the same memory.
    pub(super) fn random(random: &mut Rng, kernel: &Kernel, is_team: bool, overlaps: bool) -> Self {
        let size = if random.u8(..4) == 0 { pick(random, &LARGE_SIZES) } else { random.i128(2..9) };
        let near = |random: &mut Rng| size + pick(random, &[-1, 0, 0, 0, 0, 0, 1, 2]);
        let items = (kernel.index.iter()).map(|index| {
            let highest = kernel.type_of(*index).limits().1;
            let margin = pick(random, &[0, 0, 1, 2]);
            let last = (size - 1 - margin).clamp(0, highest);
            let first = if is_team { 0 } else { pick(random, &[0, margin, margin, last - 2]) };
            let first = first.clamp(0, last);
            Span { first, count: last - first + 1 }
        });
        let items = items.collect();
        let scalars = scalar_types(kernel).into_iter().map(|(ty, is_in_array)| match ty {
            ScalarType::Bool => (random.u8(..4) > 0).into(),
            _ if is_in_array => random.i128(0..3),
            _ => {
                let choices = [near(random), near(random), random.i128(0..4), random.i128(-1..9)];
                integer(pick(random, &choices) as u64, ty)
            }
        });
        let scalars = scalars.collect();
        let mut views: Vec<Vec<Span>> = Vec::new();
        for view in &kernel.views {
            let span = |_| {
                let first = if view.offset { pick(random, &[-2, -1, -1, 0, 1]) } else { 0 };
                Span { first, count: near(random) - 2 * first.min(0) }
            };
            views.push((0..view.rank).map(span).collect());
        }
        let mut storage: Vec<_> = (0..views.len()).collect();
        if overlaps {
            storage[TWIN.0] = OWN.0;
        }
        Self { items, scalars, views, storage }
    }

    /// Returns a copy of the launch in which one number is a little larger or smaller.
    pub(super) fn nudged(&self, random: &mut Rng, kernel: &Kernel) -> Self {
        let mut launch = self.clone();
        let change = pick(random, &[-2, -1, -1, 1, 1]);
        let view = random.usize(..self.views.len());
        let dimension = &mut launch.views[view][random.usize(..self.views[view].len())];
        match random.u8(..5) {
            0 => {
                let component = random.usize(..self.items.len());
                let items = &mut launch.items[component];
                let most = kernel.type_of(kernel.index[component]).limits().1 - items.first + 1;
                items.count = (items.count + change).clamp(1, most);
            }
            1 => {
                let position = random.usize(..self.scalars.len());
                let scalar = &mut launch.scalars[position];
                *scalar = match scalar_types(kernel)[position].0 {
                    ScalarType::Bool => 1 - *scalar,
                    ty => integer((*scalar + change) as u64, ty),
                };
            }
            2 if kernel.views[view].offset => dimension.first += change,
            _ => dimension.count = (dimension.count + change).max(0),
        }
        launch
    }

    pub(super) fn fact(&self, input: Input) -> i128 {
        match input {
            Input::First(component) => self.items[component].first,
            Input::Last(component) => self.items[component].range().end - 1,
            Input::Scalar(position) => (self.scalars[position] as u64).into(),
            Input::Extent(view, dimension) => self.views[view.0][dimension].count,
            Input::Origin(view, dimension) => self.views[view.0][dimension].first,
        }
    }

    /// Returns the most specific variant of the launch. Only the extents decide whether it has
    /// 32-bit offsets.
    pub(super) fn variant(&self, kernel: &Kernel, is_team: bool) -> Variant {
        let mut variant = crate::tests::variant_of(kernel);
        let mut spans = self.views.iter().flatten().chain(&self.items);
        variant.narrow = spans.all(|span| span.count <= i32::MAX.into());
        variant.team = is_team.then_some(TeamShape { size: 4, lanes: 1 });
        for (number, facts) in variant.views.iter_mut().enumerate() {
            facts.covered = self.views[number].iter().zip(&self.items).all(|(view, items)| {
                view.first <= items.first && items.range().end <= view.range().end
            });
            if self.storage.iter().filter(|other| **other == self.storage[number]).count() > 1 {
                facts.aliasing = Aliasing::Racing;
            }
        }
        variant
    }

    /// Returns the index of every item, except that a long dimension contributes only its first and
    /// last few indices.
    pub(super) fn indices(&self) -> Vec<Vec<i128>> {
        let ends = if self.items.len() == 1 { 4 } else { 2 };
        self.items.iter().fold(vec![Vec::new()], |indices, span| {
            let all = span.range();
            let middle = all.end.min(all.start + ends);
            let chosen = (all.start..middle).chain(middle.max(all.end - ends)..all.end);
            let extended = |last| indices.iter().map(move |index| [index, &[last][..]].concat());
            chosen.flat_map(extended).collect()
        })
    }
}

/// The type of each captured scalar, and whether it is part of an array.
fn scalar_types(kernel: &Kernel) -> Vec<(ScalarType, bool)> {
    let types = kernel.captures.iter().flat_map(|captured| match *captured {
        Captured::Scalar(value) => vec![(kernel.type_of(value), false)],
        Captured::Array(array) => {
            vec![(kernel.variables[array.0].ty, true); kernel.variables[array.0].length]
        }
    });
    types.collect()
}
