//! Interleaves several copies of a block, statement by statement, as the lanes of a vector would run it.
//!
//! A loop or a branch that goes the same way in every copy is shared, and the copies are interleaved
//! inside it. Any other is repeated whole. What is the same in every copy is done once. The caller
//! owes that the copies may run in any order.

use std::mem::take;

use granum_ir::{
    BinaryOperator, Expression, Kernel, Label, Query, ScalarType, Statement, ValueId, VariableId,
    Variant,
};
use rustc_hash::FxHashSet;

use crate::numbering::is_constant;
use crate::renaming::{Renaming, round_as_block};
use crate::{MOST_LOCAL_BYTES, define, local_bytes};

/// The most copies that a schedule makes of an item's arrays, besides the original.
const MOST_COPIES: usize = 32;

/// Whether each of the interleaved copies of a kernel's work can have its own memory. The copies of
/// its arrays must fit, and it must have no token, since all copies would get the same one.
pub(super) fn has_room_for_copies(kernel: &Kernel) -> bool {
    let is_token = |statement: &Statement| {
        matches!(statement, Statement::Define(_, Expression::Query(Query::Token)))
    };
    local_bytes(kernel) <= MOST_LOCAL_BYTES / (MOST_COPIES + 1) && !kernel.any(&is_token)
}

pub(super) struct Jam<'a> {
    pub(super) kernel: &'a mut Kernel,
    pub(super) variant: &'a Variant,
    /// For each copy, what it has in place of the values that tell the copies apart.
    pub(super) copies: Vec<Renaming>,
    /// If set, the copies make no checks, and leave this loop if one would fail.
    pub(super) retreat: Option<Label>,
}

/// What differs between the copies.
#[derive(Default)]
struct Differences {
    values: FxHashSet<ValueId>,
    variables: FxHashSet<VariableId>,
    /// The blocks and loops that only some copies may jump out of.
    labels: FxHashSet<Label>,
    grew: bool,
}

impl Jam<'_> {
    /// The interleaved copies of a block that no jump leaves. They get new `variables`.
    pub(super) fn run(
        &mut self,
        mut block: Vec<Statement>,
        variables: impl IntoIterator<Item = VariableId>,
    ) -> Vec<Statement> {
        confine_jumps(self.kernel, &mut block);
        let values = self.copies[0].values.keys().copied().collect();
        let mut differences = Differences { values, grew: true, ..Differences::default() };
        while take(&mut differences.grew) {
            self.spread(&block, &mut differences, &mut Vec::new(), false);
        }
        for variable in variables {
            for (number, copy) in self.copies.iter_mut().enumerate() {
                if number == 0 || differences.variables.contains(&variable) {
                    self.kernel.variables.push(self.kernel.variables[variable.0].clone());
                }
                copy.variables.insert(variable, VariableId(self.kernel.variables.len() - 1));
            }
        }
        self.block(&block, &differences)
    }

    /// If the copies have `parted`, each runs the block by itself. `shared` has the labels around
    /// the block that they still share.
    fn spread(
        &self,
        block: &[Statement],
        differences: &mut Differences,
        shared: &mut Vec<Label>,
        parted: bool,
    ) {
        for statement in block {
            let differs = parted || self.differs(statement, differences);
            if differs {
                for value in statement.defined() {
                    differences.grew |= differences.values.insert(value);
                }
                for variable in statement.assigned() {
                    differences.grew |= differences.variables.insert(*variable);
                }
                if let Some(label) = statement.target().filter(|label| shared.contains(label)) {
                    differences.grew |= differences.labels.insert(label);
                }
            }
            let outer = shared.len();
            shared.extend(statement.label().filter(|_| !differs));
            statement.blocks().for_each(|inner| self.spread(inner, differences, shared, differs));
            shared.truncate(outer);
        }
    }

    /// Whether each copy needs this very statement for itself.
    fn differs(&self, statement: &Statement, differences: &Differences) -> bool {
        let mut differs = match statement {
            Statement::Define(_, Expression::Load(element)) => {
                !is_constant(self.kernel, self.variant, element.view)
            }
            Statement::Define(_, Expression::Variable(slot)) | Statement::Assign(slot, _) => {
                differences.variables.contains(&slot.variable)
            }
            Statement::Define(_, expression) => !expression.is_pure(),
            Statement::Store(..) | Statement::Print(..) | Statement::Call(..) => true,
            other => other.label().is_some_and(|label| differences.labels.contains(&label)),
        };
        statement.operands(&mut |operand| differs |= differences.values.contains(operand));
        differs
    }

    fn block(&mut self, block: &[Statement], differences: &Differences) -> Vec<Statement> {
        let mut output = Vec::new();
        for statement in block {
            match (checked_condition(statement), self.retreat) {
                (Some(condition), Some(label)) => {
                    let all = self.all(condition, &mut output);
                    output.push(Statement::If(all, Vec::new(), vec![Statement::Break(label)]));
                }
                _ if !self.differs(statement, differences) => {
                    output.push(self.shared(statement, differences))
                }
                // One branch for all the checks lets the loads behind them start together.
                (Some(condition), None) => {
                    let all = self.all(condition, &mut output);
                    output.push(Statement::If(all, Vec::new(), self.each(statement)));
                }
                (None, _) => output.extend(self.each(statement)),
            }
        }
        output
    }

    fn each(&mut self, statement: &Statement) -> Vec<Statement> {
        self.copies.iter_mut().map(|copy| copy.copy(self.kernel, statement)).collect()
    }

    fn shared(&mut self, statement: &Statement, differences: &Differences) -> Statement {
        let mut shared = statement.clone();
        self.copies[0].rename(self.kernel, &mut shared);
        for copy in &mut self.copies[1..] {
            copy.values.extend(statement.defined().zip(shared.defined()));
            copy.labels.extend(statement.label().zip(shared.label()));
        }
        shared.blocks_mut().for_each(|inner| *inner = self.block(inner, differences));
        shared
    }

    /// Whether a condition holds in every copy.
    fn all(&mut self, condition: ValueId, output: &mut Vec<Statement>) -> ValueId {
        let mut conditions: Vec<_> = self.copies.iter().map(|copy| copy.value(condition)).collect();
        conditions.dedup();
        let both = |left, right| {
            let both = Expression::Binary(BinaryOperator::And, left, right);
            define(self.kernel, ScalarType::Bool, both, output)
        };
        conditions.into_iter().reduce(both).expect("there is a copy")
    }
}

/// The condition of a statement that does nothing if it holds, and else makes a check.
pub(super) fn checked_condition(statement: &Statement) -> Option<ValueId> {
    match statement {
        Statement::Check(condition, _) => Some(*condition),
        // Promotion stores its variables before it fails, and a jam has several checks behind one branch.
        Statement::If(condition, then, otherwise)
            if then.is_empty()
                && otherwise.last().and_then(checked_condition).is_some()
                && !statement.any(&|inner| inner.target().is_some()) =>
        {
            Some(*condition)
        }
        _ => None,
    }
}

/// Makes the blocks that jumps leave as short as they can be, and gives a `continue` such a block.
/// Copies that jump differently then part for less of their way.
fn confine_jumps(kernel: &mut Kernel, block: &mut Vec<Statement>) {
    for mut statement in take(block) {
        if let Some(label) = statement.label().filter(|_| statement.is_loop()) {
            for body in statement.blocks_mut() {
                *body = vec![round_as_block(kernel, label, take(body))];
            }
        }
        statement.blocks_mut().for_each(|inner| confine_jumps(kernel, inner));
        if let Statement::Block(label, body) = &mut statement {
            let leaves = |outer: &Statement| outer.any(&|inner| inner.target() == Some(*label));
            let first = body.iter().position(leaves).unwrap_or(body.len());
            block.extend(body.drain(..first));
            if body.is_empty() {
                continue;
            }
        }
        block.push(statement);
    }
}
