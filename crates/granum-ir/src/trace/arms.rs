//! Traces a choice among several arms: a `match`, or a chain of `else if`.

use super::Traced;
use super::builder::{Builder, with};
use super::control::result;
use super::place::set;
use crate::{Plain, Statement, ValueId};

/// With up to this many arms, each arm is nested in the `else` of the previous one, as in
/// hand-written code. More arms are emitted side by side, because compilers limit how deeply blocks
/// nest.
const MOST_NESTED: usize = 8;

/// Starts tracing a choice among arms.
///
/// The caller traces each arm but the last as `arms.test(condition); arms.then(value);`, and the
/// last arm as `arms.otherwise(value)`. Whatever is traced before a `test` is that arm's *set-up*,
/// which runs only if no earlier arm was taken.
#[inline(never)]
pub fn arms<T: Plain>() -> Arms<T> {
    let result = result();
    with(Builder::open);
    Arms { tested: Tested::default(), result }
}

/// A choice being traced.
#[derive(Debug)]
pub struct Arms<T> {
    tested: Tested,
    result: Traced<T>,
}

impl<T> Arms<T> {
    /// Ends an arm's set-up, and starts its body.
    pub fn test(&mut self, condition: Traced<bool>) {
        self.tested.start_body(condition);
    }

    /// Ends an arm's body, and starts the next arm.
    #[inline(never)]
    pub fn then(&mut self, value: Traced<T>) {
        set(value, self.result);
        self.tested.end_body();
    }

    /// Ends the last arm, and returns the value of the whole choice.
    #[inline(never)]
    pub fn otherwise(self, value: Traced<T>) -> Traced<T> {
        set(value, self.result);
        self.tested.finish();
        self.result.read()
    }
}

/// The arms that have a condition, which are all but the last.
#[derive(Debug, Default)]
struct Tested {
    arms: Vec<Arm>,
    /// The condition of the arm whose body is being traced.
    condition: Option<ValueId>,
}

#[derive(Debug)]
struct Arm {
    setup: Vec<Statement>,
    condition: ValueId,
    body: Vec<Statement>,
}

impl Tested {
    fn start_body(&mut self, condition: Traced<bool>) {
        with(|builder| {
            self.condition = Some(builder.scalar(condition));
            builder.open();
        });
    }

    fn end_body(&mut self) {
        let condition = self.condition.take().expect("an arm has a test before its body");
        with(|builder| {
            let body = builder.close();
            let setup = builder.close();
            self.arms.push(Arm { setup, condition, body });
            builder.open();
        });
    }

    fn finish(self) {
        assert!(self.condition.is_none(), "the last arm has no test");
        with(|builder| {
            let last = builder.close();
            if self.arms.len() < MOST_NESTED {
                self.nested(last).into_iter().for_each(|statement| builder.push(statement));
            } else {
                let block = self.flat(last, builder);
                builder.push(block);
            }
        });
    }

    /// Emits the arms as a chain of nested `if … else` statements.
    fn nested(self, last: Vec<Statement>) -> Vec<Statement> {
        self.arms.into_iter().rfold(last, |otherwise, Arm { mut setup, condition, body }| {
            setup.push(Statement::If(condition, body, otherwise));
            setup
        })
    }

    /// Emits the arms side by side in one block. The arm that is taken breaks out of the block.
    fn flat(self, last: Vec<Statement>, builder: &mut Builder) -> Statement {
        let label = builder.new_label();
        let mut statements = Vec::new();
        for Arm { setup, condition, mut body } in self.arms {
            body.push(Statement::Break(label));
            statements.extend(setup);
            statements.push(Statement::If(condition, body, Vec::new()));
        }
        statements.extend(last);
        Statement::Block(label, statements)
    }
}
