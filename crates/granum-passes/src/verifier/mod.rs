//! The IR verifier: checks that a kernel is well formed, in time proportional to its length.
//!
//! The passes and the printer rely on these rules, so a kernel that breaks one is never compiled
//! for a device. This file has the structural rules: each value is defined once and used only in
//! its scope, each jump is inside its target, and each mutable variable belongs to one function.
//! [`types`] has the rules for types and memory accesses.

mod types;

use granum_ir::{
    Captured, Constant, Contents, Expression, Fault, FaultId, Function, Kernel, Label, Statement,
    ValueId, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The result of a test. The error describes the rule that is broken.
type Outcome = Result<(), &'static str>;

/// Verifies a kernel. The error describes the first broken rule and the statement that breaks it.
pub(crate) fn verify(kernel: &Kernel) -> Result<(), String> {
    let mut verifier = Verifier {
        kernel,
        values: vec![State::default(); kernel.values.len()],
        scope: Vec::new(),
        labels: vec![Place::Ahead; kernel.labels],
        owners: FxHashMap::default(),
        function: 0,
        callable: 0,
        statement: None,
    };
    verifier.kernel().map_err(|rule| match verifier.statement {
        Some(statement) => format!("{rule}, in `{}`", without_blocks(statement)),
        None => rule.to_owned(),
    })
}

fn without_blocks(statement: &Statement) -> String {
    let mut head = statement.clone();
    head.blocks_mut().for_each(Vec::clear);
    format!("{head:?}")
}

fn require(condition: bool, rule: &'static str) -> Outcome {
    condition.then_some(()).ok_or(rule)
}

/// What the verifier knows about a value.
#[derive(Clone, Copy, Default)]
struct State {
    /// The number of the most recent function that defined the value.
    definer: Option<usize>,
    constant: Option<Constant>,
    is_within: bool,
    /// The number of values that it shows, if the value is defined by a `Showing`.
    shown: Option<usize>,
    is_visible: bool,
}

/// The position of a labelled statement, relative to the current statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Ahead,
    EnclosingBlock,
    EnclosingLoop,
    Behind,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    values: Vec<State>,
    /// The visible values, in the order of their definitions.
    scope: Vec<ValueId>,
    labels: Vec<Place>,
    /// The function that each mutable variable belongs to.
    owners: FxHashMap<VariableId, usize>,
    /// The number of the current function.
    function: usize,
    /// How many of the kernel's functions the current function may call.
    callable: usize,
    statement: Option<&'a Statement>,
}

impl<'a> Verifier<'a> {
    fn kernel(&mut self) -> Outcome {
        let kernel = self.kernel;
        for variable in &kernel.variables {
            if let Contents::Table(words) = &variable.contents {
                require(words.len() == variable.length, "a table has the wrong length")?;
            }
        }
        for captured in &kernel.captures {
            match *captured {
                Captured::Scalar(value) => self.define(value, None)?,
                Captured::Array(variable) => require(
                    types::variable(kernel, variable)?.contents == Contents::Captured,
                    "a captured array has other contents",
                )?,
            }
        }
        // Callees come first, so that their parameters and results are known to exist at a call.
        for function in &kernel.functions {
            self.function(function)?;
            self.callable += 1;
        }
        if let Some(reduction) = &kernel.reduction {
            let functions = [&reduction.identity, &reduction.join, &reduction.finish];
            functions.into_iter().try_for_each(|function| self.function(function))?;
        }
        kernel.index.iter().try_for_each(|index| self.define(*index, None))?;
        self.function(&kernel.item)?;
        kernel.coarsened.iter().chain(&kernel.emit).try_for_each(|other| self.function(other))
    }

    fn function(&mut self, function: &'a Function) -> Outcome {
        self.function += 1;
        let mark = self.scope.len();
        function.parameters.iter().try_for_each(|parameter| self.define(*parameter, None))?;
        function.body.iter().try_for_each(|statement| self.statement(statement))?;
        self.statement = None;
        function.results.iter().try_for_each(|result| self.use_value(*result))?;
        self.leave(mark);
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Outcome {
        self.statement = Some(statement);
        let mut outcome = Ok(());
        statement.operands(&mut |operand| outcome = outcome.and(self.use_value(*operand)));
        outcome?;
        let mark = self.scope.len();
        let expression = match statement {
            Statement::Define(_, expression) => Some(expression),
            _ => None,
        };
        statement.defined().try_for_each(|value| self.define(value, expression))?;
        self.variables(statement)?;
        self.references(statement)?;
        types::statement(self.kernel, statement)?;

        if let Some(label) = statement.label() {
            require(self.place(label)? == Place::Ahead, "a label is used twice")?;
            self.labels[label.0] =
                if statement.is_loop() { Place::EnclosingLoop } else { Place::EnclosingBlock };
        }
        for block in statement.blocks() {
            let inner_mark = self.scope.len();
            block.iter().try_for_each(|inner| self.statement(inner))?;
            self.leave(inner_mark);
        }
        if let Some(label) = statement.label() {
            self.labels[label.0] = Place::Behind;
            self.leave(mark);
        }
        Ok(())
    }

    fn variables(&mut self, statement: &Statement) -> Outcome {
        let read = statement.slot().map(|slot| slot.variable);
        for variable in statement.assigned().iter().chain(&read) {
            if types::variable(self.kernel, *variable)?.contents == Contents::Zeros {
                let owner = *self.owners.entry(*variable).or_insert(self.function);
                require(owner == self.function, "a variable is used by two functions")?;
            } else {
                require(statement.assigned().is_empty(), "a constant array is assigned to")?;
            }
        }
        Ok(())
    }

    /// Checks the labels, faults, functions and switch constants that a statement refers to.
    fn references(&self, statement: &Statement) -> Outcome {
        match statement {
            Statement::Break(label) => require(
                matches!(self.place(*label)?, Place::EnclosingBlock | Place::EnclosingLoop),
                "a break stands outside its target",
            ),
            Statement::Continue(label) => require(
                self.place(*label)? == Place::EnclosingLoop,
                "a continue stands outside its loop",
            ),
            Statement::Check(condition, FaultId(fault))
            | Statement::Agree(condition, FaultId(fault)) => {
                match &self.kernel.faults.get(*fault).ok_or("a fault does not exist")?.fault {
                    Fault::OutOfBounds { view, dimension, .. } => {
                        types::dimension(self.kernel, *view, *dimension)?;
                        let is_within = self.values[condition.0].is_within;
                        require(is_within, "a bounds check tests no index")
                    }
                    Fault::OutsideArray { .. } => {
                        require(self.values[condition.0].is_within, "a bounds check tests no index")
                    }
                    Fault::Formatted(message) => {
                        let message = self.kernel.messages.get(*message);
                        let words = message.ok_or("a message does not exist")?.words;
                        let shown = self.values[condition.0].shown;
                        require(shown == Some(words), "a check lacks the values of its message")
                    }
                    Fault::Panic(_) => Ok(()),
                }
            }
            Statement::Call(function, ..) => {
                require(function.0 < self.callable, "a function calls one that is not before it")
            }
            Statement::Switch(_, cases) => {
                let mut seen = FxHashSet::default();
                let mut words = cases.iter().flat_map(|(words, _)| words);
                require(words.all(|word| seen.insert(*word)), "a switch lists a word twice")
            }
            _ => Ok(()),
        }
    }

    fn define(&mut self, value: ValueId, expression: Option<&Expression>) -> Outcome {
        let state = self.values.get_mut(value.0).ok_or("a value does not exist")?;
        let constant = match expression {
            Some(Expression::Constant(constant)) => Some(*constant),
            _ => None,
        };
        // Each function of a kernel starts with its own copy of the constants among the captures.
        let is_copy = constant.is_some() && constant == state.constant;
        let is_new = state.definer.is_none_or(|definer| is_copy && definer != self.function);
        require(is_new, "a value is defined twice")?;
        *state = State {
            definer: Some(self.function),
            constant,
            is_within: matches!(expression, Some(Expression::Within(..))),
            shown: match expression {
                Some(Expression::Showing(values)) => Some(values.len()),
                _ => None,
            },
            is_visible: true,
        };
        self.scope.push(value);
        Ok(())
    }

    fn use_value(&self, value: ValueId) -> Outcome {
        let is_visible = self.values.get(value.0).is_some_and(|state| state.is_visible);
        require(is_visible, "a value is used outside its scope")
    }

    fn leave(&mut self, mark: usize) {
        self.scope.drain(mark..).for_each(|value| self.values[value.0].is_visible = false);
    }

    fn place(&self, label: Label) -> Result<Place, &'static str> {
        self.labels.get(label.0).copied().ok_or("a label does not exist")
    }
}
