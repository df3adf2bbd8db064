//! Jamming (the second half of unroll-and-jam): interleaves several copies of a block statement by
//! statement, as the lanes of a vector unit would run it.
//!
//! 1. The blocks that jumps leave are made as short as possible.
//! 2. A divergence analysis iterates to a fixed point, to find the values, variables and jumps that
//!    differ between the copies.
//! 3. A statement that is the same in every copy is emitted once. If it is a loop or a branch, the
//!    copies are interleaved inside it. Any other statement is repeated whole for each copy.
//!
//! The caller must ensure that the copies may run in any order.

use std::mem::take;

use granum_ir::{
    BinaryOperator, Expression, Kernel, Label, Query, ScalarType, Statement, ValueId, VariableId,
    Variant,
};
use rustc_hash::FxHashSet;

use crate::numbering::is_constant;
use crate::renaming::{Renaming, round_as_block};
use crate::{MOST_LOCAL_BYTES, define, local_bytes};

/// The maximum number of copies that a schedule makes of an item's arrays, besides the original.
const MOST_COPIES: usize = 32;

/// Whether each interleaved copy of a kernel's work can have private memory. The copies of the
/// local arrays must fit the device's limit. The kernel must also not use a unique token, since all
/// the copies in a thread would get the same token.
pub(super) fn has_room_for_copies(kernel: &Kernel) -> bool {
    let is_token = |statement: &Statement| {
        matches!(statement, Statement::Define(_, Expression::Query(Query::Token)))
    };
    local_bytes(kernel) <= MOST_LOCAL_BYTES / (MOST_COPIES + 1) && !kernel.any(&is_token)
}

pub(super) struct Jam<'a> {
    pub(super) kernel: &'a mut Kernel,
    pub(super) variant: &'a Variant,
    /// For each copy, its replacements for the values that distinguish the copies, such as the
    /// index.
    pub(super) copies: Vec<Renaming>,
    /// If this is set, the copies make no checks. Instead they break out of the loop with this
    /// label (they *retreat*) if a check would fail.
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
    /// Returns the interleaved copies of `block`, which no jump may leave. Each of `variables` is
    /// replaced by a new variable, or by one for each copy if its contents differ between them.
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

    /// Adds to `differences` what `block` makes differ. `parted` is true if the copies have
    /// diverged, so that each runs the block separately. `shared` has the enclosing labels that the
    /// copies still share.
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

    /// Whether each copy needs its own instance of a statement, whatever its nested blocks contain.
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
                // A single branch for the checks of all copies lets the loads after it start
                // together.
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

    /// Defines and returns a value that is true if `condition` is true in every copy.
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

/// Returns the condition of a statement that does nothing if the condition is true, and otherwise
/// ends in a check.
pub(super) fn checked_condition(statement: &Statement) -> Option<ValueId> {
    match statement {
        Statement::Check(condition, _) => Some(*condition),
        // Scalar promotion stores its variables back before a check fails, and jamming puts several
        // checks behind one branch.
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

/// Turns each `continue` into a `break` of a block, and shrinks each block to start at its first
/// statement that can leave it. Copies that jump differently then diverge for fewer statements.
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
