//! Convergence (uniformity analysis and predication): makes all threads of a team reach the same
//! collectives, such as barriers, whatever their data and even after a kernel fault. Otherwise a
//! GPU could hang, with some threads waiting for others that never arrive.
//!
//! The *spine* of a kernel is its collectives, the jumps that would skip a collective, and the
//! statements that contain either. Every thread follows the spine, even after it has failed. A
//! value is *uniform* if it is the same in every thread of the team, even after a fault.
//!
//! 1. Counted loops that may belong to the spine are [lowered](crate::lowering) to plain loops, so
//!    that their exit tests are ordinary branches.
//! 2. Calls and compound statements outside the spine are wrapped in [`Statement::Guarded`], which
//!    a failed thread skips, unless they are harmless in such a thread.
//! 3. The values and variables that may not be uniform are found by iterating to a fixed point.
//! 4. Each branch of the spine on such a value is preceded by a [`Statement::Agree`], which fails
//!    the team if its threads disagree. Each loop of the spine is given a barrier if an iteration
//!    could otherwise miss all collectives.

use std::collections::HashSet;
use std::mem::take;

use granum_ir::{Expression, Fault, Kernel, Label, Query, Statement, ValueId, VariableId};

use crate::lowering;

const DIVERGED: &str = "the threads of a team took different ways to a collective";

pub(crate) fn apply(kernel: &mut Kernel) {
    if !kernel.any(&Statement::is_collective) {
        return;
    }
    let mut body = take(&mut kernel.item.body);
    lowering::lower_loops(kernel, &mut body, &may_be_of_spine);
    let mut spine = Spine::default();
    spine.guard(&mut body);
    let mut non_uniform =
        NonUniform { values: HashSet::new(), variables: spine.skipped, grew: true };
    while take(&mut non_uniform.grew) {
        non_uniform.spread(&body, false);
    }
    agree(kernel, &mut body, &non_uniform.values);
    kernel.item.body = body;
}

/// Whether a statement contains a collective, or a jump to a label outside the statement.
fn may_be_of_spine(statement: &Statement) -> bool {
    let mut own = Vec::new();
    statement.visit(&mut |inner| own.extend(inner.label()));
    statement.any(&|inner| {
        inner.is_collective() || inner.target().is_some_and(|label| !own.contains(&label))
    })
}

/// The state of the backward walk that separates the spine from the other statements.
#[derive(Default)]
struct Spine {
    /// The enclosing labels. Each flag says whether part of the spine lies between the current
    /// statement and the end of the label's block or loop.
    ahead: Vec<(Label, bool)>,
    /// The targets of the jumps that are outside the spine.
    left: HashSet<Label>,
    /// The variables whose assignments may be skipped by a jump that is outside the spine.
    skipped: HashSet<VariableId>,
}

impl Spine {
    /// Walks backwards through a block of the spine, and guards the statements outside the spine.
    fn guard(&mut self, block: &mut [Statement]) {
        for statement in block.iter_mut().rev() {
            if !statement.any(&|inner| self.has(inner)) {
                statement.visit(&mut |inner| self.left.extend(inner.target()));
                let is_compound = statement.blocks().next().is_some();
                if is_compound && !is_pure(statement) || matches!(statement, Statement::Call(..)) {
                    *statement =
                        Statement::Guarded(vec![std::mem::replace(statement, Statement::Barrier)]);
                }
                continue;
            }
            let outer = self.ahead.len();
            let label = statement.label();
            self.ahead.extend(label.map(|label| (label, false)));
            // A loop repeats, so its part of the spine lies ahead of every statement in its body. A
            // branch needs no such treatment, because the team agrees on its condition beforehand.
            if matches!(statement, Statement::Loop(..)) {
                self.pass();
            }
            statement.blocks_mut().rev().for_each(|inner| self.guard(inner));
            self.ahead.truncate(outer);
            self.pass();
            if label.is_some_and(|label| self.left.contains(&label)) {
                statement.visit(&mut |inner| self.skipped.extend(inner.assigned()));
            }
        }
    }

    /// Whether a statement is a collective, or a jump that would skip part of the spine.
    fn has(&self, statement: &Statement) -> bool {
        statement.is_collective()
            || statement.target().is_some_and(|label| self.ahead.contains(&(label, true)))
    }

    /// Records that the walk has passed a statement of the spine.
    fn pass(&mut self) {
        self.ahead.iter_mut().for_each(|(_, ahead)| *ahead = true);
    }
}

/// The values and variables that may not be uniform.
struct NonUniform {
    values: HashSet<ValueId>,
    variables: HashSet<VariableId>,
    grew: bool,
}

impl NonUniform {
    /// Adds what `block` makes non-uniform. `parted` is true if only some threads may run the
    /// block.
    fn spread(&mut self, block: &[Statement], parted: bool) {
        for statement in block {
            match statement {
                Statement::Define(value, expression) if self.may_differ(expression) => {
                    self.grew |= self.values.insert(*value)
                }
                Statement::Exchange(pairs, _) => {
                    pairs.iter().for_each(|(value, _)| self.grew |= self.values.insert(*value))
                }
                Statement::Assign(slot, value)
                    if parted || slot.dynamic.is_some() || self.values.contains(value) =>
                {
                    self.grew |= self.variables.insert(slot.variable);
                }
                Statement::Call(_, _, results) => {
                    results.iter().for_each(|result| self.grew |= self.variables.insert(*result))
                }
                _ => {}
            }
            let parts = match statement {
                Statement::If(condition, ..) => {
                    self.values.contains(condition) && is_pure(statement)
                }
                other => matches!(other, Statement::Guarded(_)),
            };
            statement.blocks().for_each(|inner| self.spread(inner, parted || parts));
        }
    }

    /// Whether the value of an expression may differ between threads.
    fn may_differ(&self, expression: &Expression) -> bool {
        let mut differs = match expression {
            Expression::Query(query) => {
                matches!(query, Query::TeamRank | Query::Lane | Query::Token)
            }
            Expression::Variable(slot) => {
                slot.dynamic.is_some() || self.variables.contains(&slot.variable)
            }
            other => !other.is_pure(),
        };
        expression.operands(&mut |operand| differs |= self.values.contains(operand));
        differs
    }
}

/// Inserts an `Agree` before each branch of the spine whose condition is in `non_uniform`, and a barrier
/// into each loop of the spine that needs one.
fn agree(kernel: &mut Kernel, block: &mut Vec<Statement>, non_uniform: &HashSet<ValueId>) {
    for mut statement in take(block) {
        if !matches!(statement, Statement::Guarded(_)) && !is_pure(&statement) {
            if let Statement::If(condition, ..) = statement
                && non_uniform.contains(&condition)
            {
                // A condition that a pass created has no source line, so the line of the nearest
                // earlier value is reported instead.
                let earlier = block.iter().rev().flat_map(Statement::defined);
                let values = [condition].into_iter().chain(earlier);
                let line = (values.map(|value| kernel.values[value.0].line))
                    .find(|line| line.get().is_some())
                    .unwrap_or_default();
                let fault = kernel.fault(Fault::Panic(DIVERGED), line);
                block.push(Statement::Agree(condition, fault));
            }
            statement.blocks_mut().for_each(|inner| agree(kernel, inner, non_uniform));
            // A team that has failed leaves the kernel only at a collective, so every iteration
            // needs a collective.
            if let Statement::Loop(label, body) = &mut statement
                && !reaches_collective(body, *label)
            {
                body.insert(0, Statement::Barrier);
            }
        }
        block.push(statement);
    }
}

/// Whether every path through `block` reaches a collective before it jumps out of the block. A
/// `break` of the loop `repeat` does not count as a jump, since no iteration follows it.
fn reaches_collective(block: &[Statement], repeat: Label) -> bool {
    for statement in block {
        if statement.is_collective()
            || matches!(statement, Statement::Block(_, body) if reaches_collective(body, repeat))
        {
            return true;
        }
        let mut own = Vec::new();
        let mut skips = false;
        statement.visit(&mut |inner| {
            own.extend(inner.label());
            let ends = matches!(inner, Statement::Break(label) if *label == repeat);
            skips |= !ends && inner.target().is_some_and(|label| !own.contains(&label));
        });
        if skips {
            return false;
        }
    }
    false
}

/// Whether a thread that has failed can run a statement exactly as the other threads do. That is so
/// if the statement only computes, branches and uses variables at constant positions.
fn is_pure(statement: &Statement) -> bool {
    !statement.any(&|inner| match inner {
        Statement::If(..) => false,
        Statement::Assign(slot, _) | Statement::Define(_, Expression::Variable(slot)) => {
            slot.dynamic.is_some()
        }
        Statement::Define(_, Expression::Shuffle(..) | Expression::Peers(..)) => true,
        Statement::Define(..) => inner.element().is_some(),
        _ => true,
    })
}
