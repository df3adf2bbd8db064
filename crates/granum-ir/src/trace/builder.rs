//! The kernel under construction on this thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;

use super::Traced;
use super::lines::Author;
use super::node::Node;
use super::outline::Calls;
use super::tracer::refuse;
use crate::{
    BinaryOperator, Constant, Expression, Fault, Kernel, Label, ScalarType, Slot, SourceLine,
    Statement, ValueId, VariableId,
};

/// A device's compiler would take many minutes over a longer kernel.
const MOST_STATEMENTS: usize = 1_000_000;

thread_local! {
    /// It has no destructor, so that a kernel can be traced while a thread or the process ends.
    /// Between kernels it is empty, and owns no memory.
    static CURRENT: ManuallyDrop<RefCell<Builder>> = ManuallyDrop::default();
}

pub(super) fn with<R>(action: impl FnOnce(&mut Builder) -> R) -> R {
    // The access to the thread's variable is long, and would be compiled for every closure.
    fn with_any(action: &mut dyn FnMut(&mut Builder)) {
        CURRENT.with(|current| action(&mut current.borrow_mut()));
    }

    let mut action = Some(action);
    let mut result = None;
    with_any(&mut |builder| {
        if let Some(action) = action.take() {
            result = Some(action(builder));
        }
    });
    result.expect("the action has run")
}

pub(super) fn replace(builder: Builder) -> Builder {
    CURRENT.with(|current| current.replace(builder))
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) kernel: Kernel,
    /// Each with the number of the block that it was made in.
    nodes: Vec<(Node, usize)>,
    /// Whether the items are teams, and whether the lanes of a thread have parted here.
    pub(super) teams: bool,
    pub(super) in_lanes: bool,
    /// The first variable of each constant table, by the table's columns.
    pub(super) tables: HashMap<Vec<(ScalarType, Vec<u64>)>, VariableId>,
    /// For each variable that is a whole copy of a long array, that array.
    pub(super) originals: HashMap<VariableId, VariableId>,
    /// While one alternative of a [`Node::Choice`] is worked on, whether it is the chosen one.
    pub(super) chosen: Option<ValueId>,
    pub(super) calls: Calls,
    /// The user's line that is being traced.
    pub(super) line: SourceLine,
    pub(super) author: Author,
    /// The blocks still open with their numbers, innermost last.
    blocks: Vec<(Vec<Statement>, usize)>,
    opened: usize,
    constants: HashMap<ValueId, Constant>,
    pub(super) statements: usize,
}

impl Builder {
    pub(super) fn new(teams: bool) -> Self {
        Self { teams, blocks: vec![(Vec::new(), 0)], ..Self::default() }
    }

    /// Keeps a node, and gives its position.
    pub(super) fn keep(&mut self, node: Node) -> usize {
        self.nodes.push((node, self.blocks.last().map_or(0, |(_, number)| *number)));
        self.nodes.len() - 1
    }

    pub(super) fn node<T>(&self, traced: Traced<T>) -> Node {
        let (node, block) = &self.nodes[traced.position()];
        if !self.blocks.iter().any(|(_, open)| open == block) && node.rests_on_a_check() {
            refuse("it uses an element outside the block that checks its index");
        }
        node.clone()
    }

    pub(super) fn open(&mut self) {
        self.opened += 1;
        self.blocks.push((Vec::new(), self.opened));
    }

    /// Opens a function's body, which starts with the constants among the captures.
    pub(super) fn open_function(&mut self) {
        self.opened += 1;
        self.blocks.push((self.blocks[0].0.clone(), self.opened));
    }

    pub(super) fn close(&mut self) -> Vec<Statement> {
        self.blocks.pop().expect("a block is open").0
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.statements += 1;
        self.calls.note(&statement);
        if self.statements > MOST_STATEMENTS {
            refuse(format_args!(
                "it has more than {MOST_STATEMENTS} operations once its calls are inlined: \
                 put repeated calls into a loop, or split it into several kernels"
            ));
        }
        self.blocks.last_mut().expect("a kernel is being traced").0.push(statement);
    }

    /// Adds a statement that only the chosen alternative may run.
    pub(super) fn effect(&mut self, statement: Statement) {
        self.push(match self.chosen {
            Some(chosen) => Statement::If(chosen, vec![statement], Vec::new()),
            None => statement,
        });
    }

    /// Defines a value that only the chosen alternative may compute.
    pub(super) fn define_with_effect(&mut self, ty: ScalarType, expression: Expression) -> ValueId {
        let Some(chosen) = self.chosen else { return self.define(ty, expression) };
        let value = self.new_value(ty);
        let slot = Slot::from(self.kernel.new_variable(ty, 1));
        self.push(Statement::If(
            chosen,
            vec![Statement::Define(value, expression), Statement::Assign(slot, value)],
            Vec::new(),
        ));
        self.define(ty, Expression::Variable(slot))
    }

    pub(super) fn new_value(&mut self, ty: ScalarType) -> ValueId {
        let value = self.kernel.new_value(ty);
        self.kernel.values[value.0].line = self.line;
        value
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.kernel.new_label()
    }

    pub(super) fn define(&mut self, ty: ScalarType, expression: Expression) -> ValueId {
        let value = self.new_value(ty);
        self.push(Statement::Define(value, expression));
        value
    }

    pub(super) fn constant(&mut self, ty: ScalarType, word: u64) -> ValueId {
        let constant = Constant { ty, word };
        let value = self.define(ty, Expression::Constant(constant));
        self.constants.insert(value, constant);
        value
    }

    /// The integer that `value` is, if it is a literal.
    pub(super) fn literal(&self, value: ValueId) -> Option<i128> {
        self.constants.get(&value).map(|constant| constant.ty.integer(constant.word))
    }

    pub(super) fn cast(&mut self, value: ValueId, ty: ScalarType) -> ValueId {
        if self.kernel.type_of(value) == ty {
            value
        } else {
            self.define(ty, Expression::Cast(value))
        }
    }

    /// Applies an operator, with no check before it.
    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        let ty = self.kernel.type_of(left);
        assert!(operator.is_shift() || ty == self.kernel.type_of(right), "operands differ in type");
        let result = if operator.is_comparison() { ScalarType::Bool } else { ty };
        self.define(result, Expression::Binary(operator, left, right))
    }

    /// The same, with a literal on the right.
    pub(super) fn with_literal(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: u64,
    ) -> ValueId {
        let right = self.constant(self.kernel.type_of(left), right);
        self.binary(operator, left, right)
    }

    /// Ends the item as a panic would, unless `condition` holds.
    pub(super) fn check(&mut self, condition: ValueId, message: &'static str) {
        self.require(condition, Fault::Panic(message));
    }

    /// Ends the item with a fault on the present line, unless `condition` holds.
    pub(super) fn require(&mut self, condition: ValueId, fault: Fault) {
        let fault = self.kernel.fault(fault, self.line);
        self.effect(Statement::Check(condition, fault));
    }

    /// The one value behind a traced scalar, or behind a reference to one.
    pub(super) fn scalar<T>(&mut self, traced: Traced<T>) -> ValueId {
        let target = self.through(&self.node(traced), &mut |_, target| target.clone());
        self.read(&target).scalar()
    }
}
