//! Value numbering (common subexpression elimination), with constant folding and branch
//! simplification.
//!
//! The pass walks a function once, in program order, with hash tables that are scoped to the
//! enclosing blocks. On the way it does the following:
//!
//! - It [folds](crate::folding) each expression, and reuses an equal expression that is still in
//!   scope.
//! - It replaces a read of a variable by the value that was last assigned to the variable.
//! - It records the conditions that checks and branches establish. With those it removes redundant
//!   checks, and the side of a branch that cannot be taken.
//! - It removes unreachable statements after a jump, and flattens a block that is left only at its
//!   end.

use std::mem::take;

use granum_ir::{
    Aliasing, Contents, Expression, Function, Kernel, Label, Mode, ScalarType, Slot, Statement,
    ValueId, VariableId, Variant, ViewId,
};
use rustc_hash::FxHashMap;

use crate::Definitions;
use crate::folding::{Folded, Folder, integer_constant};
use crate::scoped::ScopedMap;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant) {
    let mut jumps = FxHashMap::default();
    function.visit(&mut |statement| {
        statement.target().into_iter().for_each(|label| *jumps.entry(label).or_default() += 1);
    });
    let mut numbering = Numbering {
        kernel,
        variant,
        jumps,
        definitions: Definitions::default(),
        replacements: FxHashMap::default(),
        available: ScopedMap::new(),
        truths: ScopedMap::new(),
        generations: ScopedMap::new(),
        latest_generation: 0,
    };
    let mut body = Vec::new();
    numbering.block(take(&mut function.body), &mut body);
    function.body = body;
    function.results.iter_mut().for_each(|result| *result = numbering.replaced(*result));
}

/// Whether nothing writes the elements of a View while the kernel runs.
pub(crate) fn is_constant(kernel: &Kernel, variant: &Variant, view: ViewId) -> bool {
    kernel.views[view.0].mode == Mode::Read && variant.views[view.0].aliasing == Aliasing::None
}

/// The hash key of an expression: its type, the expression, and the variable's generation if the
/// expression reads a variable (otherwise zero).
type Key = (ScalarType, Expression, usize);

struct Numbering<'a> {
    kernel: &'a mut Kernel,
    variant: &'a Variant,
    /// The number of jumps to each label.
    jumps: FxHashMap<Label, usize>,
    definitions: Definitions,
    /// For each removed value, the equal value that its users get instead.
    replacements: FxHashMap<ValueId, ValueId>,
    /// The expressions that have been computed and are still in scope.
    available: ScopedMap<Key, ValueId>,
    /// The conditions whose outcome is known at the current statement.
    truths: ScopedMap<ValueId, bool>,
    /// The generation of each variable. A new generation invalidates all that is known about the
    /// variable's contents, because the old keys no longer match.
    generations: ScopedMap<VariableId, usize>,
    latest_generation: usize,
}

impl Numbering<'_> {
    /// Simplifies `statements`, and appends the result to `output`.
    fn block(&mut self, statements: Vec<Statement>, output: &mut Vec<Statement>) {
        for statement in statements {
            if ends_in_jump(output) {
                break;
            }
            self.statement(statement, output);
        }
    }

    fn statement(&mut self, mut statement: Statement, output: &mut Vec<Statement>) {
        if let Statement::Check(condition, fault) = statement {
            let condition = self.replaced(condition);
            if self.truth(condition) != Some(true) {
                output.push(Statement::Check(condition, fault));
                self.truths.insert(condition, true);
            }
            return;
        }
        statement.operands_mut(&mut |operand| *operand = self.operand(*operand, output));
        match statement {
            Statement::Define(value, expression) => {
                let number = self.define(value, expression, output);
                if number != value {
                    self.replacements.insert(value, number);
                    let replaced = self.kernel.values[value.0];
                    let kept = &mut self.kernel.values[number.0];
                    kept.name = kept.name.or(replaced.name);
                    if kept.line.get().is_none() {
                        kept.line = replaced.line;
                    }
                }
            }
            Statement::Assign(mut slot, value) => {
                self.folder().slot(&mut slot);
                match self.key(&Expression::Variable(slot), self.kernel.type_of(value)) {
                    Some(key) => self.available.insert(key, value),
                    None => self.forget(slot.variable),
                }
                output.push(Statement::Assign(slot, value));
            }
            Statement::Store(mut element, value) => {
                self.folder().element(&mut element);
                output.push(Statement::Store(element, value));
            }
            Statement::If(condition, then, otherwise) => match self.truth(condition) {
                Some(truth) => self.block(if truth { then } else { otherwise }, output),
                None => self.branch(condition, then, otherwise, output),
            },
            Statement::Block(label, mut body) if self.is_only_left_at_end(label, &body) => {
                body.pop_if(|last| last.target() == Some(label));
                self.block(body, output);
            }
            mut other => {
                if other.is_loop() {
                    self.forget_assigned(&other);
                }
                other.blocks_mut().for_each(|body| *body = self.scoped(take(body), None));
                other.assigned().iter().for_each(|variable| self.forget(*variable));
                output.push(other);
            }
        }
    }

    fn branch(
        &mut self,
        condition: ValueId,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
        output: &mut Vec<Statement>,
    ) {
        // The `else` side may still use what was known about the variables that the `then` side
        // overwrites.
        let mark = self.generations.mark();
        let then = self.scoped(then, Some((condition, true)));
        self.generations.restore(mark);
        let otherwise = self.scoped(otherwise, Some((condition, false)));
        if ends_in_jump(&then) || ends_in_jump(&otherwise) {
            self.truths.insert(condition, ends_in_jump(&otherwise));
        }
        then.iter().for_each(|statement| self.forget_assigned(statement));
        output.push(Statement::If(condition, then, otherwise));
    }

    /// Simplifies a nested block, inside which the outcome of one more condition (`truth`) may be
    /// known. Afterwards nothing is known about the variables that the block assigns to.
    fn scoped(
        &mut self,
        statements: Vec<Statement>,
        truth: Option<(ValueId, bool)>,
    ) -> Vec<Statement> {
        let marks = [self.available.mark(), self.truths.mark()];
        truth.into_iter().for_each(|(condition, truth)| self.truths.insert(condition, truth));
        let mut output = Vec::new();
        self.block(statements, &mut output);
        self.available.restore(marks[0]);
        self.truths.restore(marks[1]);
        // Only direct assignments need handling here, since nested blocks have invalidated their
        // own.
        output.iter().flat_map(Statement::assigned).for_each(|variable| self.forget(*variable));
        output
    }

    fn is_only_left_at_end(&self, label: Label, body: &[Statement]) -> bool {
        let at_end = body.last().is_some_and(|last| last.target() == Some(label));
        self.jumps.get(&label).copied().unwrap_or(0) == usize::from(at_end)
    }

    /// Folds and numbers the definition of `value`. Returns an existing equal value if there is
    /// one, and otherwise appends the definition to `output` and returns `value`.
    fn define(
        &mut self,
        value: ValueId,
        mut expression: Expression,
        output: &mut Vec<Statement>,
    ) -> ValueId {
        let ty = self.kernel.type_of(value);
        let folder = self.folder();
        match &mut expression {
            Expression::Variable(slot) => folder.slot(slot),
            Expression::Load(element) | Expression::Atomic(_, element, _) => {
                folder.element(element)
            }
            _ => {}
        }
        while let Some(folded) = folder.fold(&expression, ty) {
            match folded {
                Folded::Value(known) => return known,
                Folded::Expression(simpler) => expression = simpler,
            }
        }
        if let Some(key) = self.key(&expression, ty) {
            if let Some(known) = self.available.get(&key) {
                return known;
            }
            self.available.insert(key, value);
        }
        self.definitions.insert(value, expression.clone());
        output.push(Statement::Define(value, expression));
        value
    }

    /// Returns the hash key of an expression, or `None` if two evaluations of it may differ.
    fn key(&self, expression: &Expression, ty: ScalarType) -> Option<Key> {
        let generation = match expression {
            Expression::Variable(Slot { variable, dynamic, .. }) => {
                let is_mutable = self.kernel.variables[variable.0].contents == Contents::Zeros;
                if is_mutable && dynamic.is_some() {
                    return None;
                }
                self.generations.get(variable).unwrap_or(0)
            }
            Expression::Load(element) if is_constant(self.kernel, self.variant, element.view) => 0,
            other if other.is_pure() => 0,
            _ => return None,
        };
        Some((ty, in_one_order(expression), generation))
    }

    fn replaced(&self, value: ValueId) -> ValueId {
        self.replacements.get(&value).copied().unwrap_or(value)
    }

    /// Returns the value to use in place of an operand. A condition whose outcome is known here
    /// becomes a literal.
    fn operand(&mut self, value: ValueId, output: &mut Vec<Statement>) -> ValueId {
        let value = self.replaced(value);
        let Some(truth) = self.truths.get(&value) else { return value };
        let literal = self.kernel.new_value(ScalarType::Bool);
        self.define(literal, integer_constant(truth.into(), ScalarType::Bool), output)
    }

    fn truth(&self, condition: ValueId) -> Option<bool> {
        self.definitions
            .integer(condition)
            .map(|truth| truth == 1)
            .or_else(|| self.truths.get(&condition))
    }

    fn forget(&mut self, variable: VariableId) {
        self.latest_generation += 1;
        self.generations.insert(variable, self.latest_generation);
    }

    fn forget_assigned(&mut self, statement: &Statement) {
        statement.visit(&mut |inner| {
            inner.assigned().iter().for_each(|variable| self.forget(*variable))
        });
    }

    fn folder(&self) -> Folder<'_> {
        Folder { kernel: self.kernel, variant: self.variant, definitions: &self.definitions }
    }
}

/// Sorts the operands of a commutative operator, so that `a + b` and `b + a` have the same key.
fn in_one_order(expression: &Expression) -> Expression {
    use granum_ir::BinaryOperator::{Add, And, Equal, Multiply, NotEqual, Or, Xor};

    match *expression {
        Expression::Binary(
            operator @ (Add | Multiply | And | Or | Xor | Equal | NotEqual),
            left,
            right,
        ) if left.0 > right.0 => Expression::Binary(operator, right, left),
        _ => expression.clone(),
    }
}

/// Whether the last statement of a block is a jump.
pub(crate) fn ends_in_jump(block: &[Statement]) -> bool {
    block.last().is_some_and(|last| last.target().is_some())
}
