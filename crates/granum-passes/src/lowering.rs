//! Loop lowering: rewrites a counted `For` as a plain `Loop`, whose exit test is an ordinary
//! branch.
//!
//! The counter moves into a variable. Each iteration reads it, tests it, stores the next value, and
//! then runs the original body. The [convergence pass](crate::convergence) needs this form, so that
//! a team can agree on the exit test.

use std::mem::take;

use granum_ir::BinaryOperator::{Add, Greater, GreaterOrEqual, Subtract};
use granum_ir::ScalarType::{Bool, U64};
use granum_ir::{Counted, Expression, Kernel, Statement};

use crate::define;

/// Lowers each counted loop for which `is_wanted` is true.
pub(crate) fn lower_loops(
    kernel: &mut Kernel,
    block: &mut Vec<Statement>,
    is_wanted: &impl Fn(&Statement) -> bool,
) {
    for mut statement in take(block) {
        statement.blocks_mut().for_each(|inner| lower_loops(kernel, inner, is_wanted));
        let is_lowered = matches!(statement, Statement::For(..)) && is_wanted(&statement);
        match statement {
            Statement::For(head, body) if is_lowered => lower(kernel, &head, body, block),
            other => block.push(other),
        }
    }
}

fn lower(kernel: &mut Kernel, head: &Counted, body: Vec<Statement>, block: &mut Vec<Statement>) {
    let ty = kernel.type_of(head.counter);
    let next = kernel.new_variable(ty, 1).into();
    block.push(Statement::Assign(next, head.start));
    let mut round = vec![Statement::Define(head.counter, Expression::Variable(next))];
    let goes_on = if head.is_exact {
        define(
            kernel,
            Bool,
            Expression::Binary(head.comparison, head.counter, head.limit),
            &mut round,
        )
    } else {
        // The step after the last iteration may wrap around, so each iteration decides from its
        // distance to the limit whether another follows.
        let more = kernel.new_variable(Bool, 1).into();
        let has_round = define(
            kernel,
            Bool,
            Expression::Binary(head.comparison, head.start, head.limit),
            block,
        );
        block.push(Statement::Assign(more, has_round));
        let goes_on = define(kernel, Bool, Expression::Variable(more), &mut round);
        let [counter, limit, step] = [head.counter, head.limit, head.step]
            .map(|value| define(kernel, U64, Expression::Cast(value), &mut round));
        let (low, high) = if head.ascends() { (counter, limit) } else { (limit, counter) };
        let distance = define(kernel, U64, Expression::Binary(Subtract, high, low), &mut round);
        let has_room = Expression::Binary(
            if head.is_inclusive() { GreaterOrEqual } else { Greater },
            distance,
            step,
        );
        let has_room = define(kernel, Bool, has_room, &mut round);
        round.push(Statement::Assign(more, has_room));
        goes_on
    };
    round.push(Statement::If(goes_on, Vec::new(), vec![Statement::Break(head.label)]));
    let step = define(kernel, ty, Expression::Cast(head.step), &mut round);
    let stepped =
        Expression::Binary(if head.ascends() { Add } else { Subtract }, head.counter, step);
    let stepped = define(kernel, ty, stepped, &mut round);
    round.push(Statement::Assign(next, stepped));
    round.extend(body);
    block.push(Statement::Loop(head.label, round));
}
