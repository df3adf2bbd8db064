//! The builder, which holds the kernel that the current thread is tracing.
//!
//! This module has the builder's state and the methods that append statements. Other modules of
//! the tracer add the methods for their own topics.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;

use super::author::Author;
use super::call_history::CallHistory;
use super::error::refuse;
use super::node::{Node, NodeId};
use crate::{
    BinaryOperator, Constant, Expression, Fault, Kernel, Label, ScalarType, Slot, SourceLine,
    Statement, ValueId, VariableId,
};

/// The maximum number of statements. A device's compiler would take many minutes for a longer
/// kernel.
const MOST_STATEMENTS: usize = 1_000_000;

/// The number of the block that encloses all functions of a kernel. The captures are declared in it.
const ROOT_BLOCK: usize = 0;

thread_local! {
    /// The builder has no destructor, so that a kernel can be traced while a thread or the process
    /// is exiting. Nothing leaks, because between kernels the builder is empty and owns no memory.
    static CURRENT: ManuallyDrop<RefCell<Builder>> = ManuallyDrop::default();
}

/// Runs `action` with the current thread's builder. Calls must not be nested.
pub(super) fn with<R>(action: impl FnOnce(&mut Builder) -> R) -> R {
    // Accessing a thread-local takes a lot of code, so it is compiled once here and not for every
    // closure.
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

/// Installs `builder` as the current thread's builder, and returns the previous one.
pub(super) fn replace(builder: Builder) -> Builder {
    CURRENT.with(|current| current.replace(builder))
}

/// The kernel under construction, and the tracer's state.
#[derive(Default)]
pub(super) struct Builder {
    pub(super) kernel: Kernel,
    /// The node of every `Traced` value, indexed by [`NodeId`].
    nodes: Vec<StoredNode>,
    /// Whether each item of the kernel is a team.
    pub(super) teams: bool,
    /// Whether the code being traced is inside a vector pattern, where lanes run independently.
    pub(super) in_lanes: bool,
    /// Maps the contents of each constant table to the first of its variables.
    pub(super) tables: HashMap<Vec<Column>, VariableId>,
    /// Maps each variable that is a complete copy of a long array to the variable that it copies.
    pub(super) originals: HashMap<VariableId, VariableId>,
    /// While one alternative of a [`Node::Choice`] is traced, the `bool` that is true at run time if
    /// that alternative is the chosen one. Side effects are made conditional on it.
    pub(super) chosen: Option<ValueId>,
    pub(super) calls: CallHistory,
    /// The user's source line that is being traced.
    pub(super) line: SourceLine,
    pub(super) author: Author,
    /// The blocks that are still open, innermost last.
    blocks: Vec<OpenBlock>,
    /// The number of the block that was opened last.
    last_block: usize,
    /// The values that are literals.
    constants: HashMap<ValueId, Constant>,
    /// The number of statements that have been emitted.
    pub(super) statements: usize,
}

struct StoredNode {
    node: Node,
    /// The number of the block in which the node was created.
    block: usize,
}

/// A block that is still receiving statements.
struct OpenBlock {
    /// Identifies the block within its kernel.
    number: usize,
    statements: Vec<Statement>,
}

/// One variable of a constant table: one scalar field of all the table's elements.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub(super) ty: ScalarType,
    pub(super) words: Vec<u64>,
}

impl Builder {
    pub(super) fn new(teams: bool) -> Self {
        let root = OpenBlock { number: ROOT_BLOCK, statements: Vec::new() };
        Self { teams, blocks: vec![root], last_block: ROOT_BLOCK, ..Self::default() }
    }

    /// Stores a node, and returns the number by which a `Traced` value refers to it.
    pub(super) fn store_node(&mut self, node: Node) -> NodeId {
        let block = self.blocks.last().map_or(ROOT_BLOCK, |block| block.number);
        self.nodes.push(StoredNode { node, block });
        NodeId(self.nodes.len() - 1)
    }

    /// Returns a stored node.
    ///
    /// A node that depends on a bounds check is rejected once its block has been closed, because
    /// the check may not have run on the path that uses the node.
    pub(super) fn stored_node(&self, id: NodeId) -> Node {
        let StoredNode { node, block } = &self.nodes[id.0];
        if !self.blocks.iter().any(|open| open.number == *block) && node.depends_on_a_check() {
            refuse("it uses an element outside the block that checks its index");
        }
        node.clone()
    }

    /// Opens a block, which receives all statements until the matching [`close`](Self::close).
    pub(super) fn open(&mut self) {
        self.open_with(Vec::new());
    }

    /// Opens a function's body. The body starts with a copy of the root block, which defines the
    /// constants among the captures.
    pub(super) fn open_function(&mut self) {
        self.open_with(self.blocks[ROOT_BLOCK].statements.clone());
    }

    fn open_with(&mut self, statements: Vec<Statement>) {
        self.last_block += 1;
        self.blocks.push(OpenBlock { number: self.last_block, statements });
    }

    /// Closes the innermost block, and returns its statements.
    pub(super) fn close(&mut self) -> Vec<Statement> {
        self.blocks.pop().expect("a block is open").statements
    }

    /// Appends a statement to the innermost open block.
    pub(super) fn push(&mut self, statement: Statement) {
        self.statements += 1;
        self.calls.note(&statement);
        if self.statements > MOST_STATEMENTS {
            refuse(format_args!(
                "it has more than {MOST_STATEMENTS} operations once its calls are inlined: \
                 put repeated calls into a loop, or split it into several kernels"
            ));
        }
        self.blocks.last_mut().expect("a kernel is being traced").statements.push(statement);
    }

    /// Appends a statement with a side effect. Inside an alternative of a [`Node::Choice`], the
    /// statement runs only if that alternative is chosen.
    pub(super) fn effect(&mut self, statement: Statement) {
        self.push(match self.chosen {
            Some(chosen) => Statement::If(chosen, vec![statement], Vec::new()),
            None => statement,
        });
    }

    /// Defines a value by an expression that accesses memory. Inside an alternative of a
    /// [`Node::Choice`], the expression is evaluated only if that alternative is chosen.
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

    /// Returns the integer that `value` holds, if `value` is a literal.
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

    /// Emits a binary operator, without the checks that a division needs.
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

    /// Emits a binary operator whose right operand is a literal of the left operand's type.
    pub(super) fn with_literal(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: u64,
    ) -> ValueId {
        let right = self.constant(self.kernel.type_of(left), right);
        self.binary(operator, left, right)
    }

    /// Emits a check that ends the item like a panic with `message`, unless `condition` holds.
    pub(super) fn check(&mut self, condition: ValueId, message: &'static str) {
        self.require(condition, Fault::Panic(message));
    }

    /// Emits a check that ends the item with `fault` on the current line, unless `condition` holds.
    pub(super) fn require(&mut self, condition: ValueId, fault: Fault) {
        let fault = self.kernel.fault(fault, self.line);
        self.effect(Statement::Check(condition, fault));
    }

    /// Records whether the operation that defines `value` is the user's, and so must not overflow.
    /// Returns `value`.
    pub(super) fn arithmetic(&mut self, value: ValueId) -> ValueId {
        self.kernel.values[value.0].must_not_overflow = self.author == Author::User;
        value
    }
}
