//! The interpreter's dispatch loop, with the instructions that copy registers and those that
//! implement control flow.

use std::cell::Cell;
use std::io::Write;
use std::mem::{replace, take};
use std::ops::Range;

use granum_ir::{Fault, FaultSite, SourceLine};
use space_core::__private::as_kernel;

use super::Machine;
use super::units::Units;
use crate::program::{Counter, Instruction, Parking, Register, Routine, Subscript, Table};
use crate::report::Stop;

impl Machine<'_> {
    /// Runs a routine for the active units. Only calls make this method recurse, and the tracer
    /// limits their depth.
    pub(super) fn execute(&mut self, routine: &Routine) -> Result<(), Stop> {
        self.rows(routine.variables.clone()).iter().for_each(|word| word.set(0));
        let program = self.program;
        let mut next = routine.start;
        loop {
            let position = next;
            next += 1;
            match &program.instructions[position] {
                Instruction::Compute(computation) => self.compute(computation, position)?,
                &Instruction::Copy { to, from } => self.copy(to, from),
                &Instruction::Select { to, condition, then, otherwise } => {
                    self.select(to, condition, then, otherwise)
                }
                &Instruction::Assign { to, from } => self.assign(to, from),
                Instruction::ReadArray { to, array, at } => {
                    self.in_array(array, *at, *to, |element, word| word.set(element.get()))?
                }
                Instruction::AssignArray { array, at, from } => {
                    self.in_array(array, *at, *from, |element, word| element.set(word.get()))?
                }
                &Instruction::ReadTable { to, table, at } => {
                    self.read_table(to, &program.tables[table], at)?
                }

                &Instruction::Load { to, access } => self.load(to, access)?,
                &Instruction::Store { access, from } => self.store(access, from)?,
                Instruction::Update { to, access, operands } => {
                    self.update(*to, *access, operands)?
                }
                Instruction::Check { condition, fault, shown } => {
                    self.check(*condition, *fault, shown)?
                }
                Instruction::Print { message, values } => self.print(*message, values)?,

                &Instruction::Keep { condition, others } => {
                    self.keep(self.holding(condition), others)
                }
                Instruction::KeepCase { tested, words, others } => {
                    let tested = self.row(*tested);
                    self.keep(
                        self.active.filtered(|unit| words.contains(&tested[unit].get())),
                        *others,
                    );
                }
                &Instruction::Park(parking) => self.keep(Units::default(), parking),
                &Instruction::Alternate(parking) => {
                    let others = replace(&mut self.parked[parking], self.active);
                    self.activate(others);
                }
                &Instruction::Resume(parking) => {
                    let resumed = take(&mut self.parked[parking]);
                    self.activate(self.active | resumed);
                }
                Instruction::BeginCounting(counter) => self.begin_counting(counter),
                Instruction::Count(counter) => self.count(counter),
                &Instruction::JumpIfIdle(target) if self.span.is_empty() => next = target,
                &Instruction::JumpIfActive(target) if !self.span.is_empty() => next = target,
                Instruction::JumpIfIdle(_) | Instruction::JumpIfActive(_) => {}
                Instruction::Call { function, arguments, results } => {
                    let callee = &program.functions[*function];
                    let parameters = callee.parameters.iter().zip(arguments);
                    parameters
                        .for_each(|(parameter, argument)| self.copy(parameter.register, *argument));
                    self.execute(callee)?;
                    let results = results.iter().zip(&callee.results);
                    results.for_each(|(variable, (result, _))| {
                        self.assign(*variable, result.register)
                    });
                }
                Instruction::Return => return Ok(()),

                Instruction::Exchange { pairs, rank } => self.exchange(pairs, *rank),
                &Instruction::Agree { condition, fault } => self.agree(condition, fault)?,
                &Instruction::Shuffle { to, from, lane } => self.shuffle(to, from, lane),
                &Instruction::Peers { to, bucket } => self.peers(to, bucket),
                &Instruction::Lanes { apart } => self.part_lanes(apart),
            }
        }
    }

    fn copy(&self, to: Register, from: Register) {
        for plane in self.planes() {
            let words = self.spanned(plane + to).iter().zip(self.spanned(plane + from));
            words.for_each(|(to, from)| to.set(from.get()));
        }
    }

    fn select(&self, to: Register, condition: Register, then: Register, otherwise: Register) {
        for plane in self.planes() {
            let choices = self.spanned(plane + then).iter().zip(self.spanned(plane + otherwise));
            let words = self.spanned(plane + to).iter().zip(self.spanned(condition));
            for ((to, condition), (then, otherwise)) in words.zip(choices) {
                to.set(if condition.get() == 0 { otherwise.get() } else { then.get() });
            }
        }
    }

    fn assign(&self, to: Register, from: Register) {
        if self.active.len() == self.span.len() {
            return self.copy(to, from);
        }
        for plane in self.planes() {
            let to = self.row(plane + to);
            let from = self.row(plane + from);
            self.active.into_iter().for_each(|unit| to[unit].set(from[unit].get()));
        }
    }

    /// Calls `transfer` for each active unit, with the unit's element of a local array and its word
    /// of `register`.
    #[inline(always)]
    fn in_array(
        &self,
        array: &Range<Register>,
        at: Subscript,
        register: Register,
        transfer: impl Fn(&Cell<u64>, &Cell<u64>),
    ) -> Result<(), Stop> {
        let units = self.group.units();
        let dynamic = self.row(at.dynamic);
        for plane in self.planes() {
            let elements = self.rows(plane + array.start..plane + array.end);
            let words = self.row(plane + register);
            for unit in self.active {
                let position = at.position.wrapping_add(dynamic[unit].get() as usize);
                let element =
                    position.checked_mul(units).and_then(|row| elements.get(row..)?.get(unit));
                transfer(
                    element.ok_or_else(|| Stop::undefined("an access lies outside an array"))?,
                    &words[unit],
                );
            }
        }
        Ok(())
    }

    fn read_table(&self, to: Register, table: &Table, at: Subscript) -> Result<(), Stop> {
        let table = match table {
            Table::Words(words) => &words[..],
            Table::Captured(positions) => &self.context.launch.scalars[positions.clone()],
        };
        let words = self.row(to);
        let dynamic = self.row(at.dynamic);
        for unit in self.active {
            let word = table.get(at.position.wrapping_add(dynamic[unit].get() as usize));
            words[unit]
                .set(*word.ok_or_else(|| Stop::undefined("an access lies outside a table"))?);
        }
        self.set_origins(to, None);
        Ok(())
    }

    /// Returns the active units for which a condition is true.
    pub(super) fn holding(&self, condition: Register) -> Units {
        // The condition of a check is nearly always true for all units, which this vectorised loop
        // detects quickly.
        if self.spanned(condition).iter().fold(1, |all, word| all & word.get()) == 1 {
            return self.active;
        }
        self.active & Units::where_set(self.row(condition), self.span.clone())
    }

    fn check(&self, condition: Register, fault: usize, shown: &[Register]) -> Result<(), Stop> {
        let Some(unit) = (self.active - self.holding(condition)).into_iter().next() else {
            return Ok(());
        };
        let FaultSite { fault, line, .. } = self.program.faults[fault];
        Err(self.context.fault(
            self.program,
            fault,
            &self.words_of(shown, unit),
            self.actor(unit, line),
        ))
    }

    fn print(&self, message: usize, values: &[Register]) -> Result<(), Stop> {
        for unit in self.acting().into_iter().filter(|_| self.vigilance.prints) {
            let words = self.words_of(values, unit);
            let Some(line) = as_kernel(|| self.program.messages[message].format(&words)) else {
                let fault = Fault::Panic("formatting a line failed");
                return Err(self.context.fault(
                    self.program,
                    fault,
                    &[],
                    self.actor(unit, SourceLine::default()),
                ));
            };
            // There is nowhere to report a failure to write to standard output.
            drop(writeln!(std::io::stdout(), "{line}"));
        }
        Ok(())
    }

    fn words_of(&self, registers: &[Register], unit: usize) -> Vec<u64> {
        registers.iter().map(|register| self.row(*register)[unit].get()).collect()
    }

    /// Keeps the units in `kept` active, and parks the other active units in the set `others`.
    fn keep(&mut self, kept: Units, others: Parking) {
        self.parked[others] = self.parked[others] | (self.active - kept);
        self.activate(kept);
    }

    fn begin_counting(&mut self, head: &Counter) {
        self.copy(head.counter.register, head.start);
        let start = self.row(head.start);
        let limit = self.row(head.limit);
        let ty = head.counter.ty;
        let entering = self.active.filtered(|unit| {
            let ahead = ty.integer(limit[unit].get()) - ty.integer(start[unit].get());
            (if head.ascends { ahead } else { -ahead }) + i128::from(head.is_inclusive) > 0
        });
        self.keep(entering, head.finished);
    }

    /// Advances a loop's counter, and parks the units whose counter passes the limit.
    fn count(&mut self, head: &Counter) {
        // A descending loop is treated as an ascending loop with every distance negated.
        let direction = if head.ascends { 1 } else { u64::MAX };
        let is_exclusive = u64::from(!head.is_inclusive);
        let counters = self.spanned(head.counter.register);
        let limits = self.spanned(head.limit);
        let steps = self.spanned(head.step);
        let goes_on = |counter: &Cell<u64>, limit: &Cell<u64>, step: &Cell<u64>| {
            let distance = limit.get().wrapping_sub(counter.get()).wrapping_mul(direction);
            distance.wrapping_sub(is_exclusive) >= step.get()
        };
        let first = self.span.start;
        let staying = match counters
            .iter()
            .zip(limits)
            .zip(steps)
            .all(|((counter, limit), step)| goes_on(counter, limit, step))
        {
            true => self.active,
            false => self.active.filtered(|unit| {
                goes_on(&counters[unit - first], &limits[unit - first], &steps[unit - first])
            }),
        };
        for (counter, step) in counters.iter().zip(steps) {
            counter.set(counter.get().wrapping_add(step.get().wrapping_mul(direction)));
        }
        self.keep(staying, head.finished);
    }
}
