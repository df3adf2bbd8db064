//! Load hoisting: moves the loads of a fused kernel to the start of the item, so that their
//! latencies overlap.
//!
//! A device's compiler does not move a load up across a branch, and the code for a division or a
//! square root contains a branch. The pass scans the item up to its first check or loop, and moves
//! to the front the unconditional loads and the integer arithmetic that may compute their indices.
//! A load never moves past a store to its own View.

use std::mem::take;

use granum_ir::{Expression, Function, Kernel, Statement, Variant};
use rustc_hash::FxHashSet;

use super::forwarding::is_exclusive;

/// The maximum number of loads that are moved. Each occupies a register until its value is used.
const MOST_LOADS: usize = 16;

pub(super) fn apply(kernel: &Kernel, function: &mut Function, variant: &Variant) {
    let is_barrier = |statement: &Statement| statement.can_fault() || statement.is_loop();
    let mut statements = take(&mut function.body).into_iter().peekable();
    let mut late = Vec::new();
    let mut late_values = FxHashSet::default();
    let mut stored = FxHashSet::default();
    let mut loads = 0;
    while let Some(statement) = statements.next_if(|statement| !statement.any(&is_barrier)) {
        let mut is_early = match &statement {
            Statement::Define(_, Expression::Load(element)) => {
                loads < MOST_LOADS
                    && is_exclusive(kernel, variant, element.view)
                    && !stored.contains(&element.view)
            }
            Statement::Define(_, Expression::Constant(_)) => true,
            // Integer arithmetic moves too, because it may compute the index of a load.
            Statement::Define(value, expression) => {
                expression.is_pure() && kernel.type_of(*value).is_integer()
            }
            _ => false,
        };
        statement.operands(&mut |operand| is_early &= !late_values.contains(operand));
        if is_early {
            if statement.element().is_some() {
                loads += 1;
                // The users of a load stay behind, since they would make the following loads wait
                // for it.
                late_values.extend(statement.defined());
            }
            function.body.push(statement);
        } else {
            late_values.extend(statement.defined());
            statement.visit(&mut |inner| {
                if let Statement::Store(element, _) = inner {
                    stored.insert(element.view);
                }
            });
            late.push(statement);
        }
    }
    function.body.extend(late.into_iter().chain(statements));
}
