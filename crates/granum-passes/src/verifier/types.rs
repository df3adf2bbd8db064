//! The verifier's rules for the types in one statement, and for the variables and elements that it
//! accesses. The caller has already checked that the statement's values exist.

use granum_ir::BinaryOperator::{self, *};
use granum_ir::ScalarType::{self, Bool, I32, I64, U8, U32, U64};
use granum_ir::{
    AtomicOperator, Element, Expression, Indices, Kernel, MathFunction, Mode, Slot, Statement,
    UnaryOperator, ValueId, Variable, VariableId, ViewId, ViewParameter,
};

use super::{Outcome, require};
use crate::arithmetic::wrapped;

const MISMATCH: &str = "the types do not agree";

pub(super) fn statement(kernel: &Kernel, statement: &Statement) -> Outcome {
    let ty = |value: &ValueId| kernel.type_of(*value);
    let agrees = match statement {
        Statement::Define(value, definition) => return expression(kernel, definition, ty(value)),
        Statement::Assign(place, value) => return slot(kernel, *place, ty(value)),
        Statement::Store(place, value) => {
            let is_writable = view(kernel, place.view)?.mode != Mode::Read;
            require(is_writable, "a View that is only read is written")?;
            return element(kernel, place, ty(value));
        }
        Statement::Check(condition, _)
        | Statement::Agree(condition, _)
        | Statement::If(condition, ..) => ty(condition) == Bool,
        Statement::Print(message, values) => {
            kernel.messages.get(*message).ok_or("a message does not exist")?.words == values.len()
        }
        Statement::Call(function, arguments, results) => {
            let callee = &kernel.functions[function.0];
            for (result, value) in results.iter().zip(&callee.results) {
                slot(kernel, (*result).into(), ty(value))?;
            }
            results.len() == callee.results.len()
                && arguments.iter().map(ty).eq(callee.parameters.iter().map(ty))
        }
        Statement::Switch(tested, cases) => {
            let mut words = cases.iter().flat_map(|(words, _)| words);
            ty(tested).is_integer() && words.all(|word| is_word(*word, ty(tested)))
        }
        Statement::For(head, _) => {
            matches!(head.comparison, Less | LessOrEqual | Greater | GreaterOrEqual)
                && ty(&head.counter).is_integer()
                && ty(&head.start) == ty(&head.counter)
                && ty(&head.limit) == ty(&head.counter)
                && ty(&head.step).is_integer()
        }
        Statement::Exchange(pairs, rank) => {
            ty(rank).is_integer()
                && pairs.iter().all(|(received, offered)| ty(received) == ty(offered))
        }
        Statement::Block(..)
        | Statement::Loop(..)
        | Statement::Break(_)
        | Statement::Continue(_)
        | Statement::Barrier
        | Statement::Lanes(_)
        | Statement::Guarded(_) => true,
    };
    require(agrees, MISMATCH)
}

fn expression(kernel: &Kernel, expression: &Expression, result: ScalarType) -> Outcome {
    let ty = |value: &ValueId| kernel.type_of(*value);
    let agrees = match expression {
        Expression::Constant(constant) => constant.ty == result && is_word(constant.word, result),
        Expression::Variable(place) => return slot(kernel, *place, result),
        Expression::Unary(UnaryOperator::Negate, operand) => {
            ty(operand) == result && result != Bool
        }
        Expression::Unary(UnaryOperator::Not, operand) => {
            ty(operand) == result && !result.is_float()
        }
        Expression::Binary(operator, left, right) => binary(*operator, ty(left), ty(right), result),
        Expression::Exact(operator, left, right) => {
            matches!(operator, Add | Subtract | Multiply)
                && [ty(left), ty(right), result] == [I32; 3]
        }
        Expression::Select(condition, then, otherwise) => {
            ty(condition) == Bool && ty(then) == result && ty(otherwise) == result
        }
        Expression::Cast(source) => result != Bool || ty(source) == Bool,
        Expression::Bits(source) => ty(source).size() == result.size(),
        Expression::Math(function, arguments) => {
            math(*function, &arguments.iter().map(ty).collect::<Vec<_>>(), result)
        }
        Expression::Extent(view, number) => {
            dimension(kernel, *view, *number)?;
            result == U64
        }
        Expression::Origin(view, number) => {
            dimension(kernel, *view, *number)?;
            result == I64
        }
        Expression::Within(index, indices) => {
            match indices {
                Indices::View(view, number) => dimension(kernel, *view, *number)?,
                Indices::Below(length) => require(ty(length) == U64, MISMATCH)?,
            }
            ty(index).is_integer() && result == Bool
        }
        Expression::Showing(_) => result == Bool,
        Expression::Load(place) => return element(kernel, place, result),
        Expression::Atomic(operator, place, operands) => {
            element(kernel, place, result)?;
            let count = if *operator == AtomicOperator::CompareExchange { 2 } else { 1 };
            operands.len() == count && operands.iter().all(|operand| ty(operand) == result)
        }
        Expression::Query(_) => result == U64,
        Expression::Shuffle(value, lane) => ty(value) == result && ty(lane).is_integer(),
        Expression::Peers(bucket) => ty(bucket) == U8 && result == U32,
    };
    require(agrees, MISMATCH)
}

fn binary(
    operator: BinaryOperator,
    left: ScalarType,
    right: ScalarType,
    result: ScalarType,
) -> bool {
    match operator {
        ShiftLeft | ShiftRight => left == result && left.is_integer() && right.is_integer(),
        And | Or | Xor => left == right && left == result && !left.is_float(),
        Add | Subtract | Multiply | Divide | Remainder => {
            left == right && left == result && left != Bool
        }
        _ => left == right && result == Bool,
    }
}

fn math(function: MathFunction, arguments: &[ScalarType], result: ScalarType) -> bool {
    use MathFunction::*;

    let Some(&receiver) = arguments.first() else { return false };
    let takes_integers = matches!(function, Abs | Signum | Min | Max);
    let expected: &[_] = match function {
        Powi => &[receiver, I32],
        Min | Max | Copysign | Atan2 | Hypot | Powf => &[receiver; 2],
        MulAdd => &[receiver; 3],
        _ => &[receiver],
    };
    let gives = if matches!(function, IsNan | IsFinite | IsInfinite) { Bool } else { receiver };
    (receiver.is_float() || takes_integers && receiver.is_integer())
        && arguments == expected
        && result == gives
}

/// Whether a 64-bit word is the canonical form of a value of type `ty`: sign-extended for a signed
/// integer, and zero-extended otherwise.
fn is_word(word: u64, ty: ScalarType) -> bool {
    wrapped(word.into(), ty) as u64 == word
}

/// Checks an access to a variable. A dynamic position is checked at run time, so it may even index
/// an empty array.
fn slot(kernel: &Kernel, slot: Slot, ty: ScalarType) -> Outcome {
    let variable = variable(kernel, slot.variable)?;
    require(variable.ty == ty && is_displacement(kernel, slot.dynamic), MISMATCH)?;
    let is_inside = slot.dynamic.is_some() || slot.position < variable.length;
    require(is_inside, "a position lies outside its variable")
}

fn element(kernel: &Kernel, element: &Element, ty: ScalarType) -> Outcome {
    let view = view(kernel, element.view)?;
    require(element.indices.len() == view.rank, "an element has the wrong number of indices")?;
    let has_integers = element.indices.iter().all(|index| kernel.type_of(*index).is_integer());
    require(has_integers && is_displacement(kernel, element.dynamic), MISMATCH)?;
    if element.dynamic.is_some() {
        return Ok(());
    }
    let is_inside = element.offset.saturating_add(ty.size()) <= view.size;
    require(is_inside, "an offset lies outside its element")?;
    require(view.size != view.scalar.size() || view.scalar == ty, MISMATCH)
}

fn is_displacement(kernel: &Kernel, dynamic: Option<ValueId>) -> bool {
    dynamic.is_none_or(|value| matches!(kernel.type_of(value), I32 | U32))
}

pub(super) fn dimension(kernel: &Kernel, id: ViewId, dimension: usize) -> Outcome {
    require(dimension < view(kernel, id)?.rank, "a dimension does not exist")
}

fn view(kernel: &Kernel, view: ViewId) -> Result<&ViewParameter, &'static str> {
    kernel.views.get(view.0).ok_or("a View does not exist")
}

pub(super) fn variable(kernel: &Kernel, variable: VariableId) -> Result<&Variable, &'static str> {
    kernel.variables.get(variable.0).ok_or("a variable does not exist")
}
