//! Makes all threads of a team reach the same collectives, whatever their data and their faults.
//!
//! The *spine* of a kernel is its collectives, the jumps that would skip one, and the statements
//! that contain either. Every thread follows the spine, also after it has failed; all else that
//! could fail or loop is [guarded](Statement::Guarded). A branch of the spine whose condition is
//! not *certain*, which is the same in every thread even after a fault, is [agreed](Statement::Agree) on first.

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
    let mut doubts = Doubts { values: HashSet::new(), variables: spine.skipped, grew: true };
    while take(&mut doubts.grew) {
        doubts.spread(&body, false);
    }
    agree(kernel, &mut body, &doubts.values);
    kernel.item.body = body;
}

/// Whether a statement has a collective, or a jump out of it.
fn may_be_of_spine(statement: &Statement) -> bool {
    let mut own = Vec::new();
    statement.visit(&mut |inner| own.extend(inner.label()));
    statement.any(&|inner| {
        inner.is_collective() || inner.target().is_some_and(|label| !own.contains(&label))
    })
}

#[derive(Default)]
struct Spine {
    /// The enclosing labels, each with whether any of the spine lies between here and its end.
    ahead: Vec<(Label, bool)>,
    /// The labels that jumps outside the spine leave.
    left: HashSet<Label>,
    /// The variables whose assignments such a jump may skip.
    skipped: HashSet<VariableId>,
}

impl Spine {
    /// Walks a block of the spine backwards, and guards what is not of it.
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
            // In a loop, its own spine lies ahead of every statement. A branch is agreed on before it.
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

    fn has(&self, statement: &Statement) -> bool {
        statement.is_collective()
            || statement.target().is_some_and(|label| self.ahead.contains(&(label, true)))
    }

    fn pass(&mut self) {
        self.ahead.iter_mut().for_each(|(_, ahead)| *ahead = true);
    }
}

/// The values and variables that are not certain.
struct Doubts {
    values: HashSet<ValueId>,
    variables: HashSet<VariableId>,
    grew: bool,
}

impl Doubts {
    /// `parted` says that only some threads may run the block.
    fn spread(&mut self, block: &[Statement], parted: bool) {
        for statement in block {
            match statement {
                Statement::Define(value, expression) if self.doubts(expression) => {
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

    fn doubts(&self, expression: &Expression) -> bool {
        let mut doubts = match expression {
            Expression::Query(query) => {
                matches!(query, Query::TeamRank | Query::Lane | Query::Token)
            }
            Expression::Variable(slot) => {
                slot.dynamic.is_some() || self.variables.contains(&slot.variable)
            }
            other => !other.is_pure(),
        };
        expression.operands(&mut |operand| doubts |= self.values.contains(operand));
        doubts
    }
}

fn agree(kernel: &mut Kernel, block: &mut Vec<Statement>, doubts: &HashSet<ValueId>) {
    for mut statement in take(block) {
        if !matches!(statement, Statement::Guarded(_)) && !is_pure(&statement) {
            if let Statement::If(condition, ..) = statement
                && doubts.contains(&condition)
            {
                // A condition that a pass has made has no line, but what it is made of has.
                let earlier = block.iter().rev().flat_map(Statement::defined);
                let values = [condition].into_iter().chain(earlier);
                let line = (values.map(|value| kernel.values[value.0].line))
                    .find(|line| line.get().is_some())
                    .unwrap_or_default();
                let fault = kernel.fault(Fault::Panic(DIVERGED), line);
                block.push(Statement::Agree(condition, fault));
            }
            statement.blocks_mut().for_each(|inner| agree(kernel, inner, doubts));
            // A team that has failed leaves only at a collective, so each round needs one.
            if let Statement::Loop(label, body) = &mut statement
                && !always_meets(body, *label)
            {
                body.insert(0, Statement::Barrier);
            }
        }
        block.push(statement);
    }
}

/// Whether a collective comes before any jump out of this block, but for one that ends this loop.
fn always_meets(block: &[Statement], repeat: Label) -> bool {
    for statement in block {
        if statement.is_collective()
            || matches!(statement, Statement::Block(_, body) if always_meets(body, repeat))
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

/// Whether a thread that has failed can run it as any other does.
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
