//! Scalar promotion (register promotion): while a loop reads and writes one element of a View,
//! keeps that element in a variable.
//!
//! The pass applies only to elements that the item owns, so nothing else can observe them
//! meanwhile.
//!
//! 1. The element is loaded before the loop, if its indices are in bounds.
//! 2. The loop's loads and stores of it become reads of and assignments to the variable. The checks
//!    of its indices stay where they are.
//! 3. The variable is stored back on every way out of the loop, including a failing check.

use std::mem::take;

use granum_ir::{
    Aliasing, BinaryOperator, Element, Expression, Function, Indices, Kernel, Label, Mode,
    ScalarType, Statement, ValueId, VariableId, Variant, ViewId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::folding::integer_constant;
use crate::selects::is_cheap;
use crate::{Definitions, define};

/// The maximum number of scalars of one View that a loop keeps in registers.
const MOST_SCALARS: usize = 32;
/// The longest chain of definitions that is copied out of a loop to compute an index before the
/// loop.
const DEPTH: usize = 6;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant) {
    Promotion { definitions: Definitions::of(function), kernel, variant }.block(&mut function.body);
}

struct Promotion<'a> {
    kernel: &'a mut Kernel,
    variant: &'a Variant,
    definitions: Definitions,
}

/// A scalar of an element that is kept in a variable.
struct Kept {
    /// The element, with the index values that the loop's body uses.
    inside: Element,
    /// The same element, with index values that are defined before the loop.
    outside: Element,
    /// A condition that is true if the element's indices are in bounds.
    exists: ValueId,
    variable: VariableId,
}

impl Promotion<'_> {
    /// Promotes elements in the loops of a block. Outer loops are tried first, since they save the
    /// most accesses.
    fn block(&mut self, block: &mut Vec<Statement>) {
        for mut statement in take(block) {
            let kept =
                if statement.is_loop() { self.load_before(&statement, block) } else { Vec::new() };
            if !kept.is_empty() {
                let mut labels = FxHashSet::default();
                statement.visit(&mut |inner| labels.extend(inner.label()));
                statement.blocks_mut().for_each(|body| self.rewrite(body, &kept, &labels));
            }
            statement.blocks_mut().for_each(|inner| self.block(inner));
            block.push(statement);
            self.store_back(&kept, block);
        }
    }

    /// Appends to `block` the loads of the scalars that the loop `repeat` can keep in variables,
    /// and returns those scalars.
    fn load_before(&mut self, repeat: &Statement, block: &mut Vec<Statement>) -> Vec<Kept> {
        if repeat.any(&|inner| matches!(inner, Statement::Call(..))) {
            return Vec::new();
        }
        let mut inner_values = FxHashSet::default();
        repeat.visit(&mut |inner| inner_values.extend(inner.defined()));
        let mut copies = FxHashMap::default();
        let mut kept = Vec::new();
        for view in (0..self.kernel.views.len()).map(ViewId) {
            for (inside, ty) in self.promotable(repeat, view, &inner_values).unwrap_or_default() {
                let mut outside = inside.clone();
                let mut exists = define(
                    self.kernel,
                    ScalarType::Bool,
                    integer_constant(1, ScalarType::Bool),
                    block,
                );
                for (dimension, index) in outside.indices.iter_mut().enumerate() {
                    *index = self.copy(*index, &inner_values, &mut copies, block);
                    let within = Expression::Within(*index, Indices::View(view, dimension));
                    let within = define(self.kernel, ScalarType::Bool, within, block);
                    let both = Expression::Binary(BinaryOperator::And, exists, within);
                    exists = define(self.kernel, ScalarType::Bool, both, block);
                }
                let variable = self.kernel.new_variable(ty, 1);
                self.kernel.variables[variable.0].name = self.kernel.views[view.0].name;
                let mut load = Vec::new();
                let value = define(self.kernel, ty, Expression::Load(outside.clone()), &mut load);
                load.push(Statement::Assign(variable.into(), value));
                block.push(Statement::If(exists, load, Vec::new()));
                kept.push(Kept { inside, outside, exists, variable });
            }
        }
        kept
    }

    /// Returns the scalars of `view` that a loop accesses, if they can all be promoted. The loop
    /// must both load from and store to the View, and each scalar must be the same in every
    /// iteration and provably distinct from the others.
    fn promotable(
        &self,
        repeat: &Statement,
        view: ViewId,
        inner_values: &FxHashSet<ValueId>,
    ) -> Option<Vec<(Element, ScalarType)>> {
        if self.kernel.views[view.0].mode != Mode::Own
            || self.variant.views[view.0].aliasing != Aliasing::None
        {
            return None;
        }
        let mut accesses = Vec::new();
        repeat.visit(&mut |inner| match inner {
            Statement::Store(element, value) if element.view == view => {
                accesses.push((element, *value, true))
            }
            Statement::Define(value, Expression::Load(element)) if element.view == view => {
                accesses.push((element, *value, false))
            }
            _ => {}
        });
        let mut scalars: Vec<(Element, ScalarType)> = Vec::new();
        for (element, value, _) in &accesses {
            if scalars.iter().any(|(known, _)| known == *element) {
                continue;
            }
            let is_fixed = element.dynamic.is_none()
                && element
                    .indices
                    .iter()
                    .all(|index| self.is_invariant(*index, inner_values, DEPTH));
            if !is_fixed
                || scalars.len() == MOST_SCALARS
                || scalars.iter().any(|(known, _)| self.may_be_same(known, element))
            {
                return None;
            }
            scalars.push(((*element).clone(), self.kernel.type_of(*value)));
        }
        let has = |stores| accesses.iter().any(|(.., is_store)| *is_store == stores);
        (has(true) && has(false)).then_some(scalars)
    }

    fn may_be_same(&self, one: &Element, other: &Element) -> bool {
        let differ = |(left, right): (&ValueId, &ValueId)| {
            self.definitions
                .integer(*left)
                .zip(self.definitions.integer(*right))
                .is_some_and(|(left, right)| left != right)
        };
        one.offset == other.offset && !one.indices.iter().zip(&other.indices).any(differ)
    }

    fn is_invariant(
        &self,
        value: ValueId,
        inner_values: &FxHashSet<ValueId>,
        depth: usize,
    ) -> bool {
        if !inner_values.contains(&value) {
            return true;
        }
        let Some(expression) = self.movable(value).filter(|_| depth > 0) else { return false };
        let mut is_invariant = true;
        expression.operands(&mut |operand| {
            is_invariant &= self.is_invariant(*operand, inner_values, depth - 1)
        });
        is_invariant
    }

    /// Returns the definition of a value in a form that is safe to execute anywhere, if it has one.
    fn movable(&self, value: ValueId) -> Option<Expression> {
        match *self.definitions.get(value)? {
            Expression::Exact(operator, left, right) => {
                Some(Expression::Binary(operator, left, right))
            }
            ref other => is_cheap(other).then(|| other.clone()),
        }
    }

    /// Returns a value that equals the loop-invariant `value` and is visible before the loop. Any
    /// definitions that this needs are copied to `block`.
    fn copy(
        &mut self,
        value: ValueId,
        inner_values: &FxHashSet<ValueId>,
        copies: &mut FxHashMap<ValueId, ValueId>,
        block: &mut Vec<Statement>,
    ) -> ValueId {
        if !inner_values.contains(&value) {
            return value;
        }
        if let Some(copy) = copies.get(&value) {
            return *copy;
        }
        let mut expression = self.movable(value).expect("it is invariant");
        expression.operands_mut(&mut |operand| {
            *operand = self.copy(*operand, inner_values, copies, block)
        });
        let copy = define(self.kernel, self.kernel.type_of(value), expression, block);
        copies.insert(value, copy);
        copy
    }

    /// Makes a loop's body use the variables, and store them back before each exit. `labels` has
    /// the labels of the loop and of the statements inside it.
    fn rewrite(&mut self, block: &mut Vec<Statement>, kept: &[Kept], labels: &FxHashSet<Label>) {
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.rewrite(inner, kept, labels));
            let own = kept.iter().find(|kept| Some(&kept.inside) == statement.element());
            let statement = match (statement, own) {
                (Statement::Store(_, value), Some(own)) => {
                    Statement::Assign(own.variable.into(), value)
                }
                (Statement::Define(value, _), Some(own)) => {
                    Statement::Define(value, Expression::Variable(own.variable.into()))
                }
                (check @ Statement::Check(condition, _), _) => {
                    let mut failing = Vec::new();
                    self.store_back(kept, &mut failing);
                    failing.push(check);
                    Statement::If(condition, Vec::new(), failing)
                }
                (other, _) => {
                    if other.target().is_some_and(|label| !labels.contains(&label)) {
                        self.store_back(kept, block);
                    }
                    other
                }
            };
            block.push(statement);
        }
    }

    fn store_back(&mut self, kept: &[Kept], block: &mut Vec<Statement>) {
        for Kept { outside, exists, variable, .. } in kept {
            let ty = self.kernel.variables[variable.0].ty;
            let mut store = Vec::new();
            let value =
                define(self.kernel, ty, Expression::Variable((*variable).into()), &mut store);
            store.push(Statement::Store(outside.clone(), value));
            block.push(Statement::If(*exists, store, Vec::new()));
        }
    }
}
