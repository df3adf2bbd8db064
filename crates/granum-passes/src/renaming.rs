//! Cloning with renaming: copies statements and gives the copies fresh values and labels, as
//! unrolling and thread coarsening require.

use granum_ir::{
    Counted, Expression, FaultId, FaultSite, Kernel, Label, Statement, ValueId, VariableId,
};
use rustc_hash::FxHashMap;

/// The map from the original ids to those of one copy. An id that is not listed is kept.
#[derive(Clone, Default)]
pub(crate) struct Renaming {
    pub(crate) values: FxHashMap<ValueId, ValueId>,
    pub(crate) variables: FxHashMap<VariableId, VariableId>,
    pub(crate) labels: FxHashMap<Label, Label>,
    /// Which of a coarsened thread's items the copy runs. The copy's checks report this number when
    /// they fail.
    pub(crate) item: usize,
}

impl Renaming {
    /// Returns a copy of a statement, with a fresh id for each value and label that it defines.
    pub(crate) fn copy(&mut self, kernel: &mut Kernel, statement: &Statement) -> Statement {
        let mut copy = statement.clone();
        copy.visit_mut(&mut |inner| self.rename(kernel, inner));
        copy
    }

    pub(crate) fn value(&self, value: ValueId) -> ValueId {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// Renames the statement itself, but not the statements in its nested blocks.
    pub(crate) fn rename(&mut self, kernel: &mut Kernel, statement: &mut Statement) {
        statement.operands_mut(&mut |operand| *operand = self.value(*operand));
        let mut new_value = |value: &mut ValueId| {
            kernel.values.push(kernel.values[value.0]);
            let new = ValueId(kernel.values.len() - 1);
            self.values.insert(std::mem::replace(value, new), new);
        };
        match statement {
            Statement::Define(value, _) | Statement::For(Counted { counter: value, .. }, _) => {
                new_value(value)
            }
            Statement::Exchange(pairs, _) => {
                pairs.iter_mut().for_each(|(value, _)| new_value(value))
            }
            _ => {}
        }
        let variable = |variable: &mut VariableId| {
            *variable = self.variables.get(variable).copied().unwrap_or(*variable)
        };
        match statement {
            Statement::Assign(slot, _) | Statement::Define(_, Expression::Variable(slot)) => {
                variable(&mut slot.variable)
            }
            Statement::Check(_, fault) if self.item > 0 => {
                kernel.faults.push(FaultSite { copy: self.item, ..kernel.faults[fault.0] });
                *fault = FaultId(kernel.faults.len() - 1);
            }
            Statement::Call(_, _, results) => results.iter_mut().for_each(variable),
            Statement::Break(label) | Statement::Continue(label) => {
                *label = self.labels.get(label).copied().unwrap_or(*label)
            }
            Statement::Block(label, _)
            | Statement::Loop(label, _)
            | Statement::For(Counted { label, .. }, _) => {
                let new = kernel.new_label();
                self.labels.insert(std::mem::replace(label, new), new);
            }
            _ => {}
        }
    }
}

/// Wraps one iteration of the loop `repeat` in a block, and turns each `continue` of that loop into
/// a `break` of the block.
pub(crate) fn round_as_block(
    kernel: &mut Kernel,
    repeat: Label,
    mut body: Vec<Statement>,
) -> Statement {
    let round = kernel.new_label();
    let mut redirect = |statement: &mut Statement| {
        if *statement == Statement::Continue(repeat) {
            *statement = Statement::Break(round);
        }
    };
    body.iter_mut().for_each(|statement| statement.visit_mut(&mut redirect));
    Statement::Block(round, body)
}
