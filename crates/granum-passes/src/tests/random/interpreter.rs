//! A reference interpreter for the IR. It runs one item of a kernel, or one thread of a team, and
//! stops at any behaviour that is undefined on a device.

use std::collections::{BTreeMap, BTreeSet};

use granum_ir::{
    AtomicOperator, BinaryOperator, Captured, Contents, Counted, Element, Expression, Fault,
    Function, Indices, Kernel, Label, Mode, Query, ScalarType, Slot, Statement, ValueId,
};

use super::launch::{Address, Launch};
use super::operators;

/// The outcome of running an item.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) end: Result<Vec<u64>, Stop>,
    /// The scalars that the item has changed.
    pub(super) memory: BTreeMap<Address, u64>,
}

/// Why a block was left early.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Break(Label),
    Continue(Label),
    /// A check has failed. For an out-of-bounds index, the second field has the index, as a 64-bit
    /// word, and the extent.
    Fault(Fault, Option<(u64, i128)>),
    Undefined(&'static str),
    OutOfRounds,
}

/// The description of one thread that is to be interpreted.
pub(super) struct Thread<'a> {
    pub(super) function: &'a Function,
    /// The indices of the thread's items. The function receives the first.
    pub(super) items: &'a [Vec<i128>],
    pub(super) spacing: u64,
    /// The thread's rank, and the size of its team. Collectives behave as in a team of one thread.
    pub(super) rank: u64,
    pub(super) team_size: u64,
    /// The scalars that were changed before the thread starts.
    pub(super) memory: BTreeMap<Address, u64>,
}

impl<'a> Thread<'a> {
    /// Returns a thread that runs these items on memory that nothing has changed yet.
    pub(super) fn new(function: &'a Function, items: &'a [Vec<i128>]) -> Self {
        Self { function, items, spacing: 1, rank: 0, team_size: 1, memory: BTreeMap::new() }
    }
}

/// The loops that a thread has been in.
#[derive(Default)]
pub(super) struct Loops {
    pub(super) entered: BTreeSet<Label>,
    /// The loops that a `Break` has ended.
    pub(super) broken: BTreeSet<Label>,
}

/// Runs the item with this index. It is stopped after `rounds` iterations of all its loops
/// together.
pub(super) fn run(kernel: &Kernel, launch: &Launch, item: &[i128], rounds: usize) -> Run {
    run_thread(kernel, launch, Thread::new(&kernel.item, &[item.to_vec()]), rounds).0
}

/// Runs any thread, with the same limit on iterations as [`run`].
pub(super) fn run_thread(
    kernel: &Kernel,
    launch: &Launch,
    Thread { function, items, spacing, rank, team_size, memory }: Thread<'_>,
    rounds: usize,
) -> (Run, Loops) {
    let mut interpreter = Interpreter {
        kernel,
        launch,
        items,
        spacing,
        rank,
        team_size,
        values: vec![0; kernel.values.len()],
        variables: (kernel.variables.iter())
            .map(|variable| match &variable.contents {
                Contents::Table(words) => words.to_vec(),
                _ => vec![0; variable.length],
            })
            .collect(),
        memory,
        loops: Loops::default(),
        rounds,
    };
    let mut words = launch.scalars.iter().map(|scalar| *scalar as u64);
    for captured in &kernel.captures {
        let places = match *captured {
            Captured::Scalar(value) => &mut interpreter.values[value.0..=value.0],
            Captured::Array(array) => &mut interpreter.variables[array.0][..],
        };
        places.fill_with(|| words.next().expect("the launch has all scalars"));
    }
    for (value, component) in kernel.index.iter().zip(&items[0]) {
        interpreter.values[value.0] = *component as u64;
    }
    (Run { end: interpreter.function(function), memory: interpreter.memory }, interpreter.loops)
}

struct Interpreter<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
    items: &'a [Vec<i128>],
    spacing: u64,
    rank: u64,
    team_size: u64,
    values: Vec<u64>,
    variables: Vec<Vec<u64>>,
    memory: BTreeMap<Address, u64>,
    loops: Loops,
    rounds: usize,
}

impl Interpreter<'_> {
    fn function(&mut self, function: &Function) -> Result<Vec<u64>, Stop> {
        self.block(&function.body)?;
        Ok(self.words(&function.results))
    }

    fn block(&mut self, block: &[Statement]) -> Result<(), Stop> {
        block.iter().try_for_each(|statement| match self.statement(statement) {
            Err(Stop::Break(label)) if statement.label() == Some(label) => {
                self.loops.broken.insert(label);
                Ok(())
            }
            other => other,
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Stop> {
        match statement {
            Statement::Define(value, expression) => {
                self.values[value.0] = self.expression(expression, self.kernel.type_of(*value))?;
            }
            Statement::Assign(slot, value) => *self.slot(*slot)? = self.values[value.0],
            Statement::Store(element, value) => {
                self.store(element, *value, self.values[value.0])?
            }
            Statement::Check(condition, fault) if self.values[condition.0] == 0 => {
                return Err(self.fault(*condition, self.kernel.faults[fault.0].fault));
            }
            Statement::Call(function, arguments, results) => {
                let callee = &self.kernel.functions[function.0];
                for (parameter, argument) in callee.parameters.iter().zip(arguments) {
                    self.values[parameter.0] = self.values[argument.0];
                }
                for variable in callee.variables() {
                    if self.kernel.variables[variable.0].contents == Contents::Zeros {
                        self.variables[variable.0].fill(0);
                    }
                }
                for (result, word) in results.iter().zip(self.function(callee)?) {
                    self.variables[result.0][0] = word;
                }
            }
            Statement::If(condition, then, otherwise) => {
                self.block(if self.values[condition.0] == 1 { then } else { otherwise })?;
            }
            Statement::Switch(tested, cases) => {
                let word = self.values[tested.0];
                if let Some((_, body)) = cases.iter().find(|(words, _)| words.contains(&word)) {
                    self.block(body)?;
                }
            }
            Statement::Block(_, body) | Statement::Lanes(body) | Statement::Guarded(body) => {
                self.block(body)?;
            }
            Statement::Loop(label, body) => loop {
                self.round(*label, body)?;
            },
            Statement::For(head, body) => self.counted(head, body)?,
            Statement::Break(label) => return Err(Stop::Break(*label)),
            Statement::Continue(label) => return Err(Stop::Continue(*label)),
            Statement::Exchange(pairs, _) => {
                pairs.iter().for_each(|(to, from)| self.values[to.0] = self.values[from.0]);
            }
            Statement::Check(..) | Statement::Barrier | Statement::Agree(..) => {}
            Statement::Print(..) => panic!("the random kernels print nothing"),
        }
        Ok(())
    }

    fn counted(&mut self, head: &Counted, body: &[Statement]) -> Result<(), Stop> {
        let [mut counter, limit, step] =
            [head.start, head.limit, head.step].map(|value| self.integer(value));
        if step <= 0 {
            return Err(Stop::Undefined("a step is not positive"));
        }
        let ty = self.kernel.type_of(head.counter);
        while match head.comparison {
            BinaryOperator::Less => counter < limit,
            BinaryOperator::LessOrEqual => counter <= limit,
            BinaryOperator::Greater => counter > limit,
            _ => counter >= limit,
        } {
            self.values[head.counter.0] = counter as u64;
            self.round(head.label, body)?;
            counter += if head.ascends() { step } else { -step };
            if head.is_exact && operators::integer(counter as u64, ty) != counter {
                return Err(Stop::Undefined("an exact loop wraps"));
            }
        }
        Ok(())
    }

    fn round(&mut self, label: Label, body: &[Statement]) -> Result<(), Stop> {
        self.rounds = self.rounds.checked_sub(1).ok_or(Stop::OutOfRounds)?;
        self.loops.entered.insert(label);
        self.block(body).or_else(|stop| (stop == Stop::Continue(label)).then_some(()).ok_or(stop))
    }

    fn expression(&mut self, expression: &Expression, ty: ScalarType) -> Result<u64, Stop> {
        let word = |value: &ValueId| self.values[value.0];
        Ok(match expression {
            Expression::Constant(constant) => constant.word,
            Expression::Variable(slot) => *self.slot(*slot)?,
            Expression::Unary(operator, operand) => operators::unary(*operator, word(operand), ty),
            Expression::Binary(operator, left, right) => {
                operators::binary(*operator, word(left), word(right), self.kernel.type_of(*left))
                    .ok_or(Stop::Undefined("a division has no result"))?
            }
            Expression::Exact(operator, left, right) => {
                operators::exact(*operator, word(left), word(right))
                    .ok_or(Stop::Undefined("an exact operation overflows"))?
            }
            Expression::Select(condition, then, otherwise) => {
                word(if word(condition) == 1 { then } else { otherwise })
            }
            Expression::Cast(source) | Expression::Bits(source) => {
                operators::cast(word(source), self.kernel.type_of(*source), ty)
            }
            Expression::Math(function, arguments) => {
                operators::math(*function, &self.words(arguments), ty)
            }
            Expression::Extent(view, dimension) => {
                self.launch.views[view.0][*dimension].count as u64
            }
            Expression::Origin(view, dimension) => {
                self.launch.views[view.0][*dimension].first as u64
            }
            Expression::Within(index, indices) => {
                self.indices(*indices).contains(&self.integer(*index)).into()
            }
            Expression::Load(element) => self.load(element, ty)?,
            Expression::Atomic(AtomicOperator::Add, element, operands) => {
                let before = self.load(element, ty)?;
                let sum = operators::binary(BinaryOperator::Add, before, word(&operands[0]), ty);
                self.store(element, operands[0], sum.expect("a sum wraps"))?;
                before
            }
            Expression::Query(Query::LeagueSize) => self.launch.items[0].count as u64,
            Expression::Query(Query::TeamSize) => self.team_size,
            Expression::Query(Query::TeamRank) => self.rank,
            Expression::Query(Query::Lanes) => 1,
            Expression::Query(Query::Lane | Query::Zero) => 0,
            Expression::Query(Query::Spacing) => self.spacing,
            other => panic!("the random kernels have no {other:?}"),
        })
    }

    fn fault(&self, condition: ValueId, fault: Fault) -> Stop {
        let mut numbers = None;
        let mut look = |statement: &Statement| {
            if let Statement::Define(value, Expression::Within(index, indices)) = *statement
                && value == condition
            {
                let indices = self.indices(indices);
                numbers = Some((self.values[index.0], indices.end - indices.start));
            }
        };
        if matches!(fault, Fault::OutOfBounds { .. }) {
            self.kernel.all_functions().for_each(|function| function.visit(&mut look));
        }
        Stop::Fault(fault, numbers)
    }

    fn indices(&self, indices: Indices) -> std::ops::Range<i128> {
        match indices {
            Indices::View(view, dimension) => self.launch.views[view.0][dimension].range(),
            Indices::Below(length) => 0..self.integer(length),
        }
    }

    fn slot(&mut self, slot: Slot) -> Result<&mut u64, Stop> {
        let position = self.displaced(slot.position, slot.dynamic);
        let scalar = self.variables[slot.variable.0].get_mut(position);
        scalar.ok_or(Stop::Undefined("an access lies outside an array"))
    }

    fn load(&self, element: &Element, ty: ScalarType) -> Result<u64, Stop> {
        let address = self.address(element, ty)?;
        Ok(self.memory.get(&address).copied().unwrap_or_else(|| address.content(ty)))
    }

    fn store(&mut self, element: &Element, value: ValueId, word: u64) -> Result<(), Stop> {
        let ty = self.kernel.type_of(value);
        let address = self.address(element, ty)?;
        if word == address.content(ty) {
            self.memory.remove(&address);
        } else {
            self.memory.insert(address, word);
        }
        Ok(())
    }

    fn address(&self, element: &Element, ty: ScalarType) -> Result<Address, Stop> {
        let view = &self.kernel.views[element.view.0];
        let indices: Vec<_> = element.indices.iter().map(|index| self.integer(*index)).collect();
        let offset = self.displaced(element.offset, element.dynamic);
        let mut spans = self.launch.views[element.view.0].iter().zip(&indices);
        if !spans.all(|(span, index)| span.range().contains(index)) {
            Err(Stop::Undefined("an access lies outside a View"))
        } else if offset.saturating_add(ty.size()) > view.size {
            Err(Stop::Undefined("an access lies outside an element"))
        } else if view.mode == Mode::Own && !self.items.iter().any(|item| indices.starts_with(item))
        {
            Err(Stop::Undefined("an item touches the element of another"))
        } else {
            Ok(Address { storage: self.launch.storage[element.view.0], indices, offset })
        }
    }

    fn displaced(&self, fixed: usize, dynamic: Option<ValueId>) -> usize {
        let sum = fixed as i128 + dynamic.map_or(0, |value| self.integer(value));
        sum.try_into().unwrap_or(usize::MAX)
    }

    fn integer(&self, value: ValueId) -> i128 {
        operators::integer(self.values[value.0], self.kernel.type_of(value))
    }

    fn words(&self, values: &[ValueId]) -> Vec<u64> {
        values.iter().map(|value| self.values[value.0]).collect()
    }
}
