//! Loop-invariant code motion for checks: moves the checks that a counted loop would repeat
//! unchanged in front of the loop. A device's compiler unrolls and pipelines a loop only when no
//! check is left in it.
//!
//! For each loop, innermost first:
//!
//! 1. The body is scanned up to its first effect, nested block or varying check.
//! 2. The invariant checks in that prefix move out, with the invariant definitions before them.
//! 3. The moved statements and the loop are put under a test that the loop runs at least once.
//!
//! An item therefore fails with the same fault, after the same writes, as it did before.

use std::mem::take;

use granum_ir::{Contents, Expression, Function, Kernel, ScalarType, Statement, ValueId, Variant};
use rustc_hash::FxHashSet;

use crate::define;
use crate::numbering::is_constant;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant) {
    hoist(kernel, variant, &mut function.body);
}

fn hoist(kernel: &mut Kernel, variant: &Variant, block: &mut Vec<Statement>) {
    for mut statement in take(block) {
        statement.blocks_mut().for_each(|inner| hoist(kernel, variant, inner));
        if let Statement::For(head, body) = &mut statement {
            let mut before = take_invariant_start(kernel, variant, head.counter, body);
            if !before.is_empty() {
                let has_round = Expression::Binary(head.comparison, head.start, head.limit);
                let has_round = define(kernel, ScalarType::Bool, has_round, block);
                before.push(statement);
                statement = Statement::If(has_round, before, Vec::new());
            }
        }
        block.push(statement);
    }
}

/// Removes the invariant checks from the start of a loop's body, together with the invariant
/// definitions before them, and returns them in order.
fn take_invariant_start(
    kernel: &Kernel,
    variant: &Variant,
    counter: ValueId,
    body: &mut Vec<Statement>,
) -> Vec<Statement> {
    let mut varying = FxHashSet::from_iter([counter]);
    let mut invariant = Vec::new();
    for statement in body.iter() {
        let mut varies = false;
        statement.operands(&mut |operand| varies |= varying.contains(operand));
        varies |= match statement {
            Statement::Check(..) if !varies => false,
            Statement::Define(_, Expression::Load(element)) => {
                !is_constant(kernel, variant, element.view)
            }
            Statement::Define(_, Expression::Variable(slot)) => {
                kernel.variables[slot.variable.0].contents == Contents::Zeros
            }
            Statement::Define(_, expression) if expression.is_pure() => false,
            Statement::Assign(..) => true,
            _ => break,
        };
        varying.extend(statement.defined().filter(|_| varies));
        invariant.push(!varies);
    }
    let is_moved_check =
        |(statement, invariant): (&Statement, &bool)| *invariant && statement.can_fault();
    let end = body.iter().zip(&invariant).rposition(is_moved_check).map_or(0, |last| last + 1);
    let mut invariant = invariant.into_iter();
    body.extract_if(..end, |_| invariant.next() == Some(true)).collect()
}
