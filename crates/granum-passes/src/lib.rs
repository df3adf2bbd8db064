//! The optimiser of Granum's kernel IR. It is internal to Granum, and may change in any release.
//!
//! [`optimize`] runs the passes in order. Each pass has a file of its own, and keeps the meaning of
//! a kernel: its results, what it writes, and the fault with which an item ends.

#![doc(hidden)]

mod arithmetic;
mod checks;
mod convergence;
mod dead_code;
mod definitions;
mod folding;
mod invariants;
mod lowering;
mod narrowing;
mod numbering;
mod promotion;
mod proof;
mod ranges;
mod reuse;
mod scoped;
mod selects;
mod switches;
mod unrolling;
mod walks;

use std::mem::take;

use granum_ir::{Contents, Expression, Function, Kernel, ScalarType, Statement, ValueId, Variant};

pub use self::definitions::Definitions;
pub use self::proof::Proof;
pub use self::ranges::{Facts, Input};
pub use self::reuse::{Axis, Footprint, footprints};
pub use self::unrolling::cost;
pub use self::walks::walking_values;

/// The most bytes that the arrays of one item may take on a device. A GPU reserves this much for
/// every thread that it can run at once, and NVIDIA's allow a thread twice as much at most.
const MOST_LOCAL_BYTES: usize = 256 << 10;

/// What kind of device the code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A GPU, where 64-bit integers take two instructions, and an array stays in registers only
    /// if all its indices are constants.
    Gpu,
    /// A processor, whose compiler vectorises only loops and indices that are left as they are.
    Processor,
}

/// Says that the arrays of one item do not fit a device.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "its local arrays take {bytes} bytes for each item, but a device allows {MOST_LOCAL_BYTES}: \
     keep the data in a View, or in scratch of level 1"
)]
pub struct TooLarge {
    bytes: usize,
}

/// Optimises a traced kernel for one variant.
///
/// With the `facts` of a launch, it also drops the checks that cannot fail in that launch. The
/// result may then run only in launches for which the [`Proof`] holds.
///
/// # Errors
///
/// [`TooLarge`], if the arrays of an item are.
pub fn optimize(
    kernel: &mut Kernel,
    variant: &Variant,
    target: Target,
    facts: Option<Facts<'_>>,
) -> Result<Proof, TooLarge> {
    let simplify = |kernel: &mut Kernel| {
        each_function(kernel, |kernel, function| numbering::apply(kernel, function, variant));
        each_function(kernel, |_, function| dead_code::apply(function));
    };
    simplify(kernel);
    each_function(kernel, selects::apply);
    simplify(kernel);

    let narrows = target == Target::Gpu && variant.narrow;
    let (claims, proof) = proof::prove(kernel, variant, narrows, facts);
    each_function(kernel, |_, function| checks::apply(function, &claims));
    each_function(kernel, |kernel, function| narrowing::apply(kernel, function, &claims));
    simplify(kernel);

    if target == Target::Gpu {
        let mut budget = unrolling::MOST_GROWTH;
        let mut changed = true;
        while take(&mut changed) {
            each_function(kernel, |kernel, function| {
                changed |= unrolling::apply(kernel, function, &mut budget);
            });
            if changed {
                simplify(kernel);
            }
        }
    }
    each_function(kernel, |kernel, function| invariants::apply(kernel, function, variant));
    each_function(kernel, |kernel, function| promotion::apply(kernel, function, variant));
    simplify(kernel);

    convergence::apply(kernel);
    each_function(kernel, switches::apply);
    each_function(kernel, |_, function| dead_code::apply(function));
    let bytes = local_bytes(kernel);
    if bytes > MOST_LOCAL_BYTES { Err(TooLarge { bytes }) } else { Ok(proof) }
}

/// Runs a pass over each function. Meanwhile the kernel has no functions, so that the pass can add
/// values to it.
fn each_function(kernel: &mut Kernel, mut pass: impl FnMut(&mut Kernel, &mut Function)) {
    let mut functions: Vec<_> = kernel.all_functions_mut().map(take).collect();
    functions.iter_mut().for_each(|function| pass(kernel, function));
    kernel.all_functions_mut().zip(functions).for_each(|(place, function)| *place = function);
}

fn local_bytes(kernel: &Kernel) -> usize {
    let variables = kernel.all_functions().flat_map(Function::variables);
    let arrays = variables
        .map(|variable| &kernel.variables[variable.0])
        .filter(|variable| variable.length > 1 && variable.contents == Contents::Zeros);
    arrays.map(|array| array.length.saturating_mul(array.ty.size())).fold(0, usize::saturating_add)
}

/// Adds the definition of a new value to a block.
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
