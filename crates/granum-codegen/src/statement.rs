//! Prints statements. Every jump is a `goto` out of a pair of braces, because C++ forbids a jump
//! past an initialised declaration in the same scope.

use std::mem::replace;

use granum_ir::{BinaryOperator, Expression, FaultId, Statement, ValueId};

use crate::Record;
use crate::printer::Printer;

/// The C++ tests of whether this thread has had a kernel fault, and of whether it has not.
const FAILED: &str = "failure.fault != GRANUM_NO_FAULT";
const SOUND: &str = "failure.fault == GRANUM_NO_FAULT";

impl Printer<'_> {
    /// Prints the body of a function. If it can fail (`fails`), the caller must print the label
    /// `failed`.
    pub(crate) fn body(&mut self, body: &[Statement], fails: bool) {
        let has_collectives = body.iter().any(|statement| statement.any(&Statement::is_collective));
        self.escape = (!has_collectives).then(|| "failed".to_owned());
        self.block(body);
        if fails && has_collectives {
            self.line(format!("if ({FAILED}) goto failed;"));
        }
    }

    pub(crate) fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        if self.wide_access(statement) {
            return;
        }
        match statement {
            Statement::Define(_, Expression::Constant(_)) => {}
            Statement::Define(value, expression) => self.definition(*value, expression),
            Statement::Assign(slot, value) => {
                let guard = if slot.dynamic.is_some() { self.guard(false) } else { None };
                self.guarded(guard, format!("{} = {};", self.slot(*slot), self.value(*value)));
            }
            Statement::Store(element, value) => {
                self.guarded(self.guard(true), self.store(element, *value))
            }
            Statement::Check(condition, fault) => self.check(*condition, *fault),
            Statement::Call(function, arguments, results) => {
                self.call(*function, arguments, results)
            }
            Statement::Print(message, values) => {
                let stores = self.words(values);
                self.guarded(self.guard(true), format!("{{ if (u64* line = granum_print(arguments, {message}, {})) {{{stores} }} }}", values.len()));
            }
            Statement::If(condition, then, otherwise) if then.is_empty() => {
                self.nested(format!("if (!{}) {{", self.value(*condition)), "}", |this| {
                    this.block(otherwise)
                });
            }
            Statement::If(condition, then, otherwise) => {
                self.nested(format!("if ({}) {{", self.value(*condition)), "}", |this| {
                    this.block(then)
                });
                if !otherwise.is_empty() {
                    self.nested("else {", "}", |this| this.block(otherwise));
                }
            }
            Statement::Block(label, body) => {
                self.nested("{", format!("}} end_{}:;", label.0), |this| this.block(body))
            }
            Statement::Loop(label, body) => {
                self.nested("for (;;) {", format!("}} end_{}:;", label.0), |this| {
                    this.nested("{", format!("}} next_{}:;", label.0), |this| this.block(body));
                })
            }
            Statement::For(head, body) => self.counted_loop(head, body),
            Statement::Switch(tested, cases) => self.switch(*tested, cases),
            Statement::Break(label) => self.line(format!("goto end_{};", label.0)),
            Statement::Continue(label) => self.line(format!("goto next_{};", label.0)),
            Statement::Barrier if !self.can_fault => self.line("granum_barrier();"),
            Statement::Barrier => self.line("if (granum_meet(group, failure)) goto failed;"),
            Statement::Agree(condition, fault) => {
                self.line(format!(
                    "if (granum_agree(group, failure, {}, {})) goto failed;",
                    self.value(*condition),
                    fault.0
                ));
            }
            Statement::Exchange(values, rank) => self.exchange(values, *rank),
            Statement::Lanes(body) => self.lanes(body),
            Statement::Guarded(body) => self.region(&format!("if ({SOUND}) {{"), body),
        }
    }

    /// Returns the condition that guards a memory access here, if it needs one.
    ///
    /// Between collectives, a thread that has failed must not access memory. Where lanes run in
    /// unison, only the first lane makes an access that must happen `once`.
    fn guard(&self, once: bool) -> Option<String> {
        let conditions = [
            self.escape.is_none().then_some(SOUND),
            (once && self.in_unison).then_some("GRANUM_LANE == 0"),
        ];
        conditions
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .reduce(|first, second| first + " && " + &second)
    }

    fn guarded(&mut self, guard: Option<String>, statement: String) {
        self.line(guard.map_or(String::new(), |guard| format!("if ({guard}) ")) + &statement);
    }

    fn definition(&mut self, value: ValueId, expression: &Expression) {
        let ty = self.kernel.type_of(value);
        let name = self.type_of(value);
        let plain = match expression {
            Expression::Load(element) => self.plain_load(value, element),
            _ => None,
        };
        let mut source = plain.unwrap_or_else(|| self.expression(expression, ty));
        // A racing load or an atomic could return a different value to each lane. So the first lane
        // performs it and broadcasts the result.
        let (guard, once) = match expression {
            Expression::Load(element) => {
                (self.guard(self.is_racing(element.view)), self.is_racing(element.view))
            }
            Expression::Atomic(..) => (self.guard(true), true),
            Expression::Variable(slot) if slot.dynamic.is_some() => (self.guard(false), false),
            Expression::Binary(BinaryOperator::Divide | BinaryOperator::Remainder, left, right)
                if ty.is_integer() && self.escape.is_none() =>
            {
                (
                    Some(format!("granum_divides({}, {})", self.value(*left), self.value(*right))),
                    false,
                )
            }
            _ => (None, false),
        };
        if let Some(guard) = guard {
            source = format!("{guard} ? ({name})({source}) : ({name})0");
        }
        if once && self.in_unison {
            source = format!("granum_from_lane<{name}>({source}, 0)");
        }
        self.line(format!("const {name} {} = {source};", self.value(value)));
    }

    /// Returns the statements that store `values` in the zeroed 64-bit words at `line`, for a
    /// message that the host formats.
    fn words(&self, values: &[ValueId]) -> String {
        let store = |(position, value): (usize, &ValueId)| {
            format!(" *({}*)&line[{position}] = {};", self.type_of(*value), self.value(*value))
        };
        values.iter().enumerate().map(store).collect()
    }

    fn check(&mut self, condition: ValueId, FaultId(fault): FaultId) {
        let fault = fault | self.kernel.faults[fault].copy << Record::COPY_SHIFT;
        let record = match self.definitions.get(condition) {
            Some(&Expression::Within(index, indices)) => format!(
                "failure = granum_fail(arguments, {fault}, (u64){}, {});",
                self.value(index),
                self.count(indices)
            ),
            Some(Expression::Showing(values)) => format!(
                "if (u64* line = granum_fail_showing(arguments, failure, {fault}, {})) {{{} }}",
                values.len(),
                self.words(values)
            ),
            _ => format!("failure = granum_fail(arguments, {fault}, 0, 0);"),
        };
        let condition = format!("!{}", self.value(condition));
        self.line(match &self.escape {
            Some(label) => format!("if (GRANUM_RARELY({condition})) {{ {record} goto {label}; }}"),
            None => format!("if (GRANUM_RARELY({SOUND} && ({condition}))) {{ {record} }}"),
        });
    }

    /// Prints a block that a thread jumps to the end of if it has a fault inside.
    fn region(&mut self, head: &str, body: &[Statement]) {
        self.regions += 1;
        let label = format!("after_{}", self.regions);
        let outer = self.escape.replace(label.clone());
        self.nested(head, format!("}} {label}:;"), |this| this.block(body));
        self.escape = outer;
    }

    /// Prints a block that each lane of a team's thread runs independently.
    fn lanes(&mut self, body: &[Statement]) {
        if self.geometry.lanes == 1 {
            return self.nested("{", "}", |this| this.block(body));
        }
        let any =
            |test: &dyn Fn(&Statement) -> bool| body.iter().any(|statement| statement.any(&test));
        let races = any(&|statement| {
            statement.element().is_some_and(|element| self.is_racing(element.view))
        });
        let synchronize = |this: &mut Self| {
            if races {
                this.line("granum_sync_lanes(GRANUM_VECTOR_LENGTH);");
            }
        };
        synchronize(self);
        let outer = replace(&mut self.in_unison, false);
        self.region("{", body);
        self.in_unison = outer;
        synchronize(self);
        if any(&Statement::can_fault) {
            let label =
                self.escape.clone().expect("among collectives, lanes part only in a guarded block");
            self.line(format!("if (granum_any_lane_failed(failure)) goto {label};"));
        }
    }

    /// Prints an exchange, in which each thread of a team receives values from the thread `rank`.
    fn exchange(&mut self, values: &[(ValueId, ValueId)], rank: ValueId) {
        for (position, (_, offered)) in values.iter().enumerate() {
            self.line(format!(
                "granum_offer<{}>(group, {position}, {});",
                self.type_of(*offered),
                self.value(*offered)
            ));
        }
        self.statement(&Statement::Barrier);
        for (position, (received, _)) in values.iter().enumerate() {
            let ty = self.type_of(*received);
            self.line(format!(
                "const {ty} {} = granum_receive<{ty}>(group, {position}, {});",
                self.value(*received),
                self.value(rank)
            ));
        }
        if !values.is_empty() {
            self.line("granum_end_exchange(group);");
        }
    }
}
