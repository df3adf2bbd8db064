//! Gives neighbouring checks one branch, which is taken if any of them would fail.
//!
//! A device's compiler moves a load down to the branch that first needs it. Each check of a loaded
//! index would then wait for its own load, one after another. With one branch they wait together.
//! The checks themselves are made behind that branch, in their order, so an item fails as it did.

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

/// Among collectives a thread that fails goes on, so only a check in a guarded block is a branch.
fn merge_guarded(kernel: &mut Kernel, block: &mut [Statement]) {
    for statement in block {
        match statement {
            Statement::Guarded(body) => merge(kernel, body),
            other => other.blocks_mut().for_each(|inner| merge_guarded(kernel, inner)),
        }
    }
}

fn merge(kernel: &mut Kernel, block: &mut Vec<Statement>) {
    // It starts with a check, and has only checks and what is harmless wherever it stands.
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

/// The condition of a check, or of a branch that only fails or retreats if that does not hold.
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

/// A definition in a form that may stand before the checks that it follows, if it has one.
fn harmless(statement: &Statement) -> Option<Statement> {
    let Statement::Define(value, expression) = statement else { return None };
    match *expression {
        Expression::Exact(operator, left, right) => {
            Some(Statement::Define(*value, Expression::Binary(operator, left, right)))
        }
        ref other => is_cheap(other).then(|| statement.clone()),
    }
}
