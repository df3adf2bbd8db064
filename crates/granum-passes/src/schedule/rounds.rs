//! Partial loop unrolling with a remainder loop: runs several iterations of an innermost counted
//! loop as one.
//!
//! 1. The body is split into an early part and a late part. The early part has the loads from
//!    read-only Views, the checks, and the arithmetic that those need.
//! 2. The *main loop* runs the early parts of several iterations, [jammed](super::jamming) so that
//!    the latencies of their loads overlap, and then the late parts in order.
//! 3. A copy of the original loop, the *remainder loop*, runs the iterations that are left.
//!
//! If an early check would fail, those iterations have had no effect yet. The main loop then
//! *retreats*: it breaks out and leaves them to the remainder loop. An item therefore fails with
//! the same fault, after the same writes, as it did before.

use granum_ir::BinaryOperator::{Add, Greater, Less, Subtract};
use granum_ir::{
    Counted, Expression, Function, Kernel, Label, MathFunction, ScalarType, Statement, ValueId,
    Variant,
};
use rustc_hash::FxHashSet;

use super::jamming::{Jam, checked_condition};
use crate::folding::integer_constant;
use crate::numbering::is_constant;
use crate::renaming::{Renaming, round_as_block};
use crate::{Definitions, define, size, unrolling};

/// The maximum number of statements in an unrolled body. A longer body is unrolled by a smaller
/// factor.
const MOST_STATEMENTS: usize = 2048;
/// The largest step of a loop that is unrolled. It keeps the distance between the unrolled
/// iterations within 32 bits.
const LONGEST_STEP: i128 = 1 << 20;

/// Unrolls each innermost loop by a factor of at most `most`.
pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant, most: usize) {
    let definitions = Definitions::of(function);
    let meets = function.any(&Statement::is_collective);
    replace_loops(&mut function.body, &mut |head, body| {
        let known_rounds = unrolling::rounds(head, &definitions);
        let fitting = 1 << (MOST_STATEMENTS / size(body).max(1)).max(1).ilog2();
        let count = most.min(fitting).min(known_rounds.unwrap_or(usize::MAX));
        let step = definitions.integer(head.step)?;
        // A team must agree on each branch of a loop that may jump past a collective, but each
        // thread decides alone whether to retreat.
        let may_diverge = meets && jumps_beyond(head, body);
        let is_possible = count > 1 && is_unrollable(kernel, head, body) && !may_diverge;
        let rounds = Rounds::new(kernel, head, step, count).filter(|_| is_possible)?;
        let (early, late) = split(kernel, variant, head.counter, body);
        let is_divisible = known_rounds.is_some_and(|rounds| rounds.is_multiple_of(count));
        Some(rounds.build(kernel, body, is_divisible, |kernel, copies, main| {
            let mut jam = Jam { kernel, variant, copies, retreat: Some(main) };
            let mut together = jam.run(early, []);
            let late = round_as_block(jam.kernel, head.label, late);
            together.extend(jam.copies.iter_mut().map(|copy| copy.copy(jam.kernel, &late)));
            together
        }))
    });
}

/// Returns, for each loop of a kernel that might be unrolled, whether the loop contains a check. A
/// device's compiler unrolls only loops without checks.
pub fn unrollable_loops(kernel: &Kernel) -> Vec<bool> {
    let mut loops = Vec::new();
    let mut note = |statement: &Statement| {
        if let Statement::For(head, body) = statement
            && is_unrollable(kernel, head, body)
        {
            loops.push(statement.any(&Statement::can_fault));
        }
    };
    kernel.all_functions().for_each(|function| function.visit(&mut note));
    loops
}

fn is_unrollable(kernel: &Kernel, head: &Counted, body: &[Statement]) -> bool {
    let is_obstacle = |inner: &Statement| {
        inner.is_loop() || inner.is_collective() || matches!(inner, Statement::Lanes(_))
    };
    kernel.type_of(head.counter).size() >= 4
        && !body.iter().any(|statement| statement.any(&is_obstacle))
}

/// Whether a loop's body has a jump to a label outside the loop.
fn jumps_beyond(head: &Counted, body: &[Statement]) -> bool {
    let mut own = vec![head.label];
    body.iter().for_each(|outer| outer.visit(&mut |inner| own.extend(inner.label())));
    let leaves = |inner: &Statement| inner.target().is_some_and(|label| !own.contains(&label));
    body.iter().any(|outer| outer.any(&leaves))
}

/// Replaces each counted loop for which `replacement` returns a statement, and searches inside all
/// other statements.
pub(super) fn replace_loops(
    block: &mut Vec<Statement>,
    replacement: &mut impl FnMut(&Counted, &[Statement]) -> Option<Statement>,
) {
    for statement in block {
        if let Statement::For(head, body) = statement
            && let Some(new) = replacement(head, body)
        {
            *statement = new;
        } else {
            statement.blocks_mut().for_each(|inner| replace_loops(inner, replacement));
        }
    }
}

/// Splits a loop's body into the early part, which may run before earlier iterations have finished,
/// and the late part.
fn split(
    kernel: &Kernel,
    variant: &Variant,
    counter: ValueId,
    body: &[Statement],
) -> (Vec<Statement>, Vec<Statement>) {
    let may_end = |statement: &Statement| {
        statement.any(&|inner| inner.can_fault() || inner.target().is_some())
    };
    // An unchecked access may be invalid in an iteration that the original loop would not have
    // reached.
    if kernel.has_unchecked && body.iter().any(may_end) {
        return (Vec::new(), body.to_vec());
    }
    let mut later = FxHashSet::default();
    let mut possible = Vec::new();
    for statement in body {
        let mut is_possible = match statement {
            Statement::Define(_, Expression::Load(element)) => {
                is_constant(kernel, variant, element.view)
            }
            Statement::Define(_, expression) => expression.is_pure(),
            other => checked_condition(other).is_some(),
        };
        statement.operands(&mut |operand| is_possible &= !later.contains(operand));
        if !is_possible && may_end(statement) {
            break;
        }
        later.extend(statement.defined().filter(|_| !is_possible));
        possible.push(is_possible);
    }
    // Only loads and checks gain from running early. Other arithmetic would only occupy more
    // registers.
    let mut needed = FxHashSet::from_iter([counter]);
    for (statement, is_early) in body.iter().zip(&mut possible).rev() {
        *is_early &= match statement {
            Statement::Define(value, expression) => !expression.is_pure() || needed.contains(value),
            _ => true,
        };
        if *is_early {
            statement.operands(&mut |operand| _ = needed.insert(*operand));
        }
    }
    let mut is_early = possible.into_iter();
    body.iter().cloned().partition(|_| is_early.next() == Some(true))
}

/// The builder of a loop that runs `count` iterations of the original loop at a time.
pub(super) struct Rounds {
    head: Counted,
    ty: ScalarType,
    step: i128,
    count: usize,
}

impl Rounds {
    pub(super) fn new(kernel: &Kernel, head: &Counted, step: i128, count: usize) -> Option<Self> {
        let ty = kernel.type_of(head.counter);
        let is_possible = ty.size() >= 4 && (1..=LONGEST_STEP).contains(&step);
        is_possible.then_some(Self { head: *head, ty, step, count })
    }

    /// Builds the main loop, followed by the remainder loop.
    ///
    /// `is_divisible` says that the number of iterations is a multiple of `count`. The remainder
    /// loop is then omitted, unless the main loop can retreat or must leave it the last iteration.
    /// `together` builds the main loop's body, given a renaming for each iteration and the main
    /// loop's label.
    pub(super) fn build(
        &self,
        kernel: &mut Kernel,
        body: &[Statement],
        is_divisible: bool,
        together: impl FnOnce(&mut Kernel, Vec<Renaming>, Label) -> Vec<Statement>,
    ) -> Statement {
        let head = self.head;
        let mut outside = Vec::new();
        let next = kernel.new_variable(self.ty, 1).into();
        outside.push(Statement::Assign(next, head.start));
        let main = Counted {
            label: kernel.new_label(),
            counter: kernel.new_value(self.ty),
            start: head.start,
            comparison: if head.ascends() { Less } else { Greater },
            limit: self.limit(kernel, &mut outside),
            step: self.literal(kernel, self.step * self.count as i128, &mut outside),
            is_exact: true,
        };
        kernel.values[main.counter.0].name = kernel.values[head.counter.0].name;

        let mut inside = Vec::new();
        let mut copies = vec![Renaming::default(); self.count];
        for (round, copy) in copies.iter_mut().enumerate() {
            let counter = self.moved(kernel, main.counter, self.step * round as i128, &mut inside);
            copy.values.insert(head.counter, counter);
        }
        inside.extend(together(kernel, copies, main.label));
        let after = self.moved(kernel, main.counter, self.step * self.count as i128, &mut inside);
        inside.push(Statement::Assign(next, after));
        let retreats =
            inside.iter().any(|outer| outer.any(&|inner| inner.target() == Some(main.label)));
        outside.push(Statement::For(main, inside));

        if !is_divisible || retreats || !self.has_room_after() {
            let start = define(kernel, self.ty, Expression::Variable(next), &mut outside);
            let rest = Statement::For(Counted { start, ..head }, body.to_vec());
            outside.push(Renaming::default().copy(kernel, &rest));
        }
        Statement::Block(head.label, outside)
    }

    /// Whether the step after the loop's last iteration stays within the counter's type. If it may
    /// not, the main loop leaves the last iteration to the remainder loop.
    fn has_room_after(&self) -> bool {
        self.head.is_exact || self.step == 1 && !self.head.is_inclusive()
    }

    /// Defines the exclusive limit of the main loop's counter. The limit saturates at the end of
    /// the counter's type, in which case the main loop does not run.
    fn limit(&self, kernel: &mut Kernel, block: &mut Vec<Statement>) -> ValueId {
        let steps = self.count - usize::from(self.has_room_after());
        let span = self.step * steps as i128 - i128::from(self.head.is_inclusive());
        let (lowest, highest) = self.ty.limits();
        let (clamp, end) = match self.head.ascends() {
            true => (MathFunction::Max, lowest + span),
            false => (MathFunction::Min, highest - span),
        };
        let bounds = vec![self.head.limit, self.literal(kernel, end, block)];
        let clamped = define(kernel, self.ty, Expression::Math(clamp, bounds), block);
        self.moved(kernel, clamped, -span, block)
    }

    /// Defines `value` moved by `distance` in the direction of the loop. The result must fit the
    /// counter's type.
    fn moved(
        &self,
        kernel: &mut Kernel,
        value: ValueId,
        distance: i128,
        block: &mut Vec<Statement>,
    ) -> ValueId {
        let operator = if self.head.ascends() == (distance >= 0) { Add } else { Subtract };
        let distance = self.literal(kernel, distance.abs(), block);
        let moved = match self.ty {
            ScalarType::I32 => Expression::Exact(operator, value, distance),
            _ => Expression::Binary(operator, value, distance),
        };
        define(kernel, self.ty, moved, block)
    }

    fn literal(&self, kernel: &mut Kernel, number: i128, block: &mut Vec<Statement>) -> ValueId {
        define(kernel, self.ty, integer_constant(number, self.ty), block)
    }
}
