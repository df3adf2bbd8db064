//! Full loop unrolling, for loops whose bounds are constants.
//!
//! The pass estimates the unrolled size of each loop, innermost first, and replaces a loop that is
//! small enough by one block for each iteration. The pipeline simplifies the result and repeats the
//! pass, so that an outer loop is judged by its folded size.
//!
//! A GPU cannot index its registers. A loop whose counter indexes a local array or a constant table
//! is therefore unrolled even if it is long: the array's scalars then become values, and the
//! table's become literals. Such a loop is also unrolled if its limit is only known not to exceed a
//! constant, as in a `zip` of an array with a View. It then gets two forms: one for a limit that
//! equals the constant, and one in which each iteration tests the limit.

use std::mem::take;

use granum_ir::{
    BinaryOperator, Contents, Counted, Expression, Function, Kernel, MathFunction, ScalarType,
    Statement, ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::folding::integer_constant;
use crate::renaming::{Renaming, round_as_block};
use crate::{Definitions, define};

/// The maximum number of operations in an unrolled loop that does not index arrays.
const SHORT_LOOP: usize = 256;
/// The maximum number of operations in an unrolled loop that indexes arrays. At 16 bytes each, they
/// fill the 128 KiB of a recent GPU's instruction cache.
const ARRAY_LOOP: usize = 8192;
/// The maximum number of iterations of a loop that is unrolled.
const MOST_ROUNDS: usize = 64;
/// The length, in scalars, of the longest array that a thread's registers could hold.
const REGISTER_ARRAY: usize = 128;
/// The tracer indexes a short array by comparing the index with each position but the first. This
/// many comparisons of one value with constants are taken as a sign of such indexing.
const CHOICE_COMPARISONS: usize = 3;
/// The maximum number of operations that unrolling adds to one kernel, which bounds its compile
/// time.
pub(crate) const MOST_GROWTH: usize = 4 * ARRAY_LOOP;
/// This many statements count as at least one operation, even if they cost nothing on a device.
/// Nested loops that only assign would otherwise be unrolled without bound.
const STATEMENTS_PER_OPERATION: usize = 8;

/// Unrolls the innermost loops that are worth unrolling, while `budget` lasts. Returns whether any
/// loop was unrolled.
pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, budget: &mut usize) -> bool {
    Unrolling { definitions: Definitions::of(function), kernel, budget }.block(&mut function.body)
}

/// Returns the number of operations in one item, not counting checks, or `usize::MAX` if the item
/// has a loop or a call.
pub fn length(kernel: &Kernel) -> usize {
    let mut length: usize = 0;
    let mut count = |statement: &Statement| {
        length = match statement {
            Statement::Loop(..) | Statement::For(..) | Statement::Call(..) => usize::MAX,
            _ => length.saturating_add(usize::from(!is_free(statement))),
        };
    };
    [&kernel.item].into_iter().chain(&kernel.emit).for_each(|function| function.visit(&mut count));
    length
}

/// Returns the number of statements in a block, including nested statements.
pub fn size(block: &[Statement]) -> usize {
    let mut size = 0;
    block.iter().for_each(|statement| statement.visit(&mut |_| size += 1));
    size
}

/// Returns the number of operations in a block. Statements that only name or move a value do not
/// count, and nor do checks, most of which are removed later.
fn cost(block: &[Statement]) -> usize {
    let mut cost = 0;
    let mut count = |statement: &Statement| cost += usize::from(!is_free(statement));
    block.iter().for_each(|statement| statement.visit(&mut count));
    cost
}

fn is_free(statement: &Statement) -> bool {
    match statement {
        Statement::Define(_, expression) => {
            matches!(
                expression,
                Expression::Constant(_)
                    | Expression::Variable(_)
                    | Expression::Cast(_)
                    | Expression::Within(..)
            )
        }
        other => {
            matches!(other, Statement::Assign(..) | Statement::Block(..) | Statement::Check(..))
        }
    }
}

/// Returns the number of iterations of a loop whose start, limit and step are all constants.
pub(crate) fn rounds(head: &Counted, definitions: &Definitions) -> Option<usize> {
    rounds_up_to(head, definitions.integer(head.limit)?, definitions)
}

/// Returns the number of iterations that a loop would have with the given `limit`.
fn rounds_up_to(head: &Counted, limit: i128, definitions: &Definitions) -> Option<usize> {
    let start = definitions.integer(head.start)?;
    let distance = if head.ascends() { limit - start } else { start - limit };
    let room = (distance + i128::from(head.is_inclusive())).max(0);
    let step = definitions.integer(head.step).filter(|step| *step > 0)?;
    usize::try_from((room + step - 1) / step).ok()
}

/// Returns a constant upper bound of a value that is defined by a chain of `min` operations, one of
/// which has a constant operand.
fn upper_bound(mut value: ValueId, definitions: &Definitions) -> Option<i128> {
    loop {
        let Expression::Math(MathFunction::Min, pair) = definitions.get(value)? else {
            return None;
        };
        if let Some(bound) = pair.iter().find_map(|operand| definitions.integer(*operand)) {
            return Some(bound);
        }
        value = pair[0];
    }
}

struct Unrolling<'a> {
    kernel: &'a mut Kernel,
    definitions: Definitions,
    budget: &'a mut usize,
}

impl Unrolling<'_> {
    fn block(&mut self, block: &mut Vec<Statement>) -> bool {
        let mut changed = false;
        for mut statement in take(block) {
            // A loop is considered only after the loops inside it have been unrolled and folded.
            let mut inner_changed = false;
            statement.blocks_mut().for_each(|inner| inner_changed |= self.block(inner));
            changed |= inner_changed;
            if let Statement::For(head, body) = &statement
                && !inner_changed
                && let Some(rounds) = self.worthwhile_rounds(head, body)
            {
                statement = match self.definitions.integer(head.limit) {
                    Some(_) => self.unrolled(head, body, rounds),
                    None => self.up_to_the_limit(head, body, rounds, block),
                };
                changed = true;
            }
            block.push(statement);
        }
        changed
    }

    /// Returns the number of iterations if the loop should be unrolled, and then deducts the
    /// unrolled size from the budget.
    fn worthwhile_rounds(&mut self, head: &Counted, body: &[Statement]) -> Option<usize> {
        let exact = rounds(head, &self.definitions);
        let bound = || upper_bound(head.limit, &self.definitions).filter(|_| head.ascends());
        let rounds = exact.or_else(|| rounds_up_to(head, bound()?, &self.definitions));
        let rounds = rounds.filter(|rounds| *rounds <= MOST_ROUNDS)?;
        let size = rounds * cost(body).max(size(body) / STATEMENTS_PER_OPERATION).max(1);
        let size = if exact.is_some() { size } else { 2 * size };
        let is_for_arrays = self.indexes_arrays(head.counter, body);
        let most = if is_for_arrays { ARRAY_LOOP } else { exact.map(|_| SHORT_LOOP)? };
        let is_short = size <= most;
        *self.budget = self.budget.checked_sub(size).filter(|_| is_short)?;
        Some(rounds)
    }

    /// Whether the body indexes a short local array or a constant array with a value that depends
    /// on the counter, other than through a load.
    fn indexes_arrays(&self, counter: ValueId, body: &[Statement]) -> bool {
        let mut dependent = FxHashSet::from_iter([counter]);
        let mut comparisons = FxHashMap::<ValueId, usize>::default();
        let mut found = false;
        let mut follow = |statement: &Statement| {
            let mut depends = false;
            statement.operands(&mut |operand| depends |= dependent.contains(operand));
            if let Some(slot) = statement
                .slot()
                .filter(|slot| slot.dynamic.is_some_and(|index| dependent.contains(&index)))
            {
                let array = &self.kernel.variables[slot.variable.0];
                found |= array.length <= REGISTER_ARRAY || array.contents != Contents::Zeros;
            }
            if let Statement::Define(_, Expression::Binary(BinaryOperator::Equal, index, position)) =
                statement
                && dependent.contains(index)
                && self.definitions.integer(*position).is_some()
            {
                let count = comparisons.entry(*index).or_default();
                *count += 1;
                found |= *count >= CHOICE_COMPARISONS;
            }
            if depends && statement.element().is_none() {
                dependent.extend(statement.defined());
            }
        };
        body.iter().for_each(|statement| statement.visit(&mut follow));
        found
    }

    /// Unrolls a loop whose limit is only bounded by a constant. The result branches between all
    /// `rounds` iterations without tests, and iterations that each test the limit.
    fn up_to_the_limit(
        &mut self,
        head: &Counted,
        body: &[Statement],
        rounds: usize,
        before: &mut Vec<Statement>,
    ) -> Statement {
        let ty = self.kernel.type_of(head.counter);
        let bound = upper_bound(head.limit, &self.definitions).expect("the limit is bounded");
        let bound = define(self.kernel, ty, integer_constant(bound, ty), before);
        let test = Expression::Binary(BinaryOperator::Equal, head.limit, bound);
        let is_full = define(self.kernel, ScalarType::Bool, test, before);
        let all = self.unrolled(head, body, rounds);
        let all = Renaming::default().copy(self.kernel, &all);

        let mut tested = Vec::new();
        let test = Expression::Binary(head.comparison, head.counter, head.limit);
        let goes_on = define(self.kernel, ScalarType::Bool, test, &mut tested);
        tested.push(Statement::If(goes_on, Vec::new(), vec![Statement::Break(head.label)]));
        tested.extend_from_slice(body);
        Statement::If(is_full, vec![all], vec![self.unrolled(head, &tested, rounds)])
    }

    /// Returns a block that contains one nested block for each iteration.
    fn unrolled(&mut self, head: &Counted, body: &[Statement], rounds: usize) -> Statement {
        let [start, step] = [head.start, head.step]
            .map(|value| self.definitions.integer(value).expect("the head is constant"));
        let step = if head.ascends() { step } else { -step };
        let ty = self.kernel.type_of(head.counter);
        let once = round_as_block(self.kernel, head.label, body.to_vec());
        let round = |number: usize| {
            let counter = integer_constant(start + number as i128 * step, ty);
            let mut round = once.clone();
            round
                .blocks_mut()
                .for_each(|body| body.insert(0, Statement::Define(head.counter, counter.clone())));
            Renaming::default().copy(self.kernel, &round)
        };
        Statement::Block(head.label, (0..rounds).map(round).collect())
    }
}
