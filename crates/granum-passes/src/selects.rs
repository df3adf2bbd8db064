//! If-conversion: turns a short branch that assigns only integers or conditions into `Select`
//! expressions.
//!
//! The definitions of both sides are moved in front of the branch (speculated), and each assigned
//! variable then receives a select between its two values. This turns `a && b`, and a clamped or
//! periodic index, into expressions, which interval analysis and value numbering handle better than
//! variables.

use std::collections::BTreeMap;
use std::mem::take;

use granum_ir::{
    BinaryOperator, Expression, Function, Kernel, MathFunction, Statement, ValueId, VariableId,
};

use crate::define;

/// The maximum number of statements in both sides together. After conversion, every item computes
/// both sides.
const MOST_STATEMENTS: usize = 24;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function) {
    convert(kernel, &mut function.body);
}

fn convert(kernel: &mut Kernel, block: &mut Vec<Statement>) {
    for mut statement in take(block) {
        statement.blocks_mut().for_each(|inner| convert(kernel, inner));
        match statement {
            Statement::If(condition, then, otherwise)
                if then.len() + otherwise.len() <= MOST_STATEMENTS
                    && then.iter().chain(&otherwise).all(|inner| may_speculate(kernel, inner)) =>
            {
                let sides = [then, otherwise].map(|side| speculate(side, block));
                merge(kernel, condition, &sides, block);
            }
            other => block.push(other),
        }
    }
}

fn may_speculate(kernel: &Kernel, statement: &Statement) -> bool {
    match statement {
        Statement::Assign(slot, value) => {
            let is_scalar = slot.dynamic.is_none() && kernel.variables[slot.variable.0].length == 1;
            is_scalar && !kernel.type_of(*value).is_float()
        }
        Statement::Define(_, Expression::Variable(slot)) => slot.dynamic.is_none(),
        Statement::Define(_, expression) => is_cheap(expression),
        _ => false,
    }
}

/// Whether an expression takes only a few instructions, and is safe to execute with any operands.
pub(crate) fn is_cheap(expression: &Expression) -> bool {
    match expression {
        Expression::Binary(BinaryOperator::Divide | BinaryOperator::Remainder, ..)
        | Expression::Exact(..) => false,
        Expression::Math(function, _) => {
            matches!(function, MathFunction::Abs | MathFunction::Min | MathFunction::Max)
        }
        other => other.is_pure(),
    }
}

/// Moves the definitions of one side to `output`, and returns the value that the side would leave
/// in each variable that it assigns to.
fn speculate(side: Vec<Statement>, output: &mut Vec<Statement>) -> BTreeMap<VariableId, ValueId> {
    let mut assigned = BTreeMap::new();
    for statement in side {
        match statement {
            Statement::Assign(slot, value) => drop(assigned.insert(slot.variable, value)),
            Statement::Define(value, Expression::Variable(slot))
                if assigned.contains_key(&slot.variable) =>
            {
                output.push(Statement::Define(value, Expression::Cast(assigned[&slot.variable])));
            }
            other => output.push(other),
        }
    }
    assigned
}

/// Assigns to each variable a select between the values that the two sides would leave in it.
fn merge(
    kernel: &mut Kernel,
    condition: ValueId,
    sides: &[BTreeMap<VariableId, ValueId>; 2],
    output: &mut Vec<Statement>,
) {
    let only_second = sides[1].keys().filter(|variable| !sides[0].contains_key(variable));
    for &variable in sides[0].keys().chain(only_second) {
        let ty = kernel.variables[variable.0].ty;
        let [then, otherwise] = sides.each_ref().map(|side| {
            let unchanged = || define(kernel, ty, Expression::Variable(variable.into()), output);
            side.get(&variable).copied().unwrap_or_else(unchanged)
        });
        let chosen = define(kernel, ty, Expression::Select(condition, then, otherwise), output);
        output.push(Statement::Assign(variable.into(), chosen));
    }
}
