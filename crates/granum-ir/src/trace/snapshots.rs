//! Copy elision for long arrays. Reading one copies it, in case it changes while its value is in use.
//! Once the whole function is known, the copy of an array that does not change is left unread.

use std::collections::HashMap;

use crate::{Expression, Function, Statement, VariableId};

/// Reads the original in place of each copy that always equals it. `originals` has the variables
/// that are assigned once, as a whole copy of another.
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

/// Where each variable is used, with the statements numbered in the order of the text.
#[derive(Default)]
struct Uses {
    count: usize,
    assignments: HashMap<VariableId, Vec<usize>>,
    /// The last statement that may run before a read of the variable, after its last assignment.
    needed_until: HashMap<VariableId, usize>,
    /// The start of each enclosing loop, with the variables that it reads but that were assigned before it.
    loops: Vec<(usize, Vec<VariableId>)>,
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
                self.loops.push((self.count, Vec::new()));
            }
            statement.blocks().for_each(|inner| self.block(inner));
            if let Some((_, read)) = self.loops.pop_if(|_| statement.is_loop()) {
                self.needed_until.extend(read.into_iter().map(|variable| (variable, self.count)));
            }
        }
    }

    fn read(&mut self, variable: VariableId) {
        self.needed_until.insert(variable, self.count);
        let assigned = self.last_assignment(variable);
        if let Some((_, read)) = self.loops.iter_mut().find(|(start, _)| *start > assigned) {
            read.push(variable);
        }
    }

    fn last_assignment(&self, variable: VariableId) -> usize {
        self.assignments.get(&variable).and_then(|numbers| numbers.last().copied()).unwrap_or(0)
    }

    fn stay_equal(&self, copy: VariableId, original: VariableId) -> bool {
        let Some(until) = self.needed_until.get(&copy) else { return false };
        let changes = self.assignments.get(&original).map_or(&[][..], Vec::as_slice);
        let copied = self.last_assignment(copy);
        changes
            .get(changes.partition_point(|change| *change < copied))
            .is_none_or(|next| next > until)
    }
}
