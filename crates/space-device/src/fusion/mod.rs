//! Finds the neighbouring kernels of a graph that can run as one.
//!
//! A fused kernel is made of the optimised IR of its parts. A graph's launches are frozen, so the
//! proof of each part holds in every replay. Only the last part may fail or reduce. So a fault cuts
//! short the work that it would without fusion, and is reported under the labels of that part.

mod cache;
mod candidate;
mod captures;
mod dependence;

use std::ops::Range;
use std::ptr;

use granum_codegen::Arguments;
use rustc_hash::FxHashSet;
use space_core::backend::Launch;

pub(crate) use self::cache::FusedKernels;
use self::candidate::Candidate;
use self::captures::Captures;
use crate::version::Compiled;
use crate::{Driver, work};

/// The most kernels in a fused one. With more, the launches that are saved are a small share.
const MOST_PARTS: usize = 16;
/// The most distinct fused kernels of one graph. Each takes a compilation and stays loaded, and a
/// long graph that never repeats itself would need thousands.
const MOST_KERNELS: usize = 256;
/// The most statements in a fused item. All its parts run with the registers that the hungriest
/// needs, and the device's compiler takes longer.
const MOST_STATEMENTS: usize = 1000;
/// The most operations that an item runs before a trailing reduction, and none may be in a loop. The
/// reduction keeps its few groups, which are too few for long items.
const MOST_BEFORE_REDUCTION: usize = 200;
/// A reduction cannot keep the tiles of a stencil. In a box of more items than this, the tiles are
/// taken to be worth more than one launch.
const MOST_UNTILED_ITEMS: usize = 1 << 16;

/// Consecutive steps of a graph that become one kernel.
pub(crate) struct Group<'a, D: Driver> {
    /// The position of the first among the graph's steps.
    start: usize,
    parts: Vec<Candidate<'a, D>>,
    captures: Captures<'a>,
}

impl<'a, D: Driver> Group<'a, D> {
    /// The groups of two or more among a graph's steps, in order. A step that is no kernel is `None`.
    pub(crate) fn find(
        steps: impl Iterator<Item = Option<(&'a Launch<'a>, &'static Compiled<D>)>>,
    ) -> Vec<Self> {
        let mut groups = Vec::new();
        let mut kernels = FxHashSet::default();
        let mut close = |group: Option<Self>| {
            let Some(group) = group.filter(|group| group.parts.len() > 1) else { return };
            let versions = group.parts.iter().map(|part| ptr::from_ref(part.compiled));
            let kernel = (Vec::from_iter(versions), group.captures.places.clone());
            if kernels.contains(&kernel) || kernels.len() < MOST_KERNELS {
                kernels.insert(kernel);
                groups.push(group.closed());
            }
        };
        let mut open: Option<Self> = None;
        for (position, step) in steps.enumerate() {
            let candidate = step.and_then(|(launch, compiled)| Candidate::new(launch, compiled));
            let Some(next) = candidate else { continue };
            if let Some(group) = open.as_mut().filter(|group| group.steps().end == position)
                && let Some(captures) = group.captures_with(&next)
            {
                group.parts.push(next);
                group.captures = captures;
            } else if let Some(captures) = Captures::default().with(&next) {
                close(open.replace(Self { start: position, parts: vec![next], captures }));
            }
        }
        close(open);
        groups
    }

    /// The same without the memory that only a further part would need.
    fn closed(mut self) -> Self {
        self.parts.iter_mut().for_each(|part| part.summary.reaches = Vec::new());
        self.parts.shrink_to_fit();
        self
    }

    /// The positions of its parts among the graph's steps.
    pub(crate) fn steps(&self) -> Range<usize> {
        self.start..self.start + self.parts.len()
    }

    /// Calls `action` with the launch of the fused kernel, which has the label of the last part.
    pub(crate) fn with_launch<R>(&self, action: impl FnOnce(&Launch<'_>) -> R) -> R {
        self.captures.with_launch(self.last(), action)
    }

    fn last(&self) -> &Candidate<'a, D> {
        self.parts.last().expect("a group has a part")
    }

    /// What the group would capture with `next` as its last part, unless `next` must stay out.
    fn captures_with(&self, next: &Candidate<'a, D>) -> Option<Captures<'a>> {
        let last = self.last();
        let is_allowed = !last.summary.can_fail
            && !last.reduces()
            && last.runs_like(next)
            && self.gains_from(next)
            && dependence::may_follow(&self.parts, next);
        let captures = is_allowed.then(|| self.captures.with(next))??;
        (captures.with_launch(next, argument_bytes) <= D::PARAMETER_LIMIT).then_some(captures)
    }

    fn gains_from(&self, next: &Candidate<'a, D>) -> bool {
        let statements = self.parts.iter().chain([next]).map(|part| part.summary.statements);
        self.parts.len() < MOST_PARTS
            && statements.sum::<usize>() <= MOST_STATEMENTS
            && (!next.reduces() || self.suits_a_reduction())
    }

    fn suits_a_reduction(&self) -> bool {
        let lengths = self.parts.iter().map(|part| granum_passes::length(&part.optimised.kernel));
        let has_tiles =
            self.parts.iter().any(|part| part.compiled.first.geometry.tiling().is_some());
        lengths.fold(0, usize::saturating_add) <= MOST_BEFORE_REDUCTION
            && (!has_tiles || self.last().launch.plan.items.count <= MOST_UNTILED_ITEMS)
    }
}

/// The most bytes that the arguments of a launch take.
fn argument_bytes(launch: &Launch<'_>) -> usize {
    let mut arguments = Arguments::new();
    work::pack_captures(launch, &mut arguments);
    (arguments.words().len() + work::most_item_words(launch)) * size_of::<u64>()
}
