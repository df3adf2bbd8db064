//! Decides whether one step of a graph is eligible to become a part of a fused kernel.

use std::ops::{Range, RangeInclusive};

use granum_codegen::Passing;
use granum_ir::{Mode, Traversal};
use granum_passes::Summary;
use space_core::backend::{Launch, Output};

use crate::Driver;
use crate::optimised::Optimised;
use crate::version::Compiled;

/// The largest partial result of a part, in bytes. A larger one would take registers from the other
/// parts.
const MOST_RESULT_BYTES: usize = 64;
/// The largest total size of a part's local arrays, in bytes. The arrays of all the parts add up.
const MOST_LOCAL_BYTES: usize = 1 << 10;

/// A launch that is eligible for fusion.
pub(super) struct Candidate<'a, D: Driver> {
    pub(super) launch: &'a Launch<'a>,
    pub(super) compiled: &'static Compiled<D>,
    pub(super) optimised: &'static Optimised,
    pub(super) summary: Summary,
}

impl<'a, D: Driver> Candidate<'a, D> {
    /// Returns `None` for teams and scans, for kernels that use a `UniqueToken`, have private
    /// copies or print, for empty ranges, and for kernels that are too large.
    pub(super) fn new(launch: &'a Launch<'a>, compiled: &'static Compiled<D>) -> Option<Self> {
        let optimised = compiled.optimised.as_ref()?;
        let geometry = &compiled.first.geometry;
        let is_suitable = geometry.is_plain()
            && geometry.result_size.is_none_or(|size| size <= MOST_RESULT_BYTES)
            && compiled.passing == Passing::Parameters
            && launch.plan.tokens.is_none()
            && launch.plan.items.count > 0;
        if !is_suitable {
            return None;
        }
        let summary = Summary::of(&optimised.kernel, &indices(launch));
        let is_suitable = summary.is_plain && summary.local_bytes <= MOST_LOCAL_BYTES;
        is_suitable.then_some(Self { launch, compiled, optimised, summary })
    }

    pub(super) fn reduces(&self) -> bool {
        self.optimised.kernel.reduction.is_some()
    }

    /// Returns whether the kernel may write its View at this position.
    pub(super) fn writes(&self, view: usize) -> bool {
        self.optimised.kernel.views[view].mode != Mode::Read
    }

    /// Returns the addresses that the kernel writes its result to, if the result goes to a View.
    pub(super) fn result(&self) -> Option<Range<usize>> {
        let Output::Memory(element) = self.launch.output else { return None };
        let kernel = &self.optimised.kernel;
        let reduction = kernel.reduction.as_ref()?;
        let scalars = reduction.offsets.iter().zip(&reduction.finish.results);
        let bytes = scalars.map(|(offset, value)| offset + kernel.type_of(*value).size()).max()?;
        Some(element.addr()..element.addr() + bytes)
    }

    /// Returns the order in which the compiled kernel runs its items.
    pub(super) fn traversal(&self) -> Traversal {
        Traversal { may_reorder: false, ..self.optimised.variant.traversal }
    }

    /// Returns whether both launches run the same items in the same order, with the same options.
    pub(super) fn runs_like(&self, other: &Self) -> bool {
        let options = |part: &Self| {
            let variant = &part.optimised.variant;
            (variant.narrow, variant.bounds, variant.strict)
        };
        let tiles = |part: &Self| part.traversal().tiled.then_some(part.launch.plan.items.radices);
        self.traversal() == other.traversal()
            && indices(self.launch) == indices(other.launch)
            && self.launch.plan.items.step == other.launch.plan.items.step
            && tiles(self) == tiles(other)
            && options(self) == options(other)
    }
}

/// Returns the range from the first to the last index of each dimension of a launch.
fn indices(launch: &Launch<'_>) -> Vec<RangeInclusive<i128>> {
    let dimensions = 0..usize::from(launch.plan.variant.traversal.rank);
    let ends = dimensions.map(|dimension| launch.plan.items.ends(dimension));
    ends.map(|(first, last)| first..=last).collect()
}
