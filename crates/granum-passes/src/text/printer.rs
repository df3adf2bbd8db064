//! Prints a kernel in the text form.

use std::collections::BTreeSet;
use std::fmt::Debug;

use granum_ir::{
    BinaryOperator, Captured, Constant, Contents, Counted, Element, Expression, Fault, FaultId,
    Function, Indices, Kernel, Label, Scalar, ScalarType, Slot, Statement, ValueId, VariableId,
    ViewId,
};
use rustc_hash::FxHashMap;

use super::names::Names;
use crate::Definitions;

/// Returns the text form of a kernel, which must be well formed.
pub fn to_text(kernel: &Kernel) -> String {
    let mut printer = Printer {
        kernel,
        definitions: Definitions::of_kernel(kernel),
        values: Names::default(),
        variables: Names::default(),
        views: Names::default(),
        labels: FxHashMap::default(),
        text: String::new(),
        depth: 0,
    };
    printer.declarations();
    for (number, function) in kernel.functions.iter().enumerate() {
        printer.function(&format!("function{number}"), function);
    }
    printer.function("item", &kernel.item);
    kernel.coarsened.iter().for_each(|items| printer.function("coarsened", items));
    kernel.emit.iter().for_each(|emit| printer.function("emit", emit));
    if let Some(reduction) = &kernel.reduction {
        printer.line(format!("reduction {:?}", reduction.offsets));
        printer.function("identity", &reduction.identity);
        printer.function("join", &reduction.join);
        printer.function("finish", &reduction.finish);
    }
    printer.text
}

struct Printer<'a> {
    kernel: &'a Kernel,
    definitions: Definitions,
    values: Names,
    variables: Names,
    views: Names,
    labels: FxHashMap<Label, usize>,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn declarations(&mut self) {
        let kernel = self.kernel;
        for (number, view) in kernel.views.iter().enumerate() {
            let name = self.view(ViewId(number));
            let mode = word(view.mode);
            let scalar = word(view.scalar);
            let mut line = format!("view {name}: {mode} {scalar} rank {}", view.rank);
            if [view.size, view.alignment] != [view.scalar.size(); 2] {
                line += &format!(" size {} align {}", view.size, view.alignment);
            }
            line += if view.only_at_item { " at_item" } else { "" };
            line += if view.offset { " offset" } else { "" };
            self.line(line);
        }
        for captured in &kernel.captures {
            let declaration = match *captured {
                Captured::Scalar(value) => self.typed(value),
                Captured::Array(variable) => self.typed_variable(variable),
            };
            self.line(format!("capture {declaration}"));
        }
        for index in &kernel.index {
            let declaration = self.typed(*index);
            self.line(format!("index {declaration}"));
        }
        let used: BTreeSet<_> = kernel.all_functions().flat_map(Function::variables).collect();
        for id in used {
            let variable = &kernel.variables[id.0];
            let declaration = self.typed_variable(id);
            match &variable.contents {
                Contents::Zeros => self.line(format!("var {declaration}")),
                Contents::Table(words) => {
                    self.line(format!("table {declaration} = [{}]", numbers(words, variable.ty)));
                }
                Contents::Captured => {}
            }
        }
    }

    fn function(&mut self, name: &str, function: &Function) {
        let parameters: Vec<_> =
            function.parameters.iter().map(|value| self.typed(*value)).collect();
        self.line(format!("{name}({}) {{", parameters.join(", ")));
        self.block(&function.body);
        if !function.results.is_empty() {
            let results = self.list(&function.results);
            self.line(format!("  return {results}"));
        }
        self.line("}");
    }

    fn block(&mut self, block: &[Statement]) {
        self.depth += 1;
        block.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn nested(&mut self, head: String, body: &[Statement]) {
        self.line(head + " {");
        self.block(body);
        self.line("}");
    }

    fn statement(&mut self, statement: &Statement) {
        if matches!(statement, Statement::Define(_, Expression::Constant(_))) {
            return;
        }
        let head = self.head(statement);
        match statement {
            Statement::If(_, then, otherwise) if !otherwise.is_empty() => {
                self.line(head + " {");
                self.block(then);
                self.nested("} else".to_owned(), otherwise);
            }
            Statement::Switch(tested, cases) => {
                self.line(head + " {");
                self.depth += 1;
                for (words, body) in cases {
                    let words = numbers(words, self.kernel.type_of(*tested));
                    self.nested(format!("case [{words}]"), body);
                }
                self.depth -= 1;
                self.line("}");
            }
            _ => match statement.blocks().next() {
                Some(body) => self.nested(head, body),
                None => self.line(head),
            },
        }
    }

    /// Returns the text of a statement without its nested blocks.
    fn head(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Define(value, expression) => {
                format!("{} = {}", self.typed(*value), self.expression(expression))
            }
            Statement::Assign(slot, value) => {
                format!("{} = {}", self.slot(*slot), self.value(*value))
            }
            Statement::Store(element, value) => {
                format!("{} = {}", self.element(element), self.value(*value))
            }
            Statement::Check(condition, fault) => {
                format!("check {} {}", self.value(*condition), self.fault(*fault))
            }
            Statement::Agree(condition, fault) => {
                format!("agree {} {}", self.value(*condition), self.fault(*fault))
            }
            Statement::Print(message, values) => format!("print {message}({})", self.list(values)),
            Statement::Call(function, arguments, results) => {
                let results: Vec<_> = results.iter().map(|result| self.variable(*result)).collect();
                let arguments = self.list(arguments);
                format!("call function{}({arguments}) -> ({})", function.0, results.join(", "))
            }
            Statement::If(condition, ..) => format!("if {}", self.value(*condition)),
            Statement::Switch(tested, _) => format!("switch {}", self.value(*tested)),
            Statement::Block(label, _) => format!("block {}", self.label(*label)),
            Statement::Loop(label, _) => format!("loop {}", self.label(*label)),
            Statement::For(head, _) => self.counted(head),
            Statement::Break(label) => format!("break {}", self.label(*label)),
            Statement::Continue(label) => format!("continue {}", self.label(*label)),
            Statement::Barrier => "barrier".to_owned(),
            Statement::Exchange(pairs, rank) => {
                let pair = |(received, offered): &(ValueId, ValueId)| {
                    format!("{} = {}", self.typed(*received), self.value(*offered))
                };
                let pairs: Vec<_> = pairs.iter().map(pair).collect();
                format!("exchange ({}) from {}", pairs.join(", "), self.value(*rank))
            }
            Statement::Lanes(_) => "lanes".to_owned(),
            Statement::Guarded(_) => "guarded".to_owned(),
        }
    }

    fn counted(&mut self, head: &Counted) -> String {
        let label = self.label(head.label);
        let counter = self.typed(head.counter);
        let test = self.binary(head.comparison, head.start, head.limit);
        let exact = if head.is_exact { " exact" } else { "" };
        format!("for {label} {counter} = {test} by {}{exact}", self.value(head.step))
    }

    fn expression(&mut self, expression: &Expression) -> String {
        let mut operands = Vec::new();
        expression.operands(&mut |operand| operands.push(*operand));
        let function = match expression {
            Expression::Constant(constant) => return literal(*constant),
            Expression::Variable(slot) => return self.slot(*slot),
            Expression::Load(element) => return self.element(element),
            Expression::Binary(operator, left, right) => {
                return self.binary(*operator, *left, *right);
            }
            Expression::Exact(operator, left, right) => {
                return self.binary(*operator, *left, *right) + " exact";
            }
            Expression::Extent(view, dimension) => {
                return format!("extent({}, {dimension})", self.view(*view));
            }
            Expression::Origin(view, dimension) => {
                return format!("origin({}, {dimension})", self.view(*view));
            }
            Expression::Within(index, Indices::View(view, dimension)) => {
                let index = self.value(*index);
                return format!("within({index}, {}, {dimension})", self.view(*view));
            }
            Expression::Atomic(operator, element, operands) => {
                let element = self.element(element);
                return format!("atomic {} {element} ({})", word(operator), self.list(operands));
            }
            Expression::Within(_, Indices::Below(_)) => "below".to_owned(),
            Expression::Unary(operator, _) => word(operator),
            Expression::Math(function, _) => word(function),
            Expression::Query(query) => word(query),
            Expression::Showing(_) => "showing".to_owned(),
            Expression::Select(..) => "select".to_owned(),
            Expression::Cast(_) => "cast".to_owned(),
            Expression::Bits(_) => "bits".to_owned(),
            Expression::Shuffle(..) => "shuffle".to_owned(),
            Expression::Peers(_) => "peers".to_owned(),
        };
        format!("{function}({})", self.list(&operands))
    }

    fn binary(&mut self, operator: BinaryOperator, left: ValueId, right: ValueId) -> String {
        format!("{} {} {}", self.value(left), symbol(operator), self.value(right))
    }

    fn fault(&mut self, fault: FaultId) -> String {
        match self.kernel.faults[fault.0].fault {
            Fault::OutsideArray { index } => format!("array({})", word(index)),
            Fault::Formatted(message) => format!("message({message})"),
            Fault::Panic(message) => format!("{message:?}"),
            Fault::OutOfBounds { view, dimension, index, access, in_subview } => {
                let view = self.view(view);
                let subview = if in_subview { " subview" } else { "" };
                format!("{}({view}, {dimension}, {}){subview}", word(access), word(index))
            }
        }
    }

    fn slot(&mut self, slot: Slot) -> String {
        let name = self.variable(slot.variable);
        let is_scalar = self.kernel.variables[slot.variable.0].length == 1;
        if is_scalar && slot == slot.variable.into() {
            return name;
        }
        format!("{name}[{}]", self.displacement(slot.position, slot.dynamic))
    }

    fn element(&mut self, element: &Element) -> String {
        let whole = format!("{}[{}]", self.view(element.view), self.list(&element.indices));
        if element.offset == 0 && element.dynamic.is_none() {
            return whole;
        }
        format!("{whole}[{}]", self.displacement(element.offset, element.dynamic))
    }

    fn displacement(&mut self, fixed: usize, dynamic: Option<ValueId>) -> String {
        match dynamic {
            None => fixed.to_string(),
            Some(dynamic) if fixed == 0 => self.value(dynamic),
            Some(dynamic) => format!("{fixed} + {}", self.value(dynamic)),
        }
    }

    fn list(&mut self, values: &[ValueId]) -> String {
        values.iter().map(|value| self.value(*value)).collect::<Vec<_>>().join(", ")
    }

    fn typed(&mut self, value: ValueId) -> String {
        format!("{}: {}", self.value(value), word(self.kernel.type_of(value)))
    }

    fn typed_variable(&mut self, id: VariableId) -> String {
        let variable = &self.kernel.variables[id.0];
        let scalar = format!("{}: {}", self.variable(id), word(variable.ty));
        if variable.length == 1 { scalar } else { format!("{scalar}[{}]", variable.length) }
    }

    fn value(&mut self, value: ValueId) -> String {
        match self.definitions.get(value) {
            Some(Expression::Constant(constant)) => literal(*constant),
            _ => self.values.of(value.0, self.kernel.values[value.0].name),
        }
    }

    fn variable(&mut self, variable: VariableId) -> String {
        format!("${}", self.variables.of(variable.0, self.kernel.variables[variable.0].name))
    }

    fn view(&mut self, view: ViewId) -> String {
        format!("@{}", self.views.of(view.0, self.kernel.views[view.0].name))
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len();
        format!("'{}", self.labels.entry(label).or_insert(next))
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line.as_ref(), "\n"]));
    }
}

/// Returns the keyword for a type, a mode or an operation: the name of its enum variant, in lower
/// case.
pub(super) fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// Each binary operator, with its symbol.
pub(super) const OPERATORS: [(BinaryOperator, &str); 16] = {
    use BinaryOperator::*;
    [
        (Add, "+"),
        (Subtract, "-"),
        (Multiply, "*"),
        (Divide, "/"),
        (Remainder, "%"),
        (And, "&"),
        (Or, "|"),
        (Xor, "^"),
        (ShiftLeft, "<<"),
        (ShiftRight, ">>"),
        (Equal, "=="),
        (NotEqual, "!="),
        (Less, "<"),
        (LessOrEqual, "<="),
        (Greater, ">"),
        (GreaterOrEqual, ">="),
    ]
};

fn symbol(operator: BinaryOperator) -> &'static str {
    OPERATORS.iter().find(|(listed, _)| *listed == operator).expect("all are listed").1
}

fn literal(Constant { ty, word: bits }: Constant) -> String {
    if ty == ScalarType::Bool { number(bits, ty) } else { number(bits, ty) + &word(ty) }
}

fn numbers(words: &[u64], ty: ScalarType) -> String {
    words.iter().map(|word| number(*word, ty)).collect::<Vec<_>>().join(", ")
}

/// Formats a 64-bit word as a number of type `ty`. An infinity or a NaN is written as its bits, in
/// hexadecimal.
fn number(word: u64, ty: ScalarType) -> String {
    match ty {
        ScalarType::Bool => (word != 0).to_string(),
        ScalarType::F32 if f32::from_word(word).is_finite() => {
            format!("{:?}", f32::from_word(word))
        }
        ScalarType::F64 if f64::from_word(word).is_finite() => {
            format!("{:?}", f64::from_word(word))
        }
        ScalarType::F32 | ScalarType::F64 => format!("{word:#x}_"),
        _ => ty.integer(word).to_string(),
    }
}
