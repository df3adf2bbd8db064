//! Thread coarsening: makes one thread run a small multidimensional range of items.
//!
//! The pass computes the index of each item, and then [jams](super::jamming) one copy of the body
//! for each item into the same loops. Work that the items have in common is then computed and
//! loaded once.
//!
//! The items of a launch are unordered, so any interleaving of them is valid. If one item fails,
//! the thread's other items end with it.

use granum_ir::BinaryOperator::{Add, Multiply};
use granum_ir::ScalarType::{I32, U64};
use granum_ir::{Contents, Expression, Function, Kernel, Query, Statement, Variant};

use super::Coarsening;
use super::jamming::{Jam, has_room_for_copies};
use crate::define;
use crate::folding::integer_constant;
use crate::numbering::is_constant;
use crate::renaming::Renaming;

/// Whether the items of a kernel that has no teams can be interleaved in one thread.
pub fn can_coarsen(kernel: &Kernel, variant: &Variant) -> bool {
    kernel.reduction.is_none()
        && kernel.functions.is_empty()
        && has_room_for_copies(kernel)
        && !kernel.any(&|statement| may_wait(kernel, variant, statement))
}

/// Whether a statement is a loop that may spin until another item writes something. That other item
/// must then run in another thread.
pub(super) fn may_wait(kernel: &Kernel, variant: &Variant, statement: &Statement) -> bool {
    let hears_others = |inner: &Statement| match inner {
        Statement::Define(_, Expression::Load(element) | Expression::Atomic(_, element, _)) => {
            let is_own = kernel.views[element.view.0].mode == granum_ir::Mode::Own;
            !is_own && !is_constant(kernel, variant, element.view)
        }
        _ => false,
    };
    statement.is_loop()
        && statement.any(&|inner| is_exit(statement, inner))
        && statement.any(&hears_others)
}

/// Whether `statement`, which is inside the loop `repeat`, is a jump that leaves that loop.
fn is_exit(repeat: &Statement, statement: &Statement) -> bool {
    let has_target = |inner: &Statement| inner.label() == statement.target();
    match statement {
        Statement::Break(_) => !repeat.blocks().flatten().any(|outer| outer.any(&has_target)),
        Statement::Continue(_) => !repeat.any(&has_target),
        _ => false,
    }
}

/// Returns a function that runs the range of items whose lowest corner is the kernel's index.
///
/// The code that launches it must ensure that all those items belong to the launch, and that their
/// indices fit in an `i32`.
pub(crate) fn apply(kernel: &mut Kernel, variant: &Variant, coarsening: &Coarsening) -> Function {
    let mut body = Vec::new();
    let mut copies = vec![Renaming::default()];
    for (dimension, index) in kernel.index.clone().into_iter().enumerate() {
        if coarsening.items[dimension] == 1 {
            continue;
        }
        let first = define(kernel, I32, Expression::Cast(index), &mut body);
        let spacing = match coarsening.spread == Some(dimension) {
            true => define(kernel, U64, Expression::Query(Query::Spacing), &mut body),
            false => define(kernel, U64, integer_constant(1, U64), &mut body),
        };
        let spacing = define(kernel, I32, Expression::Cast(spacing), &mut body);
        for earlier in std::mem::take(&mut copies) {
            for step in 0..coarsening.items[dimension] {
                let step = define(kernel, I32, integer_constant(step as i128, I32), &mut body);
                let distance =
                    define(kernel, I32, Expression::Exact(Multiply, step, spacing), &mut body);
                let own = define(kernel, I32, Expression::Exact(Add, first, distance), &mut body);
                let own = define(kernel, kernel.type_of(index), Expression::Cast(own), &mut body);
                copies.push_mut(earlier.clone()).values.insert(index, own);
            }
        }
    }
    copies.iter_mut().enumerate().for_each(|(item, copy)| copy.item = item);
    let item = kernel.item.clone();
    let mut variables = item.variables();
    variables.retain(|variable| kernel.variables[variable.0].contents == Contents::Zeros);
    body.extend(Jam { kernel, variant, copies, retreat: None }.run(item.body, variables));
    Function { body, ..Function::default() }
}
