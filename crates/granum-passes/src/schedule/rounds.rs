//! Partial unrolling: runs several rounds of a counted loop as one, and the rest in the loop as it was.
//!
//! The loads of constant Views that those rounds would make go first, so that their latencies
//! overlap. So do the checks that they need. If one would fail, nothing has happened yet, and the
//! loop as it was takes over. An item therefore fails with the same fault, after the same writes.

use granum_ir::BinaryOperator::{Add, Greater, Less, Subtract};
use granum_ir::ScalarType::I32;
use granum_ir::{
    Counted, Expression, Function, Kernel, Label, MathFunction, Statement, ValueId, Variant,
};
use rustc_hash::FxHashSet;

use super::jamming::{Jam, checked_condition};
use crate::folding::integer_constant;
use crate::numbering::is_constant;
use crate::renaming::{Renaming, round_as_block};
use crate::{Definitions, define, unrolling};

/// The most statements that the rounds of one loop are unrolled to. Longer loops get fewer rounds.
const MOST_STATEMENTS: usize = 2048;
/// The longest step of a loop that is unrolled, which keeps the distance between its rounds in 32 bits.
const LONGEST_STEP: i128 = 1 << 20;

/// Unrolls each innermost loop by at most this factor.
pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant, most: usize) {
    let definitions = Definitions::of(function);
    replace_loops(&mut function.body, &mut |head, body| {
        let known_rounds = unrolling::rounds(head, &definitions).unwrap_or(usize::MAX);
        let fitting = 1 << (MOST_STATEMENTS / size(body).max(1)).max(1).ilog2();
        let count = most.min(fitting).min(known_rounds);
        let step = definitions.integer(head.step)?;
        let is_possible = count > 1 && is_unrollable(kernel, head, body);
        let rounds = Rounds::new(kernel, head, step, count).filter(|_| is_possible)?;
        let (early, late) = split(kernel, variant, head.counter, body);
        let is_whole = known_rounds.is_multiple_of(count)
            && known_rounds != usize::MAX
            && early.iter().all(|statement| checked_condition(statement).is_none());
        Some(rounds.build(kernel, body, is_whole, |kernel, copies, main| {
            let mut jam = Jam { kernel, variant, copies, retreat: Some(main) };
            let mut together = jam.run(early, []);
            let late = round_as_block(jam.kernel, head.label, late);
            together.extend(jam.copies.iter_mut().map(|copy| copy.copy(jam.kernel, &late)));
            together
        }))
    });
}

/// Whether some loop of a kernel might be unrolled.
pub fn can_unroll(kernel: &Kernel) -> bool {
    kernel.any(&|statement| {
        matches!(statement, Statement::For(head, body) if is_unrollable(kernel, head, body))
    })
}

fn is_unrollable(kernel: &Kernel, head: &Counted, body: &[Statement]) -> bool {
    let is_obstacle = |inner: &Statement| {
        inner.is_loop() || inner.is_collective() || matches!(inner, Statement::Lanes(_))
    };
    head.is_exact
        && kernel.type_of(head.counter) == I32
        && !body.iter().any(|statement| statement.any(&is_obstacle))
}

/// The number of statements in a block, with those inside others.
pub(super) fn size(block: &[Statement]) -> usize {
    let mut size = 0;
    block.iter().for_each(|statement| statement.visit(&mut |_| size += 1));
    size
}

/// Replaces each counted loop for which `replacement` has one, and looks inside the others.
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

/// Parts a round into what may be done before the earlier rounds, and the rest.
fn split(
    kernel: &Kernel,
    variant: &Variant,
    counter: ValueId,
    body: &[Statement],
) -> (Vec<Statement>, Vec<Statement>) {
    let may_end = |statement: &Statement| {
        statement.any(&|inner| inner.can_fault() || inner.target().is_some())
    };
    // Nothing says that an unchecked access is valid in a round which would not have run.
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
    // Only loads and checks gain by going early. Arithmetic would hold more registers.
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

/// So many rounds at a time of a loop that counts in `i32`.
pub(super) struct Rounds {
    head: Counted,
    step: i128,
    count: usize,
}

impl Rounds {
    pub(super) fn new(kernel: &Kernel, head: &Counted, step: i128, count: usize) -> Option<Self> {
        let is_narrow = head.is_exact && kernel.type_of(head.counter) == I32;
        (is_narrow && (1..=LONGEST_STEP).contains(&step)).then_some(Self {
            head: *head,
            step,
            count,
        })
    }

    /// The main loop, and unless that is known to be the `whole`, the loop as it was for the rest.
    /// `together` makes the main loop's body of a copy for each counter, and of that loop's label.
    pub(super) fn build(
        &self,
        kernel: &mut Kernel,
        body: &[Statement],
        is_whole: bool,
        together: impl FnOnce(&mut Kernel, Vec<Renaming>, Label) -> Vec<Statement>,
    ) -> Statement {
        let head = self.head;
        let mut outside = Vec::new();
        let next = kernel.new_variable(I32, 1).into();
        outside.push(Statement::Assign(next, head.start));
        let main = Counted {
            label: kernel.new_label(),
            counter: kernel.new_value(I32),
            comparison: if head.ascends() { Less } else { Greater },
            limit: self.limit(kernel, &mut outside),
            step: literal(kernel, self.step * self.count as i128, &mut outside),
            ..head
        };
        kernel.values[main.counter.0].name = kernel.values[head.counter.0].name;

        let mut inside = Vec::new();
        let operator = if head.ascends() { Add } else { Subtract };
        let counter_after = |kernel: &mut Kernel, rounds: usize, block: &mut Vec<Statement>| {
            let distance = literal(kernel, self.step * rounds as i128, block);
            define(kernel, I32, Expression::Exact(operator, main.counter, distance), block)
        };
        let mut copies = vec![Renaming::default(); self.count];
        for (round, copy) in copies.iter_mut().enumerate() {
            copy.values.insert(head.counter, counter_after(kernel, round, &mut inside));
        }
        inside.extend(together(kernel, copies, main.label));
        let after = counter_after(kernel, self.count, &mut inside);
        inside.push(Statement::Assign(next, after));
        outside.push(Statement::For(main, inside));

        if !is_whole {
            let start = define(kernel, I32, Expression::Variable(next), &mut outside);
            let rest = Statement::For(Counted { start, ..head }, body.to_vec());
            outside.push(Renaming::default().copy(kernel, &rest));
        }
        Statement::Block(head.label, outside)
    }

    /// The strict bound of the first of the rounds. It stops at the end of the type, where no round runs.
    fn limit(&self, kernel: &mut Kernel, block: &mut Vec<Statement>) -> ValueId {
        let span = self.step * (self.count as i128 - 1) - i128::from(self.head.is_inclusive());
        let (clamp, end, operator) = match self.head.ascends() {
            true => (MathFunction::Max, i128::from(i32::MIN) + span, Subtract),
            false => (MathFunction::Min, i128::from(i32::MAX) - span, Add),
        };
        let bounds = vec![self.head.limit, literal(kernel, end, block)];
        let clamped = define(kernel, I32, Expression::Math(clamp, bounds), block);
        let span = literal(kernel, span, block);
        define(kernel, I32, Expression::Exact(operator, clamped, span), block)
    }
}

fn literal(kernel: &mut Kernel, number: i128, block: &mut Vec<Statement>) -> ValueId {
    define(kernel, I32, integer_constant(number, I32), block)
}
