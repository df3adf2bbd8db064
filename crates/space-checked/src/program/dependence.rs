//! Data dependence (taint) analysis: finds the values that depend on a query about the running
//! thread, such as its rank.

use granum_ir::{Expression, Kernel, Query, Statement, ValueId};

/// The values and variables that are computed from certain queries. The analysis is
/// flow-insensitive, and follows only data dependences, not control dependences.
pub(super) struct Dependence {
    values: Vec<bool>,
    variables: Vec<bool>,
    has_grown: bool,
}

impl Dependence {
    pub(super) fn on(queries: &[Query], kernel: &Kernel) -> Self {
        let mut dependence = Self {
            values: vec![false; kernel.values.len()],
            variables: vec![false; kernel.variables.len()],
            has_grown: true,
        };
        while std::mem::take(&mut dependence.has_grown) {
            for function in kernel.all_functions() {
                function.visit(&mut |statement| dependence.spread(statement, queries, kernel));
            }
        }
        dependence
    }

    pub(super) fn has(&self, value: ValueId) -> bool {
        self.values[value.0]
    }

    /// Whether an operand of the statement itself, not counting nested statements, depends on the
    /// queries.
    pub(super) fn reaches(&self, statement: &Statement) -> bool {
        let mut reaches = false;
        statement.operands(&mut |operand| reaches |= self.has(*operand));
        reaches
    }

    fn spread(&mut self, statement: &Statement, queries: &[Query], kernel: &Kernel) {
        let depends = match statement {
            Statement::Define(_, Expression::Query(query)) => queries.contains(query),
            Statement::Define(_, Expression::Variable(slot)) => {
                self.variables[slot.variable.0] || self.reaches(statement)
            }
            // All threads that name the same rank receive the same value.
            Statement::Exchange(_, rank) => self.has(*rank),
            _ => self.reaches(statement),
        };
        if !depends {
            return;
        }
        let parameters = match statement {
            Statement::Call(function, ..) => &kernel.functions[function.0].parameters[..],
            _ => &[],
        };
        for value in statement.defined().chain(parameters.iter().copied()) {
            self.has_grown |= !std::mem::replace(&mut self.values[value.0], true);
        }
        for variable in statement.assigned() {
            self.has_grown |= !std::mem::replace(&mut self.variables[variable.0], true);
        }
    }
}
