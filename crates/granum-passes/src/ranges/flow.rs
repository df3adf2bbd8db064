//! The control-flow part of interval analysis: propagates the intervals of variables through
//! branches, loops and jumps, and widens them at loop heads.

use granum_ir::{Counted, Label, Statement, ValueId, VariableId};

use super::values::DEPTH;
use super::{Analysis, Claim, Interval};

/// The intervals of a list of variables at one program point, or `None` if the point is
/// unreachable.
type State = Option<Vec<Interval>>;

/// A block or a loop that is being analysed.
pub(super) struct Enclosing {
    label: Label,
    /// The variables that the block or loop assigns to. The next two fields join their states over
    /// all its `break` statements and over all its `continue` statements.
    variables: Vec<VariableId>,
    at_breaks: State,
    at_continues: State,
}

impl Analysis<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Define(value, expression) => self.define(*value, expression),
            Statement::Assign(slot, value) if self.is_tracked(slot.variable) => {
                let interval = self.range(*value, DEPTH);
                self.set(slot.variable, interval, Some(*value));
            }
            Statement::Check(condition, _) => {
                let holds = self.range(*condition, DEPTH).low == 1;
                self.record(Claim::Holds(*condition), holds);
                self.enter_where(*condition, true);
            }
            Statement::If(condition, then, otherwise) => {
                self.branch(*condition, [then, otherwise], &self.assigned_in(statement));
            }
            Statement::Block(label, body) => {
                let variables = self.assigned_in(statement);
                let (at_end, jumps) = self.inside(*label, &variables, |this| this.block(body));
                self.resume(&variables, join(at_end, jumps.at_breaks));
            }
            Statement::Loop(label, body) => {
                self.repeat(*label, None, body, &self.assigned_in(statement))
            }
            Statement::For(head, body) => {
                self.repeat(head.label, Some(head), body, &self.assigned_in(statement))
            }
            Statement::Break(label) | Statement::Continue(label) => {
                self.jump(*label, matches!(statement, Statement::Break(_)));
            }
            Statement::Lanes(body) => self.block(body),
            other => {
                let variables = self.assigned_in(other);
                self.forget(&variables);
                other.blocks().for_each(|inner| drop(self.scoped(&[], |this| this.block(inner))));
            }
        }
    }

    fn branch(
        &mut self,
        condition: ValueId,
        sides: [&Vec<Statement>; 2],
        variables: &[VariableId],
    ) {
        let [then, otherwise] = [true, false].map(|truth| {
            self.scoped(variables, |this| {
                this.enter_where(condition, truth);
                this.block(sides[usize::from(!truth)]);
            })
        });
        if then.is_some() != otherwise.is_some() {
            self.enter_where(condition, then.is_some());
        }
        self.resume(variables, join(then, otherwise));
    }

    /// Analyses a loop's body once, from a state that is assumed to cover every iteration. If the
    /// state after the body is not within that state, it is widened for the next pass over the
    /// function.
    fn repeat(
        &mut self,
        label: Label,
        head: Option<&Counted>,
        body: &[Statement],
        variables: &[VariableId],
    ) {
        let on_entry = self.state(variables);
        let at_head =
            join(on_entry.clone(), self.loop_heads.get(&label).cloned()).filter(|_| !self.gives_up);
        let (at_end, jumps) = self.inside(label, variables, |this| {
            match &at_head {
                Some(intervals) => this.set_all(variables, intervals),
                None => this.forget(variables),
            }
            head.into_iter().for_each(|head| this.count(head));
            this.block(body);
        });
        let after_round = join(at_end, jumps.at_continues);
        if let (Some(on_entry), Some(at_head), Some(after_round)) =
            (&on_entry, &at_head, &after_round)
            && !after_round.iter().zip(at_head).all(|(after, head)| after.lies_in(*head))
        {
            let widened = self.widened(variables, on_entry, at_head, after_round);
            self.loop_heads.insert(label, widened);
            self.is_stable = false;
        }
        let exhausted = head.and_then(|_| join(on_entry, after_round));
        self.resume(variables, join(jumps.at_breaks, exhausted));
    }

    /// Widening with thresholds: moves each bound that an iteration exceeded to the nearest
    /// threshold that contains it.
    ///
    /// The thresholds are the hull of all the loop's variables on entry (within which a binary
    /// search stays), the range of `i32`, and the range of the variable's type.
    fn widened(
        &self,
        variables: &[VariableId],
        on_entry: &[Interval],
        at_head: &[Interval],
        after_round: &[Interval],
    ) -> Vec<Interval> {
        let span = on_entry.iter().copied().reduce(Interval::hull);
        let widen = |(position, variable): (usize, &VariableId)| {
            let all = Interval::of(self.outside.kernel.variables[variable.0].ty);
            let steps = [Some(at_head[position]), span, Some(Interval::SMALL)];
            let thresholds = || steps.into_iter().flatten().filter_map(|step| step.meet(all));
            let needed = at_head[position].hull(after_round[position]);
            Interval {
                low: thresholds()
                    .map(|step| step.low)
                    .filter(|low| *low <= needed.low)
                    .max()
                    .unwrap_or(all.low),
                high: thresholds()
                    .map(|step| step.high)
                    .filter(|high| *high >= needed.high)
                    .min()
                    .unwrap_or(all.high),
            }
        };
        variables.iter().enumerate().map(widen).collect()
    }

    /// Computes the interval of a loop's counter, its relations to the loop's bounds, and whether
    /// the loop can count in 32 bits.
    fn count(&mut self, head: &Counted) {
        let [start, limit, step] =
            [head.start, head.limit, head.step].map(|value| self.range(value, DEPTH));
        let gap = i128::from(!head.is_inclusive());
        let counter = match head.ascends() {
            true => Interval::new(start.low, limit.high - gap),
            false => Interval::new(limit.low + gap, start.high),
        };
        let counter = counter.map(|counter| last_reached(counter, start, step, head.ascends()));
        let rounds = counter.unwrap_or(start);
        let beyond = match head.ascends() {
            true => Interval::point(rounds.high + step.high),
            false => Interval::point(rounds.low - step.high),
        };
        let fits =
            [start, limit, step, beyond].iter().all(|interval| interval.lies_in(Interval::SMALL));
        self.record(Claim::Fits(head.counter), fits);
        self.values[head.counter.0] = rounds;
        self.is_reached &= counter.is_some();
        if head.ascends() {
            self.note_above(head.counter, head.start, 0);
            self.note_below(head.counter, head.limit, gap);
        } else {
            self.note_below(head.counter, head.start, 0);
            self.note_above(head.counter, head.limit, gap);
        }
    }

    fn jump(&mut self, label: Label, leaves: bool) {
        let position = self.enclosing.iter().rposition(|enclosing| enclosing.label == label);
        let position = position.expect("a jump stands inside its target");
        let here = self.state(&self.enclosing[position].variables);
        let target = &mut self.enclosing[position];
        let states = if leaves { &mut target.at_breaks } else { &mut target.at_continues };
        *states = join(states.take(), here);
        self.is_reached = false;
    }

    /// Analyses the inside of a block or a loop. Returns the state at its end, and the states at
    /// its jumps.
    fn inside(
        &mut self,
        label: Label,
        variables: &[VariableId],
        analyse: impl FnOnce(&mut Self),
    ) -> (State, Enclosing) {
        self.enclosing.push(Enclosing {
            label,
            variables: variables.to_vec(),
            at_breaks: None,
            at_continues: None,
        });
        let at_end = self.scoped(variables, analyse);
        (at_end, self.enclosing.pop().expect("it was pushed above"))
    }

    /// Analyses a nested block, returns the state at its end, and undoes everything that was
    /// learned inside it.
    fn scoped(&mut self, variables: &[VariableId], analyse: impl FnOnce(&mut Self)) -> State {
        let mark = self.mark();
        let was_reached = self.is_reached;
        analyse(self);
        let at_end = self.state(variables);
        self.restore(mark);
        self.is_reached = was_reached;
        at_end
    }

    /// Continues the analysis on the assumption that `condition` has the outcome `truth`.
    fn enter_where(&mut self, condition: ValueId, truth: bool) {
        self.is_reached &= self.assume(condition, truth, DEPTH);
    }

    fn state(&self, variables: &[VariableId]) -> State {
        self.is_reached.then(|| variables.iter().map(|variable| self.content(*variable)).collect())
    }

    fn resume(&mut self, variables: &[VariableId], state: State) {
        self.is_reached = state.is_some();
        match state {
            Some(intervals) => self.set_all(variables, &intervals),
            None => self.forget(variables),
        }
    }

    fn set_all(&mut self, variables: &[VariableId], intervals: &[Interval]) {
        variables
            .iter()
            .zip(intervals)
            .for_each(|(variable, interval)| self.set(*variable, *interval, None));
    }

    fn forget(&mut self, variables: &[VariableId]) {
        for variable in variables {
            self.set(*variable, Interval::of(self.outside.kernel.variables[variable.0].ty), None);
        }
    }

    /// Returns the tracked variables that a statement assigns to, directly or in its nested blocks.
    fn assigned_in(&self, statement: &Statement) -> Vec<VariableId> {
        let mut variables = Vec::new();
        statement.visit(&mut |inner| {
            variables.extend(inner.assigned().iter().filter(|variable| self.is_tracked(**variable)))
        });
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}

/// Tightens a counter's interval to end at the last value that the loop reaches, if its start and
/// its step are both known.
fn last_reached(counter: Interval, start: Interval, step: Interval, ascends: bool) -> Interval {
    let Some(step) = step.as_point().filter(|step| *step > 0 && start.as_point().is_some()) else {
        return counter;
    };
    let excess = (counter.high - counter.low) % step;
    if ascends {
        Interval { high: counter.high - excess, ..counter }
    } else {
        Interval { low: counter.low + excess, ..counter }
    }
}

fn join(one: State, other: State) -> State {
    [one, other].into_iter().flatten().reduce(|mut one, other| {
        one.iter_mut().zip(other).for_each(|(one, other)| *one = one.hull(other));
        one
    })
}
