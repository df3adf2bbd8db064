//! Optimisation barriers for approximate functions: keeps a device's compiler from constant-folding
//! `exp`, `powf` and the like.
//!
//! The compiler may round such a function differently from the device. A schedule can turn a loop
//! counter or an extent into a constant, and fusion can do the same to a View's element, yet the
//! results must stay bitwise identical.
//!
//! One forward walk classifies each value as never constant, always constant, or neither. An
//! argument of the third kind is combined with [`Query::Zero`], a zero whose value is unknown to
//! the compiler.

use std::mem::take;

use granum_ir::{
    BinaryOperator, Captured, Expression, Function, Kernel, MathFunction, Mode, Query, ScalarType,
    Statement, ValueId,
};
use rustc_hash::FxHashSet;

use crate::define;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function) {
    let captured_floats = kernel.captures.iter().filter_map(|captured| match *captured {
        Captured::Scalar(value) if kernel.type_of(value).is_float() => Some(value),
        _ => None,
    });
    let mut opacity = Opacity { data: captured_floats.collect(), literals: FxHashSet::default() };
    opacity.block(kernel, &mut function.body);
}

/// Whether a floating-point function is approximate, so that its last bits may differ between
/// implementations.
pub(crate) fn is_approximate(function: MathFunction) -> bool {
    use MathFunction::*;

    let rounds = matches!(function, Floor | Ceil | Round | Trunc);
    let tests = matches!(function, IsNan | IsFinite | IsInfinite);
    let picks = matches!(function, Abs | Signum | Min | Max | Copysign);
    !(rounds || tests || picks || matches!(function, Recip | Sqrt | Powi | MulAdd))
}

struct Opacity {
    /// The values that are not constant under any schedule.
    data: FxHashSet<ValueId>,
    /// The values that are constant under every schedule.
    literals: FxHashSet<ValueId>,
}

impl Opacity {
    fn block(&mut self, kernel: &mut Kernel, block: &mut Vec<Statement>) {
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.block(kernel, inner));
            if let Statement::Define(value, expression) = &mut statement {
                if let Expression::Math(function, arguments) = expression
                    && is_approximate(*function)
                {
                    for argument in arguments {
                        if !self.data.contains(argument) && !self.literals.contains(argument) {
                            *argument = hidden(kernel, *argument, block);
                            self.data.insert(*argument);
                        }
                    }
                }
                self.classify(kernel, *value, expression);
            }
            block.push(statement);
        }
    }

    fn classify(&mut self, kernel: &Kernel, value: ValueId, expression: &Expression) {
        let mut operands = Vec::new();
        expression.operands(&mut |operand| operands.push(*operand));
        let is_data = match expression {
            // The compiler may know what the item has stored in its own elements.
            Expression::Load(element) => kernel.views[element.view.0].mode != Mode::Own,
            Expression::Atomic(..) | Expression::Query(Query::Zero) => true,
            Expression::Variable(_) | Expression::Within(..) | Expression::Showing(_) => false,
            Expression::Select(_, then, otherwise) => {
                self.data.contains(then) && self.data.contains(otherwise)
            }
            // An integer operation can turn data into a constant, as in `x * k` or `x.powi(k)` when
            // `k` becomes zero, or `x - y` when both are equal. An operation on floats alone
            // cannot.
            _ => {
                let open = || operands.iter().filter(|operand| !self.literals.contains(operand));
                let is_float = |value: &ValueId| kernel.type_of(*value).is_float();
                let cannot_cancel = open().count() == 1 || open().chain([&value]).all(is_float);
                cannot_cancel && open().any(|operand| self.data.contains(operand))
            }
        };
        let is_computed = expression.is_pure()
            && !operands.is_empty()
            && !matches!(expression, Expression::Within(..) | Expression::Showing(_));
        if is_data {
            self.data.insert(value);
        } else if matches!(expression, Expression::Constant(_))
            || is_computed && operands.iter().all(|operand| self.literals.contains(operand))
        {
            self.literals.insert(value);
        }
    }
}

/// Returns a copy of `float` that the device's compiler cannot treat as a constant. The opaque zero
/// is combined with `|`, because a fused kernel may hide a value twice and two `^` would cancel.
fn hidden(kernel: &mut Kernel, float: ValueId, block: &mut Vec<Statement>) -> ValueId {
    let ty = kernel.type_of(float);
    let word = if ty == ScalarType::F32 { ScalarType::U32 } else { ScalarType::U64 };
    let zero = define(kernel, ScalarType::U64, Expression::Query(Query::Zero), block);
    let zero = define(kernel, word, Expression::Cast(zero), block);
    let bits = define(kernel, word, Expression::Bits(float), block);
    let mixed = define(kernel, word, Expression::Binary(BinaryOperator::Or, bits, zero), block);
    define(kernel, ty, Expression::Bits(mixed), block)
}
