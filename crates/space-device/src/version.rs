//! One compiled version of a kernel, and which launches it may run.

use granum_codegen::Passing;
use granum_ir::{Kernel, Variant};
use granum_passes::Proof;
use space_core::backend::Launch;

use crate::Driver;
use crate::program::Program;
use crate::tuner::Tuning;

/// So many versions of a variant are built on what the numbers of a launch prove. The first may rest
/// on an accident of its launch, such as a small offset. Launches that suit none share a general version.
pub(crate) const MOST_PROOFS: usize = 2;

/// A loaded version of one variant of a kernel.
pub(crate) struct Compiled<D: Driver> {
    pub(crate) passing: Passing,
    pub(crate) variant: Variant,
    pub(crate) shapes: Vec<Option<(usize, Vec<usize>)>>,
    /// What its code assumes of a launch.
    pub(crate) proof: Proof,
    /// Whether it was built without the numbers of any launch.
    pub(crate) is_general: bool,
    /// Whether it stands in for versions that a pack lacks, and that cannot be compiled.
    pub(crate) is_fallback: bool,
    /// Whether it is made of several kernels of a graph.
    pub(crate) is_fused: bool,
    /// What the cost model chose, which runs any launch of the version.
    pub(crate) first: Program<D>,
    /// What further programs are made of, unless that is too long to keep.
    pub(crate) optimised: Option<Optimised>,
    pub(crate) tuning: Tuning<D>,
    /// The number of checks that remain in an item.
    pub(crate) checks: usize,
    /// The number of scalars in its result.
    pub(crate) output_words: usize,
    /// The most groups of a reduction, which decides its order. It is the same for every version.
    pub(crate) reducing_groups: usize,
}

/// A kernel after the passes that decide its results and its checks, and before any schedule.
pub(crate) struct Optimised {
    /// That of its first launch.
    pub(crate) label: String,
    pub(crate) kernel: Kernel,
    /// That of the launch, with the shapes of scratch and the order that the code is built for.
    pub(crate) variant: Variant,
}

impl<D: Driver> Compiled<D> {
    /// What a profile calls a launch. That of a fused kernel has only the label of its last part.
    pub(crate) fn label<'a>(&'a self, launch: &Launch<'a>) -> &'a str {
        let fused = self.optimised.as_ref().filter(|_| self.is_fused);
        fused.map_or(launch.label, |optimised| &optimised.label)
    }

    /// Whether it is a version of the launch's variant.
    pub(crate) fn is_for(&self, launch: &Launch<'_>, passing: Passing) -> bool {
        let own = self
            .shapes
            .iter()
            .map(|shape| shape.as_ref().map(|(offset, extents)| (*offset, &extents[..])));
        (self.passing, &self.variant) == (passing, &launch.plan.variant)
            && (self.shapes.is_empty() || own.eq(shapes(launch)))
    }
}

/// The first version of a kernel that may run a launch. A general one is the last resort, except
/// for a reduction over no items, whose numbers prove nothing about later launches.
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

/// For each View, its offset and extents if it is scratch of level 0 and has elements.
pub(crate) fn shapes<'a>(
    launch: &'a Launch<'_>,
) -> impl Iterator<Item = Option<(usize, &'a [usize])>> {
    launch.views.iter().zip(&launch.plan.variant.views).map(|(view, facts)| {
        let is_fixed = facts.scratch == Some(0) && !view.extents().contains(&0);
        Some((view.local_offset().filter(|_| is_fixed)?, view.extents()))
    })
}
