//! Branch merging for checks: puts neighbouring checks behind one branch, which is taken if any of
//! them would fail.
//!
//! A device's compiler sinks a load down to the branch that first needs it. Checks of loaded
//! indices would then wait for their loads one after another, whereas a single branch waits for all
//! the loads at once.
//!
//! 1. A run of at least two checks is collected, with the inexpensive pure definitions among them.
//! 2. Copies of those definitions are computed first, and the conditions are combined with `&`.
//! 3. If the combined condition is false, the checks run in their original order, so an item fails
//!    with the same fault as before.

use std::mem::take;

use granum_ir::{BinaryOperator, Expression, Function, Kernel, ScalarType, Statement, ValueId};

use crate::define;
use crate::renaming::Renaming;
use crate::selects::is_cheap;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function) {
    if function.any(&Statement::is_collective) {
        merge_guarded(kernel, &mut function.body)
    } else {
        merge(kernel, &mut function.body)
    }
}

/// Merges checks in a function that has collectives. A thread that fails there carries on, so only
/// a check inside a guarded block is a branch.
fn merge_guarded(kernel: &mut Kernel, block: &mut [Statement]) {
    for statement in block {
        match statement {
            Statement::Guarded(body) => merge(kernel, body),
            other => other.blocks_mut().for_each(|inner| merge_guarded(kernel, inner)),
        }
    }
}

fn merge(kernel: &mut Kernel, block: &mut Vec<Statement>) {
    // The current run starts with a check, and has only checks and definitions that are safe to
    // speculate.
    let mut run = Vec::new();
    for mut statement in take(block) {
        if condition(&statement).is_some() || !run.is_empty() && harmless(&statement).is_some() {
            run.push(statement);
            continue;
        }
        add_run(kernel, take(&mut run), block);
        statement.blocks_mut().for_each(|inner| merge(kernel, inner));
        block.push(statement);
    }
    add_run(kernel, run, block);
}

fn add_run(kernel: &mut Kernel, run: Vec<Statement>, block: &mut Vec<Statement>) {
    if run.iter().filter_map(condition).count() < 2 {
        return block.extend(run);
    }
    let mut early = Renaming::default();
    let mut checks = Vec::new();
    let mut definitions = Vec::new();
    for statement in run {
        match harmless(&statement) {
            Some(harmless) => {
                block.push(early.copy(kernel, &harmless));
                definitions.push(statement);
            }
            None => checks.push(early.copy(kernel, &statement)),
        }
    }
    let both = |left, right| {
        define(
            kernel,
            ScalarType::Bool,
            Expression::Binary(BinaryOperator::And, left, right),
            block,
        )
    };
    let all = checks.iter().filter_map(condition).reduce(both).expect("there are two");
    block.push(Statement::If(all, Vec::new(), checks));
    block.extend(definitions);
}

/// Returns the condition of a check, or of a branch that does nothing if the condition is true and
/// otherwise only makes checks or breaks out (as a partially unrolled loop does).
fn condition(statement: &Statement) -> Option<ValueId> {
    match statement {
        Statement::Check(condition, _) => Some(*condition),
        Statement::If(condition, then, otherwise) if then.is_empty() => {
            let only_checks = otherwise.iter().all(|inner| matches!(inner, Statement::Check(..)));
            (only_checks || matches!(otherwise[..], [Statement::Break(_)])).then_some(*condition)
        }
        _ => None,
    }
}

/// Returns a form of a definition that may be executed before the checks that precede it, if there
/// is one. An `Exact` operation becomes a wrapping one, since its proof may depend on those checks.
fn harmless(statement: &Statement) -> Option<Statement> {
    let Statement::Define(value, expression) = statement else { return None };
    match *expression {
        Expression::Exact(operator, left, right) => {
            Some(Statement::Define(*value, Expression::Binary(operator, left, right)))
        }
        ref other => is_cheap(other).then(|| statement.clone()),
    }
}
