//! Copy elision for long arrays.
//!
//! Reading a long array makes a copy (a *snapshot*), in case the array changes while its value is
//! still in use. Once the whole function has been traced, this pass finds the copies whose original
//! does not change, and redirects their reads to the original. Such a copy is then dead code.

use std::collections::HashMap;

use crate::{Expression, Function, Statement, VariableId};

/// Replaces the reads of each copy that always equals its original by reads of the original.
/// `originals` maps each copy, which is assigned only once, to the variable that it copies.
pub(super) fn elide(function: &mut Function, originals: &HashMap<VariableId, VariableId>) {
    let mut uses = Uses::default();
    uses.block(&function.body);
    let needless: HashMap<_, _> =
        originals.iter().filter(|(copy, original)| uses.stay_equal(**copy, **original)).collect();
    let mut redirect = |statement: &mut Statement| {
        if let Statement::Define(_, Expression::Variable(slot)) = statement
            && let Some(original) = needless.get(&slot.variable)
        {
            slot.variable = **original;
        }
    };
    function.body.iter_mut().for_each(|statement| statement.visit_mut(&mut redirect));
}

/// Where each variable is assigned and read. Statements are numbered in source order.
#[derive(Default)]
struct Uses {
    /// The number of the statement being visited.
    count: usize,
    /// The statements that assign to each variable, in ascending order.
    assignments: HashMap<VariableId, Vec<usize>>,
    /// For each variable, the last statement that may run between its last assignment and a read.
    needed_until: HashMap<VariableId, usize>,
    /// The loops that enclose the statement being visited, outermost first.
    loops: Vec<EnclosingLoop>,
}

struct EnclosingLoop {
    /// The number of the loop statement.
    start: usize,
    /// The variables that are assigned before the loop and read inside it. The next iteration may
    /// read them again, so they are needed until the loop ends.
    read: Vec<VariableId>,
}

impl Uses {
    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.count += 1;
            for variable in statement.assigned() {
                self.assignments.entry(*variable).or_default().push(self.count);
            }
            if let Statement::Define(_, Expression::Variable(slot)) = statement {
                self.read(slot.variable);
            }
            if statement.is_loop() {
                self.loops.push(EnclosingLoop { start: self.count, read: Vec::new() });
            }
            statement.blocks().for_each(|inner| self.block(inner));
            if let Some(EnclosingLoop { read, .. }) = self.loops.pop_if(|_| statement.is_loop()) {
                self.needed_until.extend(read.into_iter().map(|variable| (variable, self.count)));
            }
        }
    }

    fn read(&mut self, variable: VariableId) {
        self.needed_until.insert(variable, self.count);
        let assigned = self.last_assignment(variable);
        if let Some(outermost) = self.loops.iter_mut().find(|outer| outer.start > assigned) {
            outermost.read.push(variable);
        }
    }

    fn last_assignment(&self, variable: VariableId) -> usize {
        self.assignments.get(&variable).and_then(|numbers| numbers.last().copied()).unwrap_or(0)
    }

    /// Returns whether `original` is not assigned between the making of `copy` and its last read.
    fn stay_equal(&self, copy: VariableId, original: VariableId) -> bool {
        let Some(until) = self.needed_until.get(&copy) else { return false };
        let changes = self.assignments.get(&original).map_or(&[][..], Vec::as_slice);
        let copied = self.last_assignment(copy);
        changes
            .get(changes.partition_point(|change| *change < copied))
            .is_none_or(|next| next > until)
    }
}
