//! Translates the structured IR into a flat [`Program`], and allocates its registers by linear
//! scan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use granum_ir::{
    Captured, Contents, Counted, Element, Expression, Function, Indices, Kernel, Label, Query,
    ScalarType, Slot, Statement, ValueId,
};
use rustc_hash::FxHashMap;

use super::dependence::Dependence;
use super::lifetimes::Lifetimes;
use super::{
    Access, Action, Computation, Counter, Instruction, Operand, Operation, Parking, Preset,
    Program, Reducer, Register, Routine, Subscript, Table,
};

impl Program {
    /// Translates a kernel, which must have passed the verifier.
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let mut translation = Translation {
            kernel,
            program: Self::default(),
            on_token: Dependence::on(&[Query::Token], kernel),
            on_rank: Dependence::on(&[Query::TeamRank, Query::Lane, Query::Token], kernel),
            values: vec![0; kernel.values.len()],
            variables: vec![Storage::Table(0); kernel.variables.len()],
            presets: FxHashMap::default(),
            labels: FxHashMap::default(),
            lifetimes: Lifetimes::default(),
            statements: 0,
            free: Vec::new(),
        };
        translation.declare_inputs();
        let index = kernel.index.iter().map(|component| translation.operand(*component)).collect();
        let functions =
            kernel.functions.iter().map(|function| translation.routine(function)).collect();
        let item = translation.routine(&kernel.item);
        let emit = kernel.emit.as_ref().map(|emit| translation.routine(emit));
        let reducer = kernel.reduction.as_ref().map(|reduction| Reducer {
            identity: translation.routine(&reduction.identity),
            join: translation.routine(&reduction.join),
            finish: translation.routine(&reduction.finish),
            offsets: reduction.offsets.clone(),
        });
        Self {
            item,
            emit,
            reducer,
            functions,
            index,
            views: kernel.views.clone(),
            elements: kernel.elements.clone(),
            faults: kernel.faults.clone(),
            messages: kernel.messages.clone(),
            ..translation.program
        }
    }
}

struct Translation<'a> {
    kernel: &'a Kernel,
    program: Program,
    on_token: Dependence,
    on_rank: Dependence,
    /// The register of each value that is in scope.
    values: Vec<Register>,
    variables: Vec<Storage>,
    presets: FxHashMap<Preset, Register>,
    labels: FxHashMap<Label, Exits>,
    /// The last uses in the current function.
    lifetimes: Lifetimes,
    /// The number of the current function's statements that have been translated.
    statements: usize,
    /// The registers of the current function that hold no live value.
    free: Vec<Register>,
}

#[derive(Clone)]
enum Storage {
    Registers(Range<Register>),
    Table(usize),
}

/// The parked sets of one block or loop: for the units that have left it with `break`, and for
/// those that have ended an iteration with `continue`.
#[derive(Clone, Copy)]
struct Exits {
    broken: Parking,
    continued: Parking,
}

/// The registers of the live values that one block has defined, with the earliest last use on top.
type Live = BinaryHeap<Reverse<(usize, Register)>>;

impl Translation<'_> {
    /// Assigns registers or tables to the item's index, the captures and the constant arrays.
    fn declare_inputs(&mut self) {
        let kernel = self.kernel;
        for component in &kernel.index {
            self.values[component.0] = self.new_registers(1).start;
        }
        for (position, captured) in kernel.captures_by_position() {
            match captured {
                Captured::Scalar(value) => {
                    self.values[value.0] = self.preset(Preset::Captured(position))
                }
                Captured::Array(array) => {
                    let positions = position..position + kernel.variables[array.0].length;
                    self.variables[array.0] = self.table(Table::Captured(positions));
                }
            }
        }
        for (position, variable) in kernel.variables.iter().enumerate() {
            if let Contents::Table(words) = &variable.contents {
                self.variables[position] = self.table(Table::Words(words.clone()));
            }
        }
    }

    fn routine(&mut self, function: &Function) -> Routine {
        self.lifetimes = Lifetimes::of(function);
        self.statements = 0;
        self.free.clear();
        let first = self.program.registers;
        for variable in function.variables() {
            let declared = &self.kernel.variables[variable.0];
            if declared.contents == Contents::Zeros {
                self.variables[variable.0] =
                    Storage::Registers(self.new_registers(declared.length));
            }
        }
        let variables = first..self.program.registers;
        for parameter in &function.parameters {
            self.values[parameter.0] = self.new_registers(1).start;
        }
        let start = self.program.instructions.len();
        self.block(&function.body);
        self.emit(Instruction::Return);
        let result = |value: &ValueId| (self.operand(*value), self.kernel.values[value.0].line);
        Routine {
            start,
            parameters: function.parameters.iter().map(|value| self.operand(*value)).collect(),
            results: function.results.iter().map(result).collect(),
            variables,
        }
    }

    /// Translates a block. Wherever all units may have left it, a jump skips the rest of the block
    /// if none is active.
    fn block(&mut self, block: &[Statement]) {
        let mut live = Live::new();
        let mut skips = Vec::new();
        let mut may_be_idle = true;
        for statement in block {
            if may_be_idle {
                skips.push(self.emit(Instruction::JumpIfIdle(0)));
            }
            self.statements += 1;
            self.statement(statement, &mut live);
            may_be_idle = statement.target().is_some() || statement.blocks().next().is_some();
            // Only the defining block frees a register, so a value that a nested loop uses stays
            // live until the whole loop has finished.
            while let Some(&Reverse((last_use, register))) = live.peek()
                && last_use <= self.statements
            {
                live.pop();
                self.free.push(register);
            }
        }
        let end = self.program.instructions.len();
        for skip in skips {
            self.program.instructions[skip] = Instruction::JumpIfIdle(end);
        }
    }

    fn statement(&mut self, statement: &Statement, live: &mut Live) {
        let instruction = match statement {
            Statement::Define(value, expression) => match self.preset_of(expression) {
                Some(register) => return self.values[value.0] = register,
                None => {
                    self.define(*value, live);
                    self.definition(statement, *value, expression)
                }
            },
            Statement::Assign(slot, value) => {
                let array = self.array(*slot);
                let from = self.values[value.0];
                match slot.dynamic {
                    None => Instruction::Assign { to: array.start + slot.position, from },
                    Some(_) => Instruction::AssignArray { array, at: self.subscript(*slot), from },
                }
            }
            Statement::Store(element, value) => Instruction::Store {
                access: self.access(statement, element, self.kernel.type_of(*value), Action::Store),
                from: self.values[value.0],
            },
            Statement::Check(condition, fault) => {
                let shown = match self.lifetimes.shown.get(condition) {
                    Some(&Expression::Within(index, indices)) => {
                        vec![self.values[index.0], self.bounds(indices)[1].register]
                    }
                    Some(Expression::Showing(values)) => self.registers(values),
                    _ => Vec::new(),
                };
                Instruction::Check { condition: self.values[condition.0], fault: fault.0, shown }
            }
            Statement::Print(message, values) => {
                Instruction::Print { message: *message, values: self.registers(values) }
            }
            Statement::Call(function, arguments, results) => Instruction::Call {
                function: function.0,
                arguments: self.registers(arguments),
                results: results
                    .iter()
                    .map(|result| self.array(Slot::from(*result)).start)
                    .collect(),
            },
            Statement::Break(label) => Instruction::Park(self.labels[label].broken),
            Statement::Continue(label) => Instruction::Park(self.labels[label].continued),
            Statement::Exchange(pairs, rank) => {
                let pair = |&(received, offered): &(_, ValueId)| {
                    (self.define(received, live), self.values[offered.0])
                };
                Instruction::Exchange {
                    pairs: pairs.iter().map(pair).collect(),
                    rank: self.values[rank.0],
                }
            }
            Statement::Agree(condition, fault) => {
                Instruction::Agree { condition: self.values[condition.0], fault: fault.0 }
            }
            // Neither statement needs an instruction, because the threads of a team run in lockstep
            // and the first fault ends the launch. The user's own barriers have become exchanges.
            Statement::Barrier => return,
            Statement::Guarded(body) => return self.block(body),
            Statement::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
            Statement::Switch(tested, cases) => {
                return cases.iter().for_each(|(words, body)| self.case(*tested, words, body));
            }
            Statement::Block(label, body) => {
                let exits = self.exits(*label);
                self.block(body);
                Instruction::Resume(exits.broken)
            }
            Statement::Loop(label, body) => {
                let exits = self.exits(*label);
                self.repeat(exits, body, None)
            }
            Statement::For(head, body) => self.counted(head, body, live),
            Statement::Lanes(body) => {
                self.emit(Instruction::Lanes { apart: true });
                self.block(body);
                Instruction::Lanes { apart: false }
            }
        };
        self.emit(instruction);
    }

    /// Translates a branch. Like `counted` and `repeat`, it returns its last instruction for the
    /// caller to emit.
    fn branch(
        &mut self,
        condition: ValueId,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Instruction {
        let others = self.new_parking();
        self.emit(Instruction::Keep { condition: self.values[condition.0], others });
        self.block(then);
        if !otherwise.is_empty() {
            self.emit(Instruction::Alternate(others));
            self.block(otherwise);
        }
        Instruction::Resume(others)
    }

    fn counted(&mut self, head: &Counted, body: &[Statement], live: &mut Live) -> Instruction {
        let exits = self.exits(head.label);
        self.define(head.counter, live);
        let counter = Counter {
            counter: self.operand(head.counter),
            start: self.values[head.start.0],
            limit: self.values[head.limit.0],
            step: self.values[head.step.0],
            ascends: head.ascends(),
            is_inclusive: head.is_inclusive(),
            finished: exits.broken,
        };
        self.emit(Instruction::BeginCounting(counter));
        self.repeat(exits, body, Some(counter))
    }

    fn repeat(
        &mut self,
        exits: Exits,
        body: &[Statement],
        counter: Option<Counter>,
    ) -> Instruction {
        let top = self.program.instructions.len();
        self.block(body);
        self.emit(Instruction::Resume(exits.continued));
        self.program.instructions.extend(counter.map(Instruction::Count));
        self.emit(Instruction::JumpIfActive(top));
        Instruction::Resume(exits.broken)
    }

    fn case(&mut self, tested: ValueId, words: &[u64], body: &[Statement]) {
        let others = self.new_parking();
        self.emit(Instruction::KeepCase {
            tested: self.values[tested.0],
            words: words.to_vec(),
            others,
        });
        self.block(body);
        self.emit(Instruction::Resume(others));
    }

    /// Returns the preset register of an expression whose value stays the same throughout a launch.
    fn preset_of(&mut self, expression: &Expression) -> Option<Register> {
        let preset = match *expression {
            Expression::Constant(constant) => Preset::Word(constant.word),
            Expression::Extent(view, dimension) => Preset::Extent(view, dimension),
            Expression::Origin(view, dimension) => Preset::Origin(view, dimension),
            Expression::Showing(_) => Preset::Word(0),
            Expression::Query(query) => Preset::Query(query),
            _ => return None,
        };
        Some(self.preset(preset))
    }

    fn definition(
        &mut self,
        statement: &Statement,
        value: ValueId,
        expression: &Expression,
    ) -> Instruction {
        let result = self.operand(value);
        let to = result.register;
        let mut operands = Vec::new();
        expression.operands(&mut |operand| operands.push(self.operand(*operand)));
        let register = |position: usize| operands[position].register;
        let operation = match expression {
            Expression::Unary(operator, _) => Operation::Unary(*operator),
            Expression::Binary(operator, ..) => Operation::Binary(*operator),
            Expression::Exact(operator, ..) => Operation::Exact(*operator),
            Expression::Cast(_) => Operation::Cast,
            Expression::Bits(_) => Operation::Bits,
            Expression::Math(function, _) => Operation::Math(*function),
            Expression::Within(_, indices) => {
                operands.truncate(1);
                operands.extend(self.bounds(*indices));
                Operation::Within
            }
            Expression::Variable(slot) => return self.read(to, *slot),
            Expression::Select(..) => {
                return Instruction::Select {
                    to,
                    condition: register(0),
                    then: register(1),
                    otherwise: register(2),
                };
            }
            Expression::Load(element) => {
                return Instruction::Load {
                    to,
                    access: self.access(statement, element, result.ty, Action::Load),
                };
            }
            Expression::Atomic(operator, element, operands) => {
                let access = self.access(
                    statement,
                    element,
                    self.kernel.type_of(operands[0]),
                    Action::Update(*operator),
                );
                return Instruction::Update { to, access, operands: self.registers(operands) };
            }
            Expression::Shuffle(..) => {
                return Instruction::Shuffle { to, from: register(0), lane: register(1) };
            }
            Expression::Peers(_) => return Instruction::Peers { to, bucket: register(0) },
            Expression::Constant(_)
            | Expression::Extent(..)
            | Expression::Origin(..)
            | Expression::Showing(_)
            | Expression::Query(_) => {
                unreachable!("these are presets")
            }
        };
        let local = self.kernel.values[value.0];
        Instruction::Compute(Computation {
            operation,
            operands,
            result,
            line: local.line,
            must_not_overflow: local.must_not_overflow,
        })
    }

    fn read(&mut self, to: Register, slot: Slot) -> Instruction {
        match self.variables[slot.variable.0].clone() {
            Storage::Registers(array) if slot.dynamic.is_none() => {
                Instruction::Copy { to, from: array.start + slot.position }
            }
            Storage::Registers(array) => {
                Instruction::ReadArray { to, array, at: self.subscript(slot) }
            }
            Storage::Table(table) => Instruction::ReadTable { to, table, at: self.subscript(slot) },
        }
    }

    /// Adds an access to the program, and returns its position.
    fn access(
        &mut self,
        statement: &Statement,
        element: &Element,
        ty: ScalarType,
        action: Action,
    ) -> usize {
        let access = Access {
            view: element.view,
            indices: element.indices.iter().map(|index| self.operand(*index)).collect(),
            offset: element.offset,
            dynamic: element.dynamic.map(|dynamic| self.values[dynamic.0]),
            ty,
            action,
            line: element.line,
            follows_token: element
                .indices
                .iter()
                .chain(&element.dynamic)
                .any(|index| self.on_token.has(*index)),
            follows_rank: self.on_rank.reaches(statement),
        };
        self.program.accesses.push(access);
        self.program.accesses.len() - 1
    }

    /// Returns the origin and the extent of a range of valid indices.
    fn bounds(&mut self, indices: Indices) -> [Operand; 2] {
        let registers = match indices {
            Indices::View(view, dimension) => {
                [Preset::Origin(view, dimension), Preset::Extent(view, dimension)]
                    .map(|preset| self.preset(preset))
            }
            Indices::Below(length) => [self.preset(Preset::Word(0)), self.values[length.0]],
        };
        registers.map(|register| Operand { register, ty: ScalarType::I64 })
    }

    fn subscript(&mut self, slot: Slot) -> Subscript {
        let dynamic = slot.dynamic.map(|dynamic| self.values[dynamic.0]);
        Subscript {
            position: slot.position,
            dynamic: dynamic.unwrap_or_else(|| self.preset(Preset::Word(0))),
        }
    }

    /// Returns the registers of a mutable variable.
    fn array(&self, slot: Slot) -> Range<Register> {
        match &self.variables[slot.variable.0] {
            Storage::Registers(registers) => registers.clone(),
            Storage::Table(_) => unreachable!("the verifier lets nothing assign to a table"),
        }
    }

    /// Allocates a register for a value. It never shares a register with one of the value's
    /// operands.
    fn define(&mut self, value: ValueId, live: &mut Live) -> Register {
        let register = self.free.pop().unwrap_or_else(|| self.new_registers(1).start);
        live.push(Reverse((self.lifetimes.last_use(value), register)));
        self.values[value.0] = register;
        register
    }

    fn preset(&mut self, preset: Preset) -> Register {
        if let Some(register) = self.presets.get(&preset) {
            return *register;
        }
        let register = self.new_registers(1).start;
        self.presets.insert(preset, register);
        self.program.presets.push((register, preset));
        register
    }

    fn table(&mut self, table: Table) -> Storage {
        self.program.tables.push(table);
        Storage::Table(self.program.tables.len() - 1)
    }

    fn exits(&mut self, label: Label) -> Exits {
        let exits = Exits { broken: self.new_parking(), continued: self.new_parking() };
        self.labels.insert(label, exits);
        exits
    }

    fn operand(&self, value: ValueId) -> Operand {
        Operand { register: self.values[value.0], ty: self.kernel.type_of(value) }
    }

    fn registers(&self, values: &[ValueId]) -> Vec<Register> {
        values.iter().map(|value| self.values[value.0]).collect()
    }

    fn new_registers(&mut self, count: usize) -> Range<Register> {
        self.program.registers += count;
        self.program.registers - count..self.program.registers
    }

    fn new_parking(&mut self) -> Parking {
        self.program.parkings += 1;
        self.program.parkings - 1
    }

    /// Appends an instruction, and returns its position.
    fn emit(&mut self, instruction: Instruction) -> usize {
        self.program.instructions.push(instruction);
        self.program.instructions.len() - 1
    }
}
