//! Integer narrowing: computes indices and counts loops in 32 bits, where [interval
//! analysis](crate::ranges) has proved that 32 bits are enough.
//!
//! 1. [`candidates`] selects the values that are worth narrowing, and the analysis tries to prove
//!    that each fits in an `i32`.
//! 2. [`apply`] casts the operands of each proved value to 32 bits, computes the value there, and
//!    casts the result back to its original type. It narrows loop counters and variables too.
//! 3. Value numbering then removes the casts between two narrowed operations.
//!
//! Narrowed sums, differences and products become [`Expression::Exact`], that is, known not to
//! overflow. That lets a device's compiler fold them into addresses and step pointers through
//! loops.

use std::mem::take;

use granum_ir::BinaryOperator::{Add, Divide, Multiply, Remainder, Subtract};
use granum_ir::ScalarType::{I32, U32};
use granum_ir::{
    Contents, Expression, Function, Kernel, MathFunction, Statement, UnaryOperator, ValueId,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::proof::Claims;
use crate::ranges::Claim;
use crate::{Definitions, define, steering};

/// Returns the values that are worth narrowing: those from which indices and loop bounds are
/// computed, and the comparisons, divisions and conversions to floats that use only such values.
/// Other integers are data, whose magnitude in one launch says nothing about the next launch.
pub(crate) fn candidates(kernel: &Kernel) -> FxHashSet<ValueId> {
    let definitions = Definitions::of_kernel(kernel);
    let mut sources = index_sources(kernel, &definitions);
    sources.extend(&kernel.index);
    let mut candidates = FxHashSet::default();
    let mut consider = |statement: &Statement| match statement {
        Statement::For(head, _) => _ = candidates.insert(head.counter),
        Statement::Define(value, expression) => {
            let mut is_derived = match expression {
                Expression::Binary(operator, ..) => {
                    operator.is_comparison() || matches!(operator, Divide | Remainder)
                }
                other => matches!(
                    other,
                    Expression::Constant(_) | Expression::Extent(..) | Expression::Cast(_)
                ),
            };
            expression.operands(&mut |operand| is_derived &= sources.contains(operand));
            if is_derived {
                sources.insert(*value);
            }
            if sources.contains(value) && gains(kernel, *value, expression) {
                candidates.insert(*value);
            }
        }
        _ => {}
    };
    kernel.all_functions().for_each(|function| function.visit(&mut consider));
    candidates
}

/// Returns the integers and conditions on which an index, or a loop's bounds or step, depends.
fn index_sources(kernel: &Kernel, definitions: &Definitions) -> FxHashSet<ValueId> {
    let mut heads = Vec::new();
    let mut note = |statement: &Statement| {
        if let Statement::For(head, _) = statement {
            heads.extend([head.counter, head.start, head.limit, head.step]);
        }
    };
    kernel.all_functions().for_each(|function| function.visit(&mut note));
    steering::sources(kernel, definitions, heads, |value| !kernel.type_of(value).is_float())
}

/// Whether narrowing would make an expression less expensive, or mark it as free of overflow.
fn gains(kernel: &Kernel, value: ValueId, expression: &Expression) -> bool {
    let ty = kernel.type_of(value);
    let is_wide = |value| kernel.type_of(value).is_integer() && kernel.type_of(value).size() == 8;
    match *expression {
        Expression::Binary(Add | Subtract | Multiply, ..) => ty.is_integer() && ty.size() >= 4,
        Expression::Binary(_, left, _) => is_wide(left),
        Expression::Cast(source) => ty.is_float() && is_wide(source),
        Expression::Variable(slot) => {
            let variable = &kernel.variables[slot.variable.0];
            is_wide(value) && variable.length == 1 && variable.contents == Contents::Zeros
        }
        Expression::Select(..)
        | Expression::Unary(UnaryOperator::Negate, _)
        | Expression::Math(MathFunction::Abs | MathFunction::Min | MathFunction::Max, _) => {
            is_wide(value)
        }
        _ => false,
    }
}

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, claims: &Claims) {
    // A variable is narrowed if every value that is read from it fits. An assigned value that is
    // never read may be truncated without harm.
    let mut fitting: FxHashMap<VariableId, bool> = FxHashMap::default();
    function.visit(&mut |statement| match statement {
        Statement::Define(value, Expression::Variable(slot)) => {
            *fitting.entry(slot.variable).or_insert(true) &= claims.contains(&Claim::Fits(*value));
        }
        Statement::Call(_, _, results) => {
            fitting.extend(results.iter().map(|result| (*result, false)))
        }
        _ => {}
    });
    fitting.retain(|_, fits| *fits);
    fitting.keys().for_each(|variable| kernel.variables[variable.0].ty = I32);
    Narrowing { kernel, claims, variables: &fitting }.block(&mut function.body);
}

struct Narrowing<'a> {
    kernel: &'a mut Kernel,
    claims: &'a Claims,
    /// The variables that have become `i32`.
    variables: &'a FxHashMap<VariableId, bool>,
}

impl Narrowing<'_> {
    fn block(&mut self, block: &mut Vec<Statement>) {
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.block(inner));
            match &mut statement {
                Statement::Assign(slot, value) if self.variables.contains_key(&slot.variable) => {
                    *value = define(self.kernel, I32, Expression::Cast(*value), block);
                }
                Statement::Define(_, Expression::Variable(slot))
                    if !self.variables.contains_key(&slot.variable) => {}
                Statement::Define(value, expression)
                    if self.claims.contains(&Claim::Fits(*value)) =>
                {
                    *expression =
                        Expression::Cast(self.narrowed(expression.clone(), *value, block));
                }
                Statement::For(head, body) if self.claims.contains(&Claim::Fits(head.counter)) => {
                    for operand in [&mut head.start, &mut head.limit, &mut head.step] {
                        *operand = define(self.kernel, I32, Expression::Cast(*operand), block);
                    }
                    let counter = self.kernel.new_value(I32);
                    self.kernel.values[counter.0].name = self.kernel.values[head.counter.0].name;
                    body.insert(0, Statement::Define(head.counter, Expression::Cast(counter)));
                    head.counter = counter;
                    head.is_exact = true;
                }
                _ => {}
            }
            block.push(statement);
        }
    }

    /// Appends a 32-bit computation of `value`'s expression to `block`, and returns the new value.
    fn narrowed(
        &mut self,
        mut expression: Expression,
        value: ValueId,
        block: &mut Vec<Statement>,
    ) -> ValueId {
        let ty = self.kernel.type_of(value);
        // An unsigned division is less expensive than a signed one.
        let is_unsigned_division =
            matches!(expression, Expression::Binary(Divide | Remainder, ..)) && !ty.is_signed();
        let narrow = if is_unsigned_division { U32 } else { I32 };
        expression.operands_mut(&mut |operand| {
            if self.kernel.type_of(*operand).is_integer() {
                *operand = define(self.kernel, narrow, Expression::Cast(*operand), block);
            }
        });
        if let Expression::Binary(operator @ (Add | Subtract | Multiply), left, right) = expression
        {
            expression = Expression::Exact(operator, left, right);
        }
        define(self.kernel, if ty.is_integer() { narrow } else { ty }, expression, block)
    }
}
