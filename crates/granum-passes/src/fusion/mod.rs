//! Kernel fusion: combines several optimised kernels (the *parts*) that run over the same items
//! into one kernel. Each item of the fused kernel runs the same item of every part in turn.
//!
//! 1. Each part is [renumbered](renumbering) and appended to the fused kernel.
//! 2. [Store-to-load forwarding](forwarding) passes values between the parts without reloading
//!    them.
//! 3. On a GPU, [load hoisting](preloading) moves loads to the start of the item.
//!
//! The caller decides from the parts' [summaries](Summary) whether fusion is sound, since only the
//! caller knows which Views share memory. Fusion does no floating-point contraction and no
//! bounds-check elimination by interval analysis, so each part has the same results, bit for bit,
//! and reports the same faults as when it runs alone.

mod forwarding;
mod preloading;
mod renumbering;
mod summary;

use granum_ir::{Expression, Kernel, Statement, Variant, ViewId, ViewParameter};

use self::renumbering::Renumbering;
pub use self::summary::{Reach, Summary};
use crate::{Error, Pipeline, Target, opacity, verifier_between_passes, verify};

/// One of the kernels that are fused.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// An optimised kernel whose summary says that it [is plain](Summary::is_plain).
    pub kernel: &'a Kernel,
    /// For each View of this kernel, its id in the fused kernel.
    pub views: &'a [ViewId],
}

/// Fuses `parts` into one kernel, which is ready for [`finish`](crate::finish). The kernel has the
/// given `views`, the captures of all the parts in order, and the reduction of the last part.
///
/// # Errors
///
/// [`Error::Malformed`] if the verifier rejects the fused kernel.
///
/// # Panics
///
/// If a part other than the last has a reduction.
pub fn fuse(
    parts: &[Part<'_>],
    views: Vec<ViewParameter>,
    variant: &Variant,
    target: Target,
) -> Result<Kernel, Error> {
    let mut kernel = Kernel { views, ..Kernel::default() };
    parts.iter().for_each(|part| append(&mut kernel, *part));
    verify("fusion", &kernel)?;

    let after_pass = &mut verifier_between_passes(&kernel);
    let mut pipeline = Pipeline { kernel: &mut kernel, variant, after_pass };
    // One part may store a literal that a later part passes to a function such as `exp`. The
    // device's compiler must not see that this argument is a constant.
    pipeline.pass("opacity", opacity::apply)?;
    // Forwarding recognises an element by the ids of its indices, so value numbering must first
    // give equal indices the same id.
    pipeline.simplify()?;
    pipeline.pass("forwarding", |kernel, function| forwarding::apply(kernel, function, variant))?;
    pipeline.simplify()?;
    if target == Target::Gpu {
        pipeline
            .pass("preloading", |kernel, function| preloading::apply(kernel, function, variant))?;
    }
    Ok(kernel)
}

/// Appends the item of `part` to the item of `fused`.
fn append(fused: &mut Kernel, part: Part<'_>) {
    assert!(fused.reduction.is_none(), "a reduction is the last part of a fused kernel");
    let mut kernel = part.kernel.clone();
    Renumbering::after(fused, part.views).apply(&mut kernel);
    fused.captures.extend(kernel.captures);
    fused.values.extend(kernel.values);
    fused.variables.extend(kernel.variables);
    fused.faults.extend(kernel.faults);
    fused.messages.extend(kernel.messages);
    fused.has_unchecked |= kernel.has_unchecked;
    fused.labels += kernel.labels;
    if fused.index.is_empty() {
        fused.index = kernel.index;
    } else {
        // The parts may use different integer types for the same item index.
        for (own, shared) in kernel.index.into_iter().zip(&fused.index) {
            fused.item.body.push(Statement::Define(own, Expression::Cast(*shared)));
        }
    }
    fused.item.body.extend(kernel.item.body);
    fused.item.results = kernel.item.results;
    fused.reduction = kernel.reduction;
}
