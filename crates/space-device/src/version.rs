//! A compiled version of a kernel, and the rules for which launches it may run.
//!
//! A *version* is a variant of a kernel that is optimised under one proof that its indices are in
//! bounds. The proof is made from the extents and scalars of one launch, and is checked for each
//! later launch. A *general* version assumes nothing about those values.

use granum_codegen::Passing;
use granum_ir::Variant;
use granum_passes::Proof;
use space_core::backend::Launch;

use crate::Driver;
use crate::optimised::Optimised;
use crate::program::Program;
use crate::tuner::Tuning;

/// The number of versions of one variant that are built with a proof. One is not enough, because
/// the first proof may depend on an accident of its launch, such as a small offset. Launches that
/// satisfy none of the proofs share a general version.
pub(crate) const MOST_PROOFS: usize = 2;

/// A loaded version of one variant of a kernel.
pub(crate) struct Compiled<D: Driver> {
    pub(crate) passing: Passing,
    pub(crate) variant: Variant,
    /// The scratch shapes that the code is built for, as [`shapes`] lists them. It is empty if the
    /// code suits any shapes.
    pub(crate) shapes: Vec<Option<(usize, Vec<usize>)>>,
    /// The conditions that the code assumes of a launch.
    pub(crate) proof: Proof,
    /// Whether the version was built without using the extents and scalars of any launch.
    pub(crate) is_general: bool,
    /// Whether this general version replaces versions that a kernel pack lacks and that cannot be
    /// compiled.
    pub(crate) is_fallback: bool,
    /// Whether the version was fused from several kernels of a graph.
    pub(crate) is_fused: bool,
    /// The program with the cost model's schedule. It can run any launch of this version.
    pub(crate) first: Program<D>,
    /// The IR from which further programs are built, or `None` if it is too large to keep.
    pub(crate) optimised: Option<Optimised>,
    pub(crate) tuning: Tuning<D>,
    /// The number of run-time checks that remain in the optimised kernel.
    pub(crate) checks: usize,
    /// The number of scalars in the kernel's result.
    pub(crate) output_words: usize,
    /// The largest number of groups in a reduction. It decides the order of the joins, so it is the
    /// same for every version of a variant.
    pub(crate) reducing_groups: usize,
}

impl<D: Driver> Compiled<D> {
    /// Returns the name of a launch in a profile. The launch of a fused kernel carries only the
    /// label of its last part, so the combined label is used instead.
    pub(crate) fn label<'a>(&'a self, launch: &Launch<'a>) -> &'a str {
        let fused = self.optimised.as_ref().filter(|_| self.is_fused);
        fused.map_or(launch.label, |optimised| &optimised.label)
    }

    /// Returns whether this version belongs to the launch's variant, scratch shapes and passing
    /// mechanism.
    pub(crate) fn is_for(&self, launch: &Launch<'_>, passing: Passing) -> bool {
        let own = self
            .shapes
            .iter()
            .map(|shape| shape.as_ref().map(|(offset, extents)| (*offset, &extents[..])));
        (self.passing, &self.variant) == (passing, &launch.plan.variant)
            && (self.shapes.is_empty() || own.eq(shapes(launch)))
    }
}

/// Returns the first known version that may run a launch. A general version is used only once the
/// variant has all its proofs, or if it is a pack's fallback.
///
/// A reduction over no items may use any version. Its extents and scalars would prove nothing about
/// later launches.
pub(crate) fn find<D: Driver>(
    known: &[&'static Compiled<D>],
    launch: &Launch<'_>,
    passing: Passing,
) -> Option<&'static Compiled<D>> {
    let mut versions = known.iter().copied().filter(|compiled| compiled.is_for(launch, passing));
    if launch.plan.items.count == 0 {
        return versions.next();
    }
    let mut proved = versions.clone().filter(|compiled| !compiled.is_general);
    proved.clone().find(|compiled| compiled.proof.holds(&|input| launch.fact(input))).or_else(
        || {
            let has_all_proofs = proved.nth(MOST_PROOFS - 1).is_some();
            versions.find(|compiled| compiled.is_fallback || compiled.is_general && has_all_proofs)
        },
    )
}

/// Returns, for each View, its offset and extents if it is non-empty level-0 scratch.
pub(crate) fn shapes<'a>(
    launch: &'a Launch<'_>,
) -> impl Iterator<Item = Option<(usize, &'a [usize])>> {
    launch.views.iter().zip(&launch.plan.variant.views).map(|(view, facts)| {
        let is_fixed = facts.scratch == Some(0) && !view.extents().contains(&0);
        Some((view.local_offset().filter(|_| is_fixed)?, view.extents()))
    })
}
