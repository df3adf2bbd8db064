//! A recursive-descent parser for the text form. Only tests use it, so it panics on malformed
//! input.

use std::collections::VecDeque;
use std::fmt::Debug;

use granum_ir::ScalarType::*;
use granum_ir::{
    Access, AtomicOperator, BinaryOperator, Captured, Constant, Contents, Counted, Element,
    Expression, Fault, FaultId, Function, FunctionId, Indices, Kernel, Label, MathFunction, Mode,
    Query, Reduction, Scalar, ScalarType, Slot, SourceLine, Statement, UnaryOperator, ValueId,
    VariableId, ViewId, ViewParameter,
};
use rustc_hash::FxHashMap;

use super::printer::{OPERATORS, word};

const TYPES: [ScalarType; 11] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];
const MODES: [Mode; 5] = [Mode::Read, Mode::Own, Mode::Shared, Mode::Atomic, Mode::Scatter];
const QUERIES: [Query; 8] = {
    use Query::*;
    [LeagueSize, TeamRank, TeamSize, Lane, Lanes, Token, Spacing, Zero]
};
const ATOMICS: [AtomicOperator; 9] = {
    use AtomicOperator::*;
    [Accumulate, Add, Min, Max, And, Or, Xor, Swap, CompareExchange]
};
/// The functions that the passes treat specially, and one example of every other signature.
const FUNCTIONS: [MathFunction; 10] = {
    use MathFunction::*;
    [Abs, Signum, Min, Max, Sqrt, Exp, Powf, Powi, MulAdd, IsNan]
};

/// Parses the text form of a kernel. Line breaks are treated as spaces.
pub(crate) fn parse(text: &str) -> Kernel {
    let mut parser = Parser { tokens: tokens(text.to_owned().leak()), ..Parser::default() };
    while !parser.tokens.is_empty() {
        parser.declaration();
    }
    parser.kernel
}

fn tokens(mut text: &str) -> VecDeque<&str> {
    let is_delimiter = |character: char| "()[]{},:".contains(character);
    let mut tokens = VecDeque::new();
    loop {
        text = text.trim_start();
        let length = match text.chars().next() {
            None => return tokens,
            Some('"') => text[1..].find('"').expect("a message ends") + 2,
            Some(first) if is_delimiter(first) => 1,
            _ => text.find(|next| is_delimiter(next) || next.is_whitespace()).unwrap_or(text.len()),
        };
        tokens.push_back(&text[..length]);
        text = &text[length..];
    }
}

#[derive(Default)]
struct Parser {
    tokens: VecDeque<&'static str>,
    kernel: Kernel,
    /// The id of each value, variable, View and label, by name. The prefixes `$`, `@` and `'` keep
    /// the kinds apart.
    ids: FxHashMap<&'static str, usize>,
    /// The statements of the current block that have been parsed so far.
    block: Vec<Statement>,
}

impl Parser {
    fn declaration(&mut self) {
        match self.next() {
            "view" => self.view_declaration(),
            "capture" if self.peek(0).starts_with('$') => {
                let array = self.new_variable();
                self.kernel.variables[array.0].contents = Contents::Captured;
                self.kernel.captures.push(Captured::Array(array));
            }
            "capture" => {
                let scalar = self.new_value();
                self.kernel.captures.push(Captured::Scalar(scalar));
            }
            "index" => {
                let index = self.new_value();
                self.kernel.index.push(index);
            }
            "var" => _ = self.new_variable(),
            "table" => {
                let table = self.new_variable();
                let ty = self.kernel.variables[table.0].ty;
                let words = self.after("=").words(ty);
                self.kernel.variables[table.0].contents = Contents::Table(words.into());
            }
            "item" => self.kernel.item = self.function(),
            "coarsened" => self.kernel.coarsened = Some(self.function()),
            "emit" => self.kernel.emit = Some(self.function()),
            "reduction" => {
                let offsets = self.list("[", "]", Self::number);
                let [identity, join, finish] =
                    ["identity", "join", "finish"].map(|name| self.after(name).function());
                self.kernel.reduction = Some(Reduction { identity, join, finish, offsets });
            }
            name => {
                assert_eq!(name, format!("function{}", self.kernel.functions.len()));
                let function = self.function();
                self.kernel.functions.push(function);
            }
        }
    }

    fn view_declaration(&mut self) {
        let name = self.next();
        self.ids.insert(name, self.kernel.views.len());
        let mode = self.after(":").one_of(&MODES);
        let scalar = self.one_of(&TYPES);
        let view = ViewParameter {
            name: Some(&name[1..]),
            scalar,
            mode,
            rank: self.after("rank").number(),
            size: if self.eat("size") { self.number() } else { scalar.size() },
            alignment: if self.eat("align") { self.number() } else { scalar.size() },
            only_at_item: self.eat("at_item"),
            offset: self.eat("offset"),
        };
        self.kernel.views.push(view);
    }

    fn function(&mut self) -> Function {
        let parameters = self.list("(", ")", Self::new_value);
        self.after("{").statements();
        self.eat("return");
        let results = self.items_until("}", Self::value);
        Function { parameters, body: std::mem::take(&mut self.block), results }
    }

    fn statements(&mut self) {
        while !matches!(self.peek(0), "}" | "return") {
            let statement = self.statement();
            self.block.push(statement);
        }
    }

    fn block(&mut self) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.block);
        self.after("{").statements();
        std::mem::replace(&mut self.after("}").block, outer)
    }

    fn statement(&mut self) -> Statement {
        if self.peek(1) == ":" {
            return Statement::Define(self.new_value(), self.after("=").expression());
        } else if self.peek(0).starts_with('$') {
            return Statement::Assign(self.slot(), self.after("=").value());
        } else if self.peek(0).starts_with('@') {
            return Statement::Store(self.element(), self.after("=").value());
        }
        match self.next() {
            "check" => Statement::Check(self.value(), self.fault()),
            "agree" => Statement::Agree(self.value(), self.fault()),
            "print" => Statement::Print(self.number(), self.list("(", ")", Self::value)),
            "call" => Statement::Call(
                FunctionId(self.next().trim_start_matches("function").parse().unwrap()),
                self.list("(", ")", Self::value),
                self.after("->").list("(", ")", |this| VariableId(this.id())),
            ),
            "if" => Statement::If(
                self.value(),
                self.block(),
                if self.eat("else") { self.block() } else { Vec::new() },
            ),
            "switch" => {
                let tested = self.value();
                let ty = self.kernel.type_of(tested);
                let case = |this: &mut Self| (this.after("case").words(ty), this.block());
                Statement::Switch(tested, self.list("{", "}", case))
            }
            "block" => Statement::Block(self.label(), self.block()),
            "loop" => Statement::Loop(self.label(), self.block()),
            "for" => Statement::For(self.counted(), self.block()),
            "break" => Statement::Break(self.label()),
            "continue" => Statement::Continue(self.label()),
            "barrier" => Statement::Barrier,
            "exchange" => Statement::Exchange(
                self.list("(", ")", |this| (this.new_value(), this.after("=").value())),
                self.after("from").value(),
            ),
            "lanes" => Statement::Lanes(self.block()),
            "guarded" => Statement::Guarded(self.block()),
            other => panic!("no statement starts with `{other}`"),
        }
    }

    fn counted(&mut self) -> Counted {
        Counted {
            label: self.label(),
            counter: self.new_value(),
            start: self.after("=").value(),
            comparison: self.operator(),
            limit: self.value(),
            step: self.after("by").value(),
            is_exact: self.eat("exact"),
        }
    }

    fn expression(&mut self) -> Expression {
        if self.peek(0).starts_with('$') {
            return Expression::Variable(self.slot());
        } else if self.peek(0).starts_with('@') {
            return Expression::Load(self.element());
        } else if self.peek(1) == "(" {
            return self.application();
        } else if self.eat("atomic") {
            let operator = self.one_of(&ATOMICS);
            return Expression::Atomic(operator, self.element(), self.list("(", ")", Self::value));
        }
        let left = self.value();
        let operator = self.operator();
        let right = self.value();
        let kind = if self.eat("exact") { Expression::Exact } else { Expression::Binary };
        kind(operator, left, right)
    }

    fn application(&mut self) -> Expression {
        let name = self.next();
        if matches!(name, "within" | "extent" | "origin") {
            self.after("(");
            let index = (name == "within").then(|| self.value());
            self.eat(",");
            let view = ViewId(self.id());
            let dimension = self.after(",").number();
            self.after(")");
            return match index {
                Some(index) => Expression::Within(index, Indices::View(view, dimension)),
                None if name == "extent" => Expression::Extent(view, dimension),
                None => Expression::Origin(view, dimension),
            };
        }
        match (name, &self.list("(", ")", Self::value)[..]) {
            ("negate", &[value]) => Expression::Unary(UnaryOperator::Negate, value),
            ("not", &[value]) => Expression::Unary(UnaryOperator::Not, value),
            ("cast", &[value]) => Expression::Cast(value),
            ("bits", &[value]) => Expression::Bits(value),
            ("peers", &[value]) => Expression::Peers(value),
            ("below", &[index, length]) => Expression::Within(index, Indices::Below(length)),
            ("shuffle", &[value, lane]) => Expression::Shuffle(value, lane),
            ("select", &[test, then, otherwise]) => Expression::Select(test, then, otherwise),
            ("showing", values) => Expression::Showing(values.to_vec()),
            (_, []) => Expression::Query(named(name, &QUERIES)),
            (_, arguments) => Expression::Math(named(name, &FUNCTIONS), arguments.to_vec()),
        }
    }

    fn fault(&mut self) -> FaultId {
        let fault = if self.peek(0).starts_with('"') {
            Fault::Panic(self.next().trim_matches('"'))
        } else if self.eat("array") {
            let index = self.after("(").one_of(&TYPES);
            self.after(")");
            Fault::OutsideArray { index }
        } else if self.eat("message") {
            let message = self.after("(").number();
            self.after(")");
            Fault::Formatted(message)
        } else {
            Fault::OutOfBounds {
                access: self.one_of(&[Access::Read, Access::Write]),
                view: ViewId(self.after("(").id()),
                dimension: self.after(",").number(),
                index: self.after(",").one_of(&TYPES),
                in_subview: self.after(")").eat("subview"),
            }
        };
        self.kernel.fault(fault, SourceLine::default())
    }

    fn slot(&mut self) -> Slot {
        let variable = VariableId(self.id());
        let (position, dynamic) = self.displacement();
        Slot { variable, position, dynamic }
    }

    fn element(&mut self) -> Element {
        let view = ViewId(self.id());
        let indices = self.list("[", "]", Self::value);
        let (offset, dynamic) = self.displacement();
        Element { offset, dynamic, ..Element::new(view, indices) }
    }

    fn displacement(&mut self) -> (usize, Option<ValueId>) {
        if !self.eat("[") {
            return (0, None);
        }
        let fixed = self.peek(0).parse().ok().inspect(|_| _ = self.next());
        let dynamic = (fixed.is_none() || self.eat("+")).then(|| self.value());
        self.after("]");
        (fixed.unwrap_or(0), dynamic)
    }

    /// Parses a value's name or a literal. A literal's definition is added to the current block.
    fn value(&mut self) -> ValueId {
        if self.ids.contains_key(self.peek(0)) {
            return ValueId(self.id());
        }
        let token = self.next();
        let suffixed = |ty: &ScalarType| Some((token.strip_suffix(&word(ty))?, *ty));
        let (number, ty) = TYPES.iter().find_map(suffixed).unwrap_or((token, Bool));
        let constant = Expression::Constant(Constant { ty, word: word_of(number, ty) });
        crate::define(&mut self.kernel, ty, constant, &mut self.block)
    }

    /// Parses `name: type`. A repeated name refers to the same value, which lets a test define a
    /// value twice.
    fn new_value(&mut self) -> ValueId {
        let name = self.next();
        let ty = self.after(":").one_of(&TYPES);
        let id = *self.ids.entry(name).or_insert_with(|| self.kernel.new_value(ty).0);
        // The printer invents names such as `v3` and numbers them afresh, so they are not kept.
        let is_made_up = name.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
        self.kernel.values[id].name = Some(name).filter(|_| !is_made_up);
        ValueId(id)
    }

    fn new_variable(&mut self) -> VariableId {
        let name = self.next();
        let ty = self.after(":").one_of(&TYPES);
        let length = if self.peek(0) == "[" { self.list("[", "]", Self::number)[0] } else { 1 };
        let variable = self.kernel.new_variable(ty, length);
        self.kernel.variables[variable.0].name = Some(&name[1..]);
        self.ids.insert(name, variable.0);
        variable
    }

    fn label(&mut self) -> Label {
        let name = self.next();
        Label(*self.ids.entry(name).or_insert_with(|| self.kernel.new_label().0))
    }

    fn words(&mut self, ty: ScalarType) -> Vec<u64> {
        self.list("[", "]", |this| word_of(this.next(), ty))
    }

    fn list<T>(&mut self, open: &str, close: &str, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        self.after(open).items_until(close, item)
    }

    fn items_until<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self));
            self.eat(",");
        }
        items
    }

    fn operator(&mut self) -> BinaryOperator {
        let token = self.next();
        let found = OPERATORS.iter().find(|(_, symbol)| *symbol == token);
        found.unwrap_or_else(|| panic!("`{token}` is no operator")).0
    }

    fn one_of<T: Copy + Debug>(&mut self, choices: &[T]) -> T {
        named(self.next(), choices)
    }

    fn id(&mut self) -> usize {
        let name = self.next();
        *self.ids.get(name).unwrap_or_else(|| panic!("`{name}` is not declared"))
    }

    fn number(&mut self) -> usize {
        self.next().parse().expect("a number")
    }

    fn after(&mut self, token: &str) -> &mut Self {
        assert_eq!(self.next(), token, "before `{} {}`", self.peek(0), self.peek(1));
        self
    }

    /// Consumes a keyword or a delimiter if it is next, and returns whether it was. A word before a
    /// colon is a name, not a keyword.
    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek(0) == token && self.peek(1) != ":";
        self.tokens.drain(..usize::from(is_next));
        is_next
    }

    fn peek(&self, distance: usize) -> &'static str {
        self.tokens.get(distance).copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'static str {
        self.tokens.pop_front().expect("the text goes on")
    }
}

fn named<T: Copy + Debug>(name: &str, choices: &[T]) -> T {
    let found = choices.iter().find(|choice| word(choice) == name);
    *found.unwrap_or_else(|| panic!("`{name}` is none of {choices:?}"))
}

fn word_of(number: &str, ty: ScalarType) -> u64 {
    let word = match (number.strip_prefix("0x"), ty) {
        (Some(bits), _) => u64::from_str_radix(bits.trim_end_matches('_'), 16).ok(),
        (_, Bool) => number.parse::<bool>().ok().map(u64::from),
        (_, F32) => number.parse().ok().map(f32::to_word),
        (_, F64) => number.parse().ok().map(f64::to_word),
        _ => number.parse::<i128>().ok().map(|integer| integer as u64),
    };
    word.unwrap_or_else(|| panic!("`{number}` is neither a value nor a {ty:?}"))
}
