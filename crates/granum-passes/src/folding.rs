//! Constant folding and algebraic simplification of single expressions. [Value
//! numbering](crate::numbering) calls the folder on each definition until nothing changes.
//!
//! Floating-point arithmetic is folded only where every device would round it as the host does.

use granum_ir::{
    BinaryOperator, Constant, Contents, Element, Expression, Indices, Kernel, MathFunction,
    ScalarType, Slot, UnaryOperator, ValueId, Variant,
};

use crate::Definitions;
use crate::arithmetic::{binary, float_binary, wrapped};

/// A simpler form of an expression.
pub(crate) enum Folded {
    /// The expression equals a value that is already defined.
    Value(ValueId),
    /// The expression equals this simpler expression, which may fold further.
    Expression(Expression),
}

/// The context that folding reads.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) variant: &'a Variant,
    pub(crate) definitions: &'a Definitions,
}

impl Folder<'_> {
    /// Returns a simpler form of an expression whose result has type `ty`, if there is one.
    pub(crate) fn fold(self, expression: &Expression, ty: ScalarType) -> Option<Folded> {
        let integer = |value| self.definitions.integer(value);
        match *expression {
            Expression::Unary(UnaryOperator::Negate, operand) => literal(-integer(operand)?, ty),
            Expression::Unary(UnaryOperator::Not, operand) => literal(!integer(operand)?, ty),
            Expression::Binary(operator, left, right)
            | Expression::Exact(operator, left, right) => self.binary(operator, left, right, ty),
            Expression::Math(function, ref arguments) => {
                let first = integer(arguments[0])?;
                match function {
                    MathFunction::Abs => literal(first.abs(), ty),
                    MathFunction::Min => literal(first.min(integer(arguments[1])?), ty),
                    MathFunction::Max => literal(first.max(integer(arguments[1])?), ty),
                    _ => None,
                }
            }
            Expression::Select(condition, then, otherwise) => {
                self.select(condition, then, otherwise, ty)
            }
            Expression::Cast(source) => self.cast(source, ty),
            Expression::Within(index, indices) => self.within(index, indices),
            Expression::Variable(slot) => match &self.kernel.variables[slot.variable.0].contents {
                Contents::Table(words) if slot.dynamic.is_none() => {
                    let word = *words.get(slot.position)?;
                    Some(Folded::Expression(Expression::Constant(Constant { ty, word })))
                }
                _ => None,
            },
            Expression::Origin(view, _) if !self.kernel.views[view.0].offset => literal(0, ty),
            Expression::Extent(view, dimension) => {
                let (_, extents) = self.variant.shapes.get(view.0)?.as_ref()?;
                literal(extents[dimension] as i128, ty)
            }
            _ => None,
        }
    }

    fn binary(
        self,
        operator: BinaryOperator,
        left: ValueId,
        right: ValueId,
        ty: ScalarType,
    ) -> Option<Folded> {
        use BinaryOperator::*;

        if ty.is_float() {
            let [first, second] = [left, right].map(|value| self.definitions.constant(value));
            let result = float_binary(operator, first?, second?)?;
            return Some(Folded::Expression(Expression::Constant(result)));
        }
        let is_bool = ty == ScalarType::Bool;
        match (operator, self.definitions.integer(left), self.definitions.integer(right)) {
            (_, Some(first), Some(second)) => {
                literal(binary(operator, first, second, self.kernel.type_of(left))?, ty)
            }
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, _, Some(0))
            | (Multiply | Divide, _, Some(1))
            | (Multiply | And, Some(0), _) => Some(Folded::Value(left)),
            (Add | Or | Xor, Some(0), _)
            | (Multiply, Some(1), _)
            | (Multiply | And, _, Some(0)) => Some(Folded::Value(right)),
            (And, _, Some(1)) | (Or, Some(1), _) if is_bool => Some(Folded::Value(left)),
            (And, Some(1), _) | (Or, _, Some(1)) if is_bool => Some(Folded::Value(right)),
            _ => None,
        }
    }

    fn select(
        self,
        condition: ValueId,
        then: ValueId,
        otherwise: ValueId,
        ty: ScalarType,
    ) -> Option<Folded> {
        let integer = |value| self.definitions.integer(value);
        let logic = |operator, other| {
            Some(Folded::Expression(Expression::Binary(operator, condition, other)))
        };
        match integer(condition) {
            Some(truth) => Some(Folded::Value(if truth == 1 { then } else { otherwise })),
            None if then == otherwise => Some(Folded::Value(then)),
            None if ty != ScalarType::Bool => None,
            None if integer(otherwise) == Some(0) => logic(BinaryOperator::And, then),
            None if integer(then) == Some(1) => logic(BinaryOperator::Or, otherwise),
            None => None,
        }
    }

    fn cast(self, source: ValueId, ty: ScalarType) -> Option<Folded> {
        let from = self.kernel.type_of(source);
        if from == ty {
            return Some(Folded::Value(source));
        }
        if !ty.is_integer() || from.is_float() {
            return None;
        }
        match *self.definitions.get(source)? {
            // Two casts become one if the outer cast keeps no more bits than the inner cast
            // produced.
            Expression::Cast(inner)
                if ty.size() <= from.size() && !self.kernel.type_of(inner).is_float() =>
            {
                Some(Folded::Expression(Expression::Cast(inner)))
            }
            _ => literal(self.definitions.integer(source)?, ty),
        }
    }

    /// Simplifies a bounds test. The test never folds to `false`, because a failing check takes the
    /// index and the extent for its report from this expression.
    fn within(self, index: ValueId, indices: Indices) -> Option<Folded> {
        let below = |length: Option<i128>| {
            self.definitions
                .integer(index)
                .zip(length)
                .is_some_and(|(index, length)| (0..length).contains(&index))
        };
        let (holds, starts_at_zero) = match indices {
            Indices::Below(length) => (below(self.definitions.integer(length)), true),
            Indices::View(view, dimension) => {
                let is_own = self.kernel.index.get(dimension) == Some(&index);
                (is_own && self.variant.views[view.0].covered, !self.kernel.views[view.0].offset)
            }
        };
        if holds {
            return literal(1, ScalarType::Bool);
        }
        let narrow = self.before_widening(index).filter(|_| starts_at_zero)?;
        Some(Folded::Expression(Expression::Within(narrow, indices)))
    }

    /// Returns the narrower integer from which a 64-bit index was cast, if there is one. Both
    /// extend to the same 64-bit word, so both pass the same bounds tests when the valid indices
    /// start at zero.
    fn before_widening(self, index: ValueId) -> Option<ValueId> {
        let Expression::Cast(source) = *self.definitions.get(index)? else { return None };
        let from = self.kernel.type_of(source);
        (from.is_integer() && from.size() < 8 && self.kernel.type_of(index).size() == 8)
            .then_some(source)
    }

    /// Folds a constant array index into the slot's fixed position.
    ///
    /// An out-of-bounds constant can only follow a check that fails. It is left as a dynamic index,
    /// so that the generated source never names a position outside the array.
    pub(crate) fn slot(self, slot: &mut Slot) {
        let length = self.kernel.variables[slot.variable.0].length;
        self.settle(&mut slot.position, &mut slot.dynamic, length);
    }

    /// Folds a constant byte offset into the element's fixed offset, as [`slot`](Self::slot) does
    /// for an array, and removes the widening casts from the element's indices.
    pub(crate) fn element(self, element: &mut Element) {
        self.settle(
            &mut element.offset,
            &mut element.dynamic,
            self.kernel.views[element.view.0].size,
        );
        for index in &mut element.indices {
            *index = self.before_widening(*index).unwrap_or(*index);
        }
    }

    /// Adds `dynamic` to `fixed` if it is a constant and the sum is in `0..end`.
    fn settle(self, fixed: &mut usize, dynamic: &mut Option<ValueId>, end: usize) {
        let sum = dynamic
            .and_then(|value| self.definitions.integer(value))
            .map(|more| *fixed as i128 + more);
        if let Some(sum) = sum.filter(|sum| (0..end as i128).contains(sum)) {
            (*fixed, *dynamic) = (sum as usize, None);
        }
    }
}

fn literal(number: i128, ty: ScalarType) -> Option<Folded> {
    Some(Folded::Expression(integer_constant(number, ty)))
}

/// Returns the literal of type `ty` (an integer type or `bool`) that has the low bits of `number`.
pub(crate) fn integer_constant(number: i128, ty: ScalarType) -> Expression {
    Expression::Constant(Constant { ty, word: wrapped(number, ty) as u64 })
}
