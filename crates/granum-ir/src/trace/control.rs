//! Traces branches, loops and jumps, by calls that open and close the builder's blocks.

use super::builder::{Builder, with};
use super::place::set;
use super::{Traced, never};
use crate::{Counted, Label, Plain, Shape, Statement, ValueId};

/// Starts tracing an `if`, which is written `branch(condition).then(…).otherwise(…)`. Rust
/// evaluates each argument after the preceding call, so the statements of each arm are emitted into
/// the right block.
#[inline(never)]
pub fn branch<T: Plain>(condition: Traced<bool>) -> Branch<T> {
    let condition = with(|builder| {
        let condition = builder.scalar(condition);
        builder.open();
        condition
    });
    Branch { condition, then: Vec::new(), result: result() }
}

/// Allocates the variables that receive the value of a branch, a loop or a block.
pub(super) fn result<T: Plain>() -> Traced<T> {
    fn erased(shape: Shape) -> Traced<()> {
        Traced::build(|builder| builder.allocate(None, &shape))
    }

    erased(T::shape()).retyped()
}

/// An `if` being traced.
#[derive(Debug)]
pub struct Branch<T> {
    condition: ValueId,
    then: Vec<Statement>,
    result: Traced<T>,
}

impl<T> Branch<T> {
    /// Ends the first arm, and starts the second.
    #[must_use]
    #[inline(never)]
    pub fn then(mut self, value: Traced<T>) -> Self {
        set(value, self.result);
        self.then = with(Builder::close);
        with(Builder::open);
        self
    }

    /// Ends the second arm, and returns the value of the whole `if`.
    #[inline(never)]
    pub fn otherwise(self, value: Traced<T>) -> Traced<T> {
        set(value, self.result);
        with(|builder| {
            let otherwise = builder.close();
            builder.push(Statement::If(self.condition, self.then, otherwise));
        });
        self.result.read()
    }
}

/// A construct that a jump can leave: a loop, a labelled block or a function.
#[derive(Clone, Copy, Debug)]
pub struct Scope<T> {
    label: Label,
    /// The header, if the scope is a `for` loop.
    counted: Option<Counted>,
    result: Traced<T>,
}

impl<T> Scope<T> {
    /// Starts a scope.
    #[inline(never)]
    pub fn begin() -> Self
    where
        T: Plain,
    {
        with(Builder::open);
        Self { label: with(Builder::new_label), counted: None, result: result() }
    }

    /// Starts a counted loop with the given header.
    pub(super) fn begin_counted(head: Counted) -> Self
    where
        T: Plain,
    {
        with(Builder::open);
        Self { label: head.label, counted: Some(head), result: result() }
    }

    /// Traces a `break` or a `return` that leaves this scope with `value`.
    #[inline(never)]
    pub fn leave<Never: Plain>(&self, value: Traced<T>) -> Traced<Never> {
        set(value, self.result);
        with(|builder| builder.push(Statement::Break(self.label)));
        never()
    }

    /// Traces the test of a `while` loop, which leaves this scope if `condition` is false.
    #[inline(never)]
    pub fn leave_unless(&self, condition: Traced<bool>) {
        with(|builder| {
            let leave = vec![Statement::Break(self.label)];
            let condition = builder.scalar(condition);
            builder.push(Statement::If(condition, Vec::new(), leave));
        });
    }

    /// Traces a `continue` of this loop.
    #[inline(never)]
    pub fn again<Never: Plain>(&self) -> Traced<Never> {
        with(|builder| builder.push(Statement::Continue(self.label)));
        never()
    }

    /// Ends a loop whose body has been traced.
    #[inline(never)]
    pub fn end_loop(self, _body: Traced<()>) -> Traced<T> {
        let counted = self.counted;
        self.end(|label, body| match counted {
            Some(head) => Statement::For(head, body),
            None => Statement::Loop(label, body),
        })
    }

    /// Ends a block, whose last expression is `value`.
    #[inline(never)]
    pub fn end_block(self, value: Traced<T>) -> Traced<T> {
        set(value, self.result);
        self.end(Statement::Block)
    }

    fn end(self, statement: impl FnOnce(Label, Vec<Statement>) -> Statement) -> Traced<T> {
        with(|builder| {
            let body = builder.close();
            builder.push(statement(self.label, body));
        });
        self.result.read()
    }
}
