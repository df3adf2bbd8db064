//! Renumbers the values, variables, labels, faults, messages and Views of one kernel, so that it
//! can be appended to a fused kernel without a clash of ids.

use granum_ir::{
    Captured, Expression, Fault, Function, Indices, Kernel, Statement, ValueId, ViewId,
};

/// The offset to add to each kind of id, and the fused kernel's id for each View of the part.
pub(super) struct Renumbering<'a> {
    values: usize,
    variables: usize,
    labels: usize,
    faults: usize,
    messages: usize,
    views: &'a [ViewId],
}

impl<'a> Renumbering<'a> {
    /// Returns the renumbering for a part that will be appended to `fused`.
    pub(super) fn after(fused: &Kernel, views: &'a [ViewId]) -> Self {
        Self {
            values: fused.values.len(),
            variables: fused.variables.len(),
            labels: fused.labels,
            faults: fused.faults.len(),
            messages: fused.messages.len(),
            views,
        }
    }

    pub(super) fn apply(&self, kernel: &mut Kernel) {
        for captured in &mut kernel.captures {
            match captured {
                Captured::Scalar(value) => self.value(value),
                Captured::Array(variable) => variable.0 += self.variables,
            }
        }
        for site in &mut kernel.faults {
            match &mut site.fault {
                Fault::OutOfBounds { view, .. } => self.view(view),
                Fault::Formatted(message) => *message += self.messages,
                Fault::Panic(_) | Fault::OutsideArray { .. } => {}
            }
        }
        kernel.index.iter_mut().for_each(|index| self.value(index));
        kernel.all_functions_mut().for_each(|function| self.function(function));
    }

    fn function(&self, function: &mut Function) {
        let Function { parameters, body, results } = function;
        parameters.iter_mut().chain(results).for_each(|value| self.value(value));
        for statement in body {
            statement.visit_mut(&mut |inner| self.statement(inner));
        }
    }

    fn statement(&self, statement: &mut Statement) {
        statement.operands_mut(&mut |operand| self.value(operand));
        match statement {
            Statement::Define(value, expression) => {
                self.value(value);
                self.expression(expression);
            }
            Statement::Assign(slot, _) => slot.variable.0 += self.variables,
            Statement::Store(element, _) => self.view(&mut element.view),
            Statement::Check(_, fault) => fault.0 += self.faults,
            Statement::For(head, _) => {
                self.value(&mut head.counter);
                head.label.0 += self.labels;
            }
            Statement::Block(label, _)
            | Statement::Loop(label, _)
            | Statement::Break(label)
            | Statement::Continue(label) => label.0 += self.labels,
            Statement::If(..) | Statement::Switch(..) | Statement::Lanes(_) => {}
            _ => unreachable!("a plain kernel has no call, print or collective"),
        }
    }

    fn expression(&self, expression: &mut Expression) {
        match expression {
            Expression::Variable(slot) => slot.variable.0 += self.variables,
            Expression::Extent(view, _)
            | Expression::Origin(view, _)
            | Expression::Within(_, Indices::View(view, _)) => self.view(view),
            Expression::Load(element) | Expression::Atomic(_, element, _) => {
                self.view(&mut element.view)
            }
            _ => {}
        }
    }

    fn value(&self, value: &mut ValueId) {
        value.0 += self.values;
    }

    fn view(&self, view: &mut ViewId) {
        *view = self.views[view.0];
    }
}
