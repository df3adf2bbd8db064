//! Prints the functions of the IR: their variables, their bodies, and the calls between them.

use std::collections::BTreeSet;

use granum_ir::{Captured, Constant, Contents, Function, FunctionId, ValueId, VariableId};

use crate::expression::{literal, type_name};
use crate::printer::{CONTEXT, Printer};

impl Printer<'_> {
    /// Prints an inlined function named `granum_{name}`.
    ///
    /// `results` names its parameters of type `Result`. The scalar fields of those are the
    /// function's parameters in the IR.
    pub(crate) fn function(
        &mut self,
        output: &str,
        name: &str,
        parameters: &str,
        function: &Function,
        results: &[&str],
    ) {
        let declared: String =
            results.iter().map(|result| format!(", const Result {result}")).collect();
        let is_void = output == "void" || self.kernel.reduction.is_none();
        let head =
            format!("GRANUM_FUNCTION {output} granum_{name}({CONTEXT}{parameters}{declared}) {{");
        self.nested(head, "}\n", |this| {
            let scalars = this.kernel.item.results.len();
            let sources = results.iter().flat_map(|result| {
                (0..scalars).map(move |position| format!("{result}.v{position}"))
            });
            for (value, source) in function.parameters.iter().zip(sources) {
                this.line(format!(
                    "const {} {} = {source};",
                    this.type_of(*value),
                    this.value(*value)
                ));
            }
            let returned = if is_void {
                String::new()
            } else {
                format!(" {output}{{{}}}", this.list(&function.results))
            };
            this.function_body(function, output, &returned);
        });
    }

    /// Prints the functions that are not inlined. Each returns a structure with its results and the
    /// flag `ended`, which is false if the function had a fault.
    pub(crate) fn outlined_functions(&mut self) {
        for (number, function) in self.kernel.functions.iter().enumerate() {
            let output = format!("Called{number}");
            self.line(format!(
                "struct {output} {{{} bool ended; }};",
                self.fields(&function.results)
            ));
            let declaration = |value: &ValueId| {
                format!(", const {} {}", self.type_of(*value), self.value(*value))
            };
            let parameters: String = function.parameters.iter().map(declaration).collect();
            let head = format!(
                "GRANUM_OUTLINED {output} granum_function{number}({CONTEXT}{parameters}) {{"
            );
            self.nested(head, "}\n", |this| {
                let mut views = BTreeSet::new();
                function.visit(&mut |statement| {
                    views.extend(statement.element().map(|element| element.view))
                });
                for view in views {
                    this.line(format!(
                        "{} {} = {};",
                        this.pointer_type(view),
                        this.view(view),
                        this.pointer(view)
                    ));
                }
                let results: String =
                    function.results.iter().map(|result| this.value(*result) + ", ").collect();
                this.function_body(function, &output, &format!(" {output}{{{results}true}}"));
            });
        }
    }

    /// Prints a call of a function that is not inlined. A callee that fails has already reported
    /// its fault, so the caller only has to leave.
    pub(crate) fn call(
        &mut self,
        FunctionId(number): FunctionId,
        arguments: &[ValueId],
        results: &[VariableId],
    ) {
        let arguments: String =
            arguments.iter().map(|argument| format!(", {}", self.value(*argument))).collect();
        let escape =
            self.escape.clone().expect("among collectives, a call stands in a guarded block");
        self.nested("{", "}", |this| {
            this.line(format!("const Called{number} called = granum_function{number}(arguments, group{arguments});"));
            this.line(format!("if (GRANUM_RARELY(!called.ended)) {{ failure.fault = GRANUM_FAULT_OF_ANOTHER; goto {escape}; }}"));
            for (position, result) in results.iter().enumerate() {
                this.line(format!("{} = called.v{position};", this.variable(*result)));
            }
        });
    }

    /// Returns the field declarations of a structure that holds `values`.
    pub(crate) fn fields(&self, values: &[ValueId]) -> String {
        values
            .iter()
            .enumerate()
            .map(|(position, value)| format!(" {} v{position};", self.type_of(*value)))
            .collect()
    }

    fn list(&self, values: &[ValueId]) -> String {
        values.iter().map(|value| self.value(*value)).collect::<Vec<_>>().join(", ")
    }

    fn function_body(&mut self, function: &Function, output: &str, returned: &str) {
        for captured in &self.kernel.captures {
            if let Captured::Scalar(scalar) = *captured {
                self.line(format!(
                    "const {} {name} = arguments.{name};",
                    self.type_of(scalar),
                    name = self.value(scalar)
                ));
            }
        }
        let fails = function.any(&|statement| statement.can_fault() || statement.is_collective());
        let rest = |this: &mut Self| {
            function.variables().into_iter().for_each(|variable| this.declare(variable));
            this.body(&function.body, fails);
            this.line(format!("return{returned};"));
        };
        if !fails {
            return rest(self);
        }
        self.line("Failure failure = {GRANUM_NO_FAULT, 0, 0};");
        self.nested("{", "}", rest);
        self.line("failed:");
        self.line("group.failed = true;");
        self.line("if (granum_report(arguments, failure).fault == GRANUM_RECORDED) group.recorded = true;");
        self.line(format!("return {output}();"));
    }

    fn declare(&mut self, variable: VariableId) {
        let name = self.variable(variable);
        let variable = &self.kernel.variables[variable.0];
        let ty = type_name(variable.ty);
        // C++ has no empty arrays.
        let length = variable.length.max(1);
        match &variable.contents {
            Contents::Zeros if variable.length == 1 => self.line(format!("{ty} {name} = 0;")),
            Contents::Zeros => self.line(format!("{ty} {name}[{length}] = {{}};")),
            Contents::Table(words) => {
                let stored = self.table_type(variable);
                self.nested(
                    format!("static const {} {name}[{length}] = {{", type_name(stored)),
                    "};",
                    |this| {
                        for row in words.chunks(8) {
                            this.line(
                                row.iter()
                                    .map(|word| {
                                        literal(Constant { ty: stored, word: *word }) + ", "
                                    })
                                    .collect::<String>()
                                    .trim_end(),
                            );
                        }
                    },
                );
            }
            Contents::Captured => {}
        }
    }
}
