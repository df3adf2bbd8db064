//! Kernel fusion: finds consecutive kernels of a graph that can run as one kernel.
//!
//! A fused kernel is built from the optimised IR of the original kernels, which are called its
//! *parts*. The launches of a graph never change, so the bounds proof of each part holds in every
//! replay.
//!
//! Only the last part may fail or reduce. A fault therefore cuts short the same work as it would
//! without fusion, and is reported with the labels of that part.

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

/// The largest number of parts in a fused kernel. Beyond this, further parts save only a small
/// fraction of the launches.
const MOST_PARTS: usize = 16;
/// The largest number of distinct fused kernels in one graph. Each needs a compilation and stays
/// loaded, and a long graph without repetition would need thousands.
const MOST_KERNELS: usize = 256;
/// The largest number of statements in a fused item. All the parts run with as many registers as
/// the most demanding part needs, and a longer kernel takes longer to compile.
const MOST_STATEMENTS: usize = 1000;
/// The largest number of operations that a fused item may run before a final reduction. None of
/// them may be in a loop. The fused kernel keeps the reduction's small number of groups, which is
/// too few for long items.
const MOST_BEFORE_REDUCTION: usize = 200;
/// A reduction cannot keep the tiles of a stencil that is fused into it. In a range with more items
/// than this, the tiles are assumed to save more time than one launch costs.
const MOST_UNTILED_ITEMS: usize = 1 << 16;

/// Consecutive steps of a graph that become one kernel.
pub(crate) struct Group<'a, D: Driver> {
    /// The position of the first part among the graph's steps.
    start: usize,
    parts: Vec<Candidate<'a, D>>,
    captures: Captures<'a>,
}

impl<'a, D: Driver> Group<'a, D> {
    /// Finds the groups of two or more kernels among a graph's steps, in order. A step that is not
    /// a kernel is passed as `None`.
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

    /// Frees the data that is needed only to add another part.
    fn closed(mut self) -> Self {
        self.parts.iter_mut().for_each(|part| part.summary.reaches = Vec::new());
        self.parts.shrink_to_fit();
        self
    }

    /// Returns the positions of the parts among the graph's steps.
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

    /// Returns what the group would capture with `next` as its last part, or `None` if `next`
    /// cannot join.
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

    /// Returns whether adding `next` is expected to save time.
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

/// Returns an upper bound on the size of a launch's arguments, in bytes.
fn argument_bytes(launch: &Launch<'_>) -> usize {
    let mut arguments = Arguments::new();
    work::pack_captures(launch, &mut arguments);
    arguments.bytes_with_first_schedule(launch.plan.variant.traversal)
}
