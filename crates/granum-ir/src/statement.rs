//! The statements of the IR: structured control flow over scalars and arrays of scalars.
//!
//! A *value* is defined once, and is visible in the rest of its block. A *variable* may be assigned
//! anywhere in its function. Every memory access is preceded by the bounds checks of its indices,
//! unless the user requested an unchecked access or a pass has proved the checks unnecessary.
//!
//! A *collective* is a statement that all threads of a team must reach together.

use crate::{
    BinaryOperator, Element, Expression, FaultId, FunctionId, Label, Slot, ValueId, VariableId,
};

/// One step of a [`Function`](crate::Function).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// Defines a value.
    Define(ValueId, Expression),
    /// Assigns a value to one scalar of a variable.
    Assign(Slot, ValueId),
    /// Stores a value to one scalar of a View's element.
    Store(Element, ValueId),
    /// Ends the item with a fault unless the condition holds.
    ///
    /// For an out-of-bounds index into a View or an array, the condition is a
    /// [`Within`](Expression::Within), and the error reports its index and limits. For a
    /// [formatted](crate::Fault::Formatted) fault, the condition is a
    /// [`Showing`](Expression::Showing).
    Check(ValueId, FaultId),
    /// A `println!`: stores the values for the host to format. The first field is an index into
    /// [`Kernel::messages`](crate::Kernel::messages).
    Print(usize, Vec<ValueId>),
    /// Calls a function that is not inlined with the given arguments, and assigns its results to
    /// the given scalar variables.
    Call(FunctionId, Vec<ValueId>, Vec<VariableId>),
    /// Runs the first block if the condition holds, and the second if not.
    If(ValueId, Vec<Statement>, Vec<Statement>),
    /// Runs the block of the case that lists the integer's value, if there is such a case. The
    /// values are encoded as 64-bit words, and each appears in at most one case.
    Switch(ValueId, Vec<(Vec<u64>, Vec<Statement>)>),
    /// Runs a block once. A `Break` can leave it early.
    Block(Label, Vec<Statement>),
    /// Runs a block until a `Break` leaves it.
    Loop(Label, Vec<Statement>),
    /// Runs a block once for each value of a counter.
    For(Counted, Vec<Statement>),
    /// Leaves an enclosing `Block`, `Loop` or `For`.
    Break(Label),
    /// Starts the next iteration of an enclosing `Loop` or `For`.
    Continue(Label),

    /// A collective that waits for all threads of the team. If any thread has faulted, all of them
    /// leave the kernel.
    Barrier,
    /// A collective that reads values from another thread of the team, whose rank is the last
    /// field. In each pair, the first value is defined as the second value of that thread.
    Exchange(Vec<(ValueId, ValueId)>, ValueId),
    /// A block that each lane of a thread runs independently. Outside such blocks, the lanes of a
    /// thread act as one. If one lane faults, all lanes fault at the end of the block.
    Lanes(Vec<Statement>),
    /// A collective that makes the team fault unless the condition has the same value in every
    /// thread. Only a pass adds this statement.
    Agree(ValueId, FaultId),
    /// A block that a pass puts around the code between collectives. A thread that has already
    /// faulted skips the block, and a thread that faults inside it continues after it. Outside such
    /// blocks, a thread that has faulted accesses no memory.
    Guarded(Vec<Statement>),
}

/// The header of a counted loop.
///
/// The counter moves from `start` towards `limit` for as long as `counter comparison limit` holds.
/// The counter never wraps: the loop also ends when a step would overflow the counter's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counted {
    /// The label that `Break` and `Continue` use for this loop.
    pub label: Label,
    /// The loop counter, which each iteration defines.
    pub counter: ValueId,
    /// The first value, of the counter's type.
    pub start: ValueId,
    /// `Less` or `LessOrEqual` to count up, and `Greater` or `GreaterOrEqual` to count down.
    pub comparison: BinaryOperator,
    /// The bound, of the counter's type.
    pub limit: ValueId,
    /// The distance between consecutive values of the counter: a positive integer of any type.
    pub step: ValueId,
    /// Whether a pass has proved that the step after the last iteration does not overflow the
    /// counter's type.
    pub is_exact: bool,
}

impl Counted {
    /// Returns whether the loop counts up.
    pub fn ascends(&self) -> bool {
        matches!(self.comparison, BinaryOperator::Less | BinaryOperator::LessOrEqual)
    }

    /// Returns whether the range includes `limit`.
    pub fn is_inclusive(&self) -> bool {
        matches!(self.comparison, BinaryOperator::LessOrEqual | BinaryOperator::GreaterOrEqual)
    }
}

/// Defines the methods that list the parts of a statement, by shared or by exclusive reference.
macro_rules! parts {
    ($blocks:ident, $operands:ident, $iter:ident, $($mutable:tt)?) => {
        /// Returns the blocks directly inside this statement.
        pub fn $blocks(
            &$($mutable)? self,
        ) -> impl DoubleEndedIterator<Item = &$($mutable)? Vec<Statement>> {
            let (blocks, cases) = match self {
                Self::If(_, then, otherwise) => ([Some(then), Some(otherwise)], None),
                Self::Switch(_, cases) => ([None, None], Some(cases)),
                Self::Block(_, body)
                | Self::Loop(_, body)
                | Self::For(_, body)
                | Self::Lanes(body)
                | Self::Guarded(body) => ([Some(body), None], None),
                _ => ([None, None], None),
            };
            blocks.into_iter().flatten().chain(cases.into_iter().flatten().map(|(_, body)| body))
        }

        /// Calls `action` with each operand of this statement, excluding nested statements.
        pub fn $operands(&$($mutable)? self, action: &mut impl FnMut(&$($mutable)? ValueId)) {
            match self {
                Self::Define(_, expression) => expression.$operands(action),
                Self::Assign(slot, value) => slot.dynamic.$iter().chain([value]).for_each(action),
                Self::Store(Element { indices, dynamic, .. }, value) => {
                    indices.$iter().chain(dynamic).chain([value]).for_each(action)
                }
                Self::Check(value, _)
                | Self::Agree(value, _)
                | Self::If(value, ..)
                | Self::Switch(value, _) => action(value),
                Self::Print(_, values) | Self::Call(_, values, _) => values.$iter().for_each(action),
                Self::For(Counted { start, limit, step, .. }, _) => {
                    [start, limit, step].into_iter().for_each(action)
                }
                Self::Exchange(pairs, rank) => {
                    pairs.$iter().map(|(_, offered)| offered).chain([rank]).for_each(action)
                }
                Self::Block(..)
                | Self::Loop(..)
                | Self::Break(_)
                | Self::Continue(_)
                | Self::Barrier
                | Self::Lanes(_)
                | Self::Guarded(_) => {}
            }
        }
    };
}

impl Statement {
    parts!(blocks, operands, iter,);
    parts!(blocks_mut, operands_mut, iter_mut, mut);

    /// Returns the values that this statement defines, excluding nested statements. The counter of
    /// a `For` is visible only inside the loop.
    pub fn defined(&self) -> impl Iterator<Item = ValueId> {
        let (single, pairs) = match self {
            Self::Define(value, _) => (Some(*value), &[][..]),
            Self::For(head, _) => (Some(head.counter), &[][..]),
            Self::Exchange(pairs, _) => (None, &pairs[..]),
            _ => (None, &[][..]),
        };
        single.into_iter().chain(pairs.iter().map(|(received, _)| *received))
    }

    /// Returns the variables that this statement assigns to, excluding nested statements.
    pub fn assigned(&self) -> &[VariableId] {
        match self {
            Self::Assign(slot, _) => std::slice::from_ref(&slot.variable),
            Self::Call(_, _, results) => results,
            _ => &[],
        }
    }

    /// Returns the label of a `Block`, a `Loop` or a `For`.
    pub fn label(&self) -> Option<Label> {
        match self {
            Self::Block(label, _) | Self::Loop(label, _) => Some(*label),
            Self::For(head, _) => Some(head.label),
            _ => None,
        }
    }

    /// Returns the label that a `Break` or a `Continue` jumps to.
    pub fn target(&self) -> Option<Label> {
        if let Self::Break(label) | Self::Continue(label) = self { Some(*label) } else { None }
    }

    /// Whether this is a `Loop` or a `For`.
    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop(..) | Self::For(..))
    }

    /// Returns whether `test` holds for this statement or for any statement nested in it.
    pub fn any(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        test(self) || self.blocks().flatten().any(|inner| inner.any(test))
    }

    /// Calls `action` with this statement, and then with each nested statement.
    pub fn visit<'a>(&'a self, action: &mut impl FnMut(&'a Statement)) {
        action(self);
        self.blocks().flatten().for_each(|inner| inner.visit(action));
    }

    /// Like [`visit`](Self::visit), but lets `action` change the statements.
    pub fn visit_mut(&mut self, action: &mut impl FnMut(&mut Statement)) {
        action(self);
        self.blocks_mut().flatten().for_each(|inner| inner.visit_mut(action));
    }

    /// Returns whether this statement can fault, ignoring nested statements. Every call is assumed
    /// to be able to fault.
    pub fn can_fault(&self) -> bool {
        matches!(self, Self::Check(..) | Self::Agree(..) | Self::Call(..))
    }

    /// Returns whether this statement is a collective, ignoring nested statements.
    pub fn is_collective(&self) -> bool {
        matches!(self, Self::Barrier | Self::Exchange(..) | Self::Agree(..))
    }

    /// Returns the View element that this statement loads, stores or updates, ignoring nested
    /// statements.
    pub fn element(&self) -> Option<&Element> {
        match self {
            Self::Store(element, _)
            | Self::Define(_, Expression::Load(element) | Expression::Atomic(_, element, _)) => {
                Some(element)
            }
            _ => None,
        }
    }

    /// Returns the scalar of a variable that this statement reads or assigns, ignoring nested
    /// statements.
    pub fn slot(&self) -> Option<Slot> {
        match self {
            Self::Assign(slot, _) | Self::Define(_, Expression::Variable(slot)) => Some(*slot),
            _ => None,
        }
    }
}
