//! The optimiser of Granum's kernel IR. It is internal to Granum, and may change in any release.
//!
//! A kernel passes through it in two stages:
//!
//! 1. [`optimize`] runs the passes that decide the kernel's results and which bounds checks remain.
//!    It produces a *version*: the kernel, optimised for one variant under one bounds [`Proof`].
//! 2. [`finish`] applies one schedule (a choice of tuning parameters, such as an unrolling factor)
//!    to a version, and prepares it for printing as device source.
//!
//! Each pass has its own file, and preserves the meaning of a kernel: its results, what it writes,
//! and the kernel fault (an out-of-bounds index, a panic, ...) with which an item ends. The one
//! exception is `contraction.rs`, which fuses multiplications with additions on a GPU and so changes
//! their rounding.
//!
//! An *item* is one work item, that is, one run of the kernel's body for one index. In identifiers,
//! a *round* is an iteration of a loop.
//!
//! The crate also has the IR's verifier, its [text form](to_text), [kernel fusion](fuse), and the
//! analyses that the cost model uses.

#![doc(hidden)]

mod arithmetic;
mod checks;
mod contraction;
mod convergence;
mod dead_code;
mod definitions;
mod folding;
mod fusion;
mod invariants;
mod lowering;
mod merging;
mod narrowing;
mod numbering;
mod opacity;
mod order;
mod promotion;
mod proof;
mod ranges;
mod renaming;
mod reuse;
mod schedule;
mod scheduling;
mod scoped;
mod selects;
mod steering;
mod switches;
#[cfg(test)]
mod tests;
mod text;
mod unrolling;
mod verifier;
mod walks;

use std::mem::take;

use granum_ir::{Contents, Expression, Function, Kernel, ScalarType, Statement, ValueId, Variant};

pub use self::definitions::Definitions;
pub use self::fusion::{Part, Reach, Summary, fuse};
pub use self::proof::{Proof, Versions};
pub use self::ranges::{Facts, Input};
pub use self::reuse::{Axis, Footprint, footprints};
pub use self::schedule::coarsening::can_coarsen;
pub use self::schedule::known::{Known, Number, WIDEST, numbers};
pub use self::schedule::rounds::unrollable_loops;
pub use self::schedule::teams::can_resize;
pub use self::schedule::wide::{WideAccesses, WidePart};
pub use self::schedule::{Coarsening, Team, Transformations};
pub use self::steering::steering_values;
pub use self::text::to_text;
pub use self::unrolling::{length, size};
pub use self::walks::walking_values;

/// The limit on the local arrays of one item on a device, in bytes. A GPU reserves a kernel's local
/// memory for every thread that it can run at once, and NVIDIA's GPUs allow a thread at most twice
/// this limit.
const MOST_LOCAL_BYTES: usize = 256 << 10;
/// A debug build verifies a kernel after every pass if it has at most this many values. Verifying
/// takes about as long as the passes do, which would be noticeable in a longer kernel.
const MOST_VERIFIED_VALUES: usize = 10_000;

/// The kind of device that a kernel is optimised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A GPU, where arithmetic on 64-bit integers takes two instructions, and an array stays in
    /// registers only if all its indices are constants.
    Gpu,
    /// A CPU. Its compiler vectorises a loop only if the loop and its indices keep their original
    /// form.
    Processor,
}

/// Why a kernel cannot be built for a device.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The local arrays of one item exceed what a device allows.
    #[error(
        "its local arrays take {bytes} bytes for each item, but a device allows {MOST_LOCAL_BYTES}: \
         keep the data in a View, or in scratch of level 1"
    )]
    TooLarge {
        /// The total size of the arrays.
        bytes: usize,
    },
    /// The tracer or a pass has broken a rule of the IR.
    #[error("its IR is malformed after {stage}, which is a bug in Granum: {problem}")]
    Malformed {
        /// The name of the stage or pass that ran last.
        stage: &'static str,
        /// The rule, and the statement that breaks it.
        problem: String,
    },
}

/// Optimises a traced kernel for one variant, up to the point where its schedules differ. The later
/// stage, [`finish`], changes neither the kernel's results nor the faults that it reports.
///
/// Given the `facts` of a launch, this function also removes the checks that cannot fail in that
/// launch. The optimised kernel may then run only in launches for which the returned [`Proof`]
/// holds.
///
/// # Errors
///
/// [`Error::Malformed`] if the verifier rejects the traced kernel or, in a debug build, the output
/// of a pass.
pub fn optimize(
    kernel: &mut Kernel,
    variant: &Variant,
    target: Target,
    facts: Option<Facts<'_>>,
) -> Result<Proof, Error> {
    verify("tracing", kernel)?;
    let after_pass = &mut verifier_between_passes(kernel);
    Pipeline { kernel, variant, after_pass }.optimize(target, facts)
}

/// Applies a schedule to an [optimised](optimize) kernel, and makes it ready to be printed as
/// device source. The result may run only in launches whose extents, strides and scalars match
/// `known`.
///
/// # Errors
///
/// - [`Error::TooLarge`] if the local arrays of one item take more than 256 KiB.
/// - [`Error::Malformed`] if the verifier rejects the result or, in a debug build, the output of a
///   pass.
pub fn finish(
    kernel: &mut Kernel,
    variant: &Variant,
    target: Target,
    transformations: &Transformations,
    known: &Known,
) -> Result<(), Error> {
    let after_pass = &mut verifier_between_passes(kernel);
    let mut pipeline = Pipeline { kernel, variant, after_pass };
    pipeline.transform(target, transformations, known)?;
    pipeline.finish(target)?;
    verify("optimisation", kernel)?;
    let bytes = local_bytes(kernel);
    if bytes > MOST_LOCAL_BYTES { Err(Error::TooLarge { bytes }) } else { Ok(()) }
}

/// Runs only the pass of [`finish`] that makes all threads of a team reach the same collectives.
/// This serves a kernel that is to be interpreted without optimisation.
///
/// # Errors
///
/// [`Error::Malformed`] if the verifier rejects the result.
pub fn converge(kernel: &mut Kernel) -> Result<(), Error> {
    convergence::apply(kernel);
    verify("convergence", kernel)
}

/// Whether the local arrays of an item are within a device's limit. Arrays that exceed it in a
/// traced kernel may still fit after optimisation.
pub fn arrays_fit(kernel: &Kernel) -> bool {
    local_bytes(kernel) <= MOST_LOCAL_BYTES
}

/// Returns the callback that runs after each pass. It verifies the IR only in a debug build, and
/// only if the kernel is short enough.
fn verifier_between_passes(
    kernel: &Kernel,
) -> impl FnMut(&'static str, &Kernel) -> Result<(), Error> + use<> {
    let is_thorough = cfg!(debug_assertions) && kernel.values.len() <= MOST_VERIFIED_VALUES;
    move |pass, kernel| if is_thorough { verify(pass, kernel) } else { Ok(()) }
}

fn verify(stage: &'static str, kernel: &Kernel) -> Result<(), Error> {
    verifier::verify(kernel).map_err(|problem| Error::Malformed { stage, problem })
}

/// The pass manager, which runs passes over one kernel. Its methods define the order of the passes.
struct Pipeline<'a> {
    kernel: &'a mut Kernel,
    variant: &'a Variant,
    /// Called after each pass, with the pass's name and the resulting kernel.
    after_pass: &'a mut dyn FnMut(&'static str, &Kernel) -> Result<(), Error>,
}

impl Pipeline<'_> {
    fn optimize(&mut self, target: Target, facts: Option<Facts<'_>>) -> Result<Proof, Error> {
        let variant = self.variant;
        // These passes need no knowledge of the launch. A new rewrite normally goes here, between
        // two calls of `simplify`.
        self.simplify()?;
        if target == Target::Gpu {
            self.unroll()?;
        }
        self.pass("if-conversion", selects::apply)?;
        self.simplify()?;

        if target == Target::Gpu && !variant.strict {
            self.pass("contraction", contraction::apply)?;
        }

        // The claims describe the IR as it is when they are proved, so no other pass may run between
        // the proof and the two passes that use them.
        let narrows = target == Target::Gpu && variant.narrow;
        let (claims, proof) = proof::prove(self.kernel, variant, narrows, facts);
        self.pass("check removal", |_, function| checks::apply(function, &claims))?;
        self.pass("narrowing", |kernel, function| narrowing::apply(kernel, function, &claims))?;
        self.simplify()?;

        // These passes move loads and stores, which is easier now that fewer checks are in the way.
        self.pass("hoisting", |kernel, function| invariants::apply(kernel, function, variant))?;
        self.pass("promotion", |kernel, function| promotion::apply(kernel, function, variant))?;
        if target == Target::Gpu {
            self.pass("opacity", opacity::apply)?;
        }
        self.simplify()?;
        if target == Target::Gpu {
            self.schedule_checks()?;
        }
        Ok(proof)
    }

    fn schedule_checks(&mut self) -> Result<(), Error> {
        let variant = self.variant;
        self.pass("scheduling", |kernel, function| scheduling::apply(kernel, function, variant))
    }

    fn finish(&mut self, target: Target) -> Result<(), Error> {
        convergence::apply(self.kernel);
        (self.after_pass)("convergence", self.kernel)?;
        if target == Target::Gpu {
            self.pass("check merging", merging::apply)?;
        }
        self.pass("switch formation", switches::apply)?;
        self.pass("dead code elimination", |_, function| dead_code::apply(function))
    }

    /// Alternates unrolling and simplification until no further loop is unrolled.
    fn unroll(&mut self) -> Result<(), Error> {
        let mut budget = unrolling::MOST_GROWTH;
        loop {
            let mut changed = false;
            self.pass("unrolling", |kernel, function| {
                changed |= unrolling::apply(kernel, function, &mut budget);
            })?;
            if !changed {
                return Ok(());
            }
            self.simplify()?;
        }
    }

    /// Runs value numbering (with constant folding) and then dead code elimination, to clean up
    /// after other passes.
    fn simplify(&mut self) -> Result<(), Error> {
        let variant = self.variant;
        self.pass("numbering", |kernel, function| numbering::apply(kernel, function, variant))?;
        self.pass("dead code elimination", |_, function| dead_code::apply(function))
    }

    /// Runs `pass` on each function of the kernel, and then calls `after_pass`.
    fn pass(
        &mut self,
        name: &'static str,
        pass: impl FnMut(&mut Kernel, &mut Function),
    ) -> Result<(), Error> {
        each_function(self.kernel, pass);
        (self.after_pass)(name, self.kernel)
    }
}

/// Runs a pass over each function. The functions are moved out of the kernel meanwhile, so that the
/// pass can borrow both mutably and add values to the kernel.
fn each_function(kernel: &mut Kernel, mut pass: impl FnMut(&mut Kernel, &mut Function)) {
    let mut functions: Vec<_> = kernel.all_functions_mut().map(take).collect();
    functions.iter_mut().for_each(|function| pass(kernel, function));
    kernel.all_functions_mut().zip(functions).for_each(|(place, function)| *place = function);
}

/// Returns the size in bytes of the mutable local arrays that a kernel uses.
fn local_bytes(kernel: &Kernel) -> usize {
    let variables = kernel.all_functions().flat_map(Function::variables);
    let arrays = variables
        .map(|variable| &kernel.variables[variable.0])
        .filter(|variable| variable.length > 1 && variable.contents == Contents::Zeros);
    arrays.map(|array| array.length.saturating_mul(array.ty.size())).fold(0, usize::saturating_add)
}

/// Creates a value of type `ty`, appends its definition to `block`, and returns its id.
fn define(
    kernel: &mut Kernel,
    ty: ScalarType,
    expression: Expression,
    block: &mut Vec<Statement>,
) -> ValueId {
    let value = kernel.new_value(ty);
    block.push(Statement::Define(value, expression));
    value
}
