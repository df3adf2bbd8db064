//! Floating-point contraction: turns `a * b + c` into a fused multiply-add, which rounds only once.
//!
//! The pass counts the uses of each value, and then rewrites each floating-point sum or difference
//! that has a product as an operand. The product is left for dead code elimination.
//!
//! The device's compiler is told not to contract anything, because its choices would depend on
//! which bounds checks remain. This pass runs before interval analysis removes any check, so the
//! versions of a kernel (which differ in their remaining checks) have bitwise identical results.

use std::mem::take;

use granum_ir::BinaryOperator::{Add, Multiply, Subtract};
use granum_ir::{Expression, Function, Kernel, MathFunction, Statement, UnaryOperator, ValueId};
use rustc_hash::FxHashMap;

use crate::{Definitions, define};

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function) {
    let mut uses = FxHashMap::default();
    function.visit(&mut |statement| {
        statement.operands(&mut |operand| *uses.entry(*operand).or_default() += 1)
    });
    Contraction { definitions: Definitions::of(function), kernel, uses }.block(&mut function.body);
}

struct Contraction<'a> {
    kernel: &'a mut Kernel,
    definitions: Definitions,
    uses: FxHashMap<ValueId, usize>,
}

impl Contraction<'_> {
    fn block(&mut self, block: &mut Vec<Statement>) {
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.block(inner));
            if let Statement::Define(value, expression) = &mut statement
                && self.kernel.type_of(*value).is_float()
                && let Some(fused) = self.fused(expression, block)
            {
                *expression = fused;
            }
            block.push(statement);
        }
    }

    /// Returns the fused form of `sum`, if it has one. If both operands are products, the product
    /// with fewer uses is fused, since it is the more likely to become dead code.
    fn fused(&mut self, sum: &Expression, block: &mut Vec<Statement>) -> Option<Expression> {
        let Expression::Binary(operator @ (Add | Subtract), left, right) = *sum else {
            return None;
        };
        let factors = |product: ValueId| match *self.definitions.get(product)? {
            Expression::Binary(Multiply, first, second) => {
                Some((self.uses[&product], [first, second]))
            }
            _ => None,
        };
        // A candidate has its product's use count, the three operands of the multiply-add, and the
        // position of the operand that must be negated if `sum` is a subtraction.
        let candidates = [(left, right, 2), (right, left, 0)].into_iter().filter_map(
            |(product, addend, negated)| {
                factors(product)
                    .map(|(uses, [first, second])| (uses, vec![first, second, addend], negated))
            },
        );
        let (_, mut operands, negated) = candidates.min_by_key(|(uses, ..)| *uses)?;
        if operator == Subtract {
            let negation = Expression::Unary(UnaryOperator::Negate, operands[negated]);
            operands[negated] = define(self.kernel, self.kernel.type_of(left), negation, block);
        }
        Some(Expression::Math(MathFunction::MulAdd, operands))
    }
}
