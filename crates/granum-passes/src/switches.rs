//! Turns the arms of a long `match` on an integer into a switch, which takes one jump for any arm.

use std::mem::take;

use granum_ir::BinaryOperator::{And, Equal, GreaterOrEqual, LessOrEqual, Or};
use granum_ir::{Expression, Function, Kernel, Statement, ValueId};
use rustc_hash::FxHashSet;

use crate::Definitions;
use crate::numbering::ends_in_jump;
use crate::selects::is_cheap;

/// Fewer arms are tested one after another.
const FEWEST_ARMS: usize = 4;
/// The most integers that one arm of a switch lists.
const MOST_WORDS: usize = 64;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function) {
    Switches { kernel, definitions: &Definitions::of(function) }.block(&mut function.body);
}

#[derive(Clone, Copy)]
struct Switches<'a> {
    kernel: &'a Kernel,
    definitions: &'a Definitions,
}

/// A branch that tests an integer against constants, and ends in a jump.
struct Arm {
    tested: ValueId,
    words: Vec<u64>,
    condition: ValueId,
    body: Vec<Statement>,
}

impl Switches<'_> {
    /// The tests between the arms of a run are cheap and pure, so they may move in front of it.
    fn block(self, block: &mut Vec<Statement>) {
        let mut run: Vec<Arm> = Vec::new();
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.block(inner));
            match statement {
                Statement::If(condition, body, otherwise)
                    if otherwise.is_empty()
                        && ends_in_jump(&body)
                        && let Some((tested, words)) = self.words(condition, MOST_WORDS) =>
                {
                    if run.last().is_some_and(|last| last.tested != tested) {
                        finish(&mut run, block);
                    }
                    run.push(Arm { tested, words, condition, body });
                }
                other => {
                    if !matches!(&other, Statement::Define(_, expression) if is_cheap(expression)) {
                        finish(&mut run, block);
                    }
                    block.push(other);
                }
            }
        }
        finish(&mut run, block);
    }

    /// The integer that a condition tests, and the words for which it holds, if there are at most `most`.
    fn words(self, condition: ValueId, most: usize) -> Option<(ValueId, Vec<u64>)> {
        let (tested, low, high) = match *self.definitions.get(condition)? {
            Expression::Binary(Or, left, right) => {
                let (tested, mut words) = self.words(right, most.checked_sub(1)?)?;
                let (same, more) = self.words(left, most - words.len().max(1))?;
                words.extend(more);
                return (same == tested).then_some((tested, words));
            }
            Expression::Binary(Equal, tested, constant) => (tested, constant, constant),
            Expression::Binary(And, above, below) => {
                match (self.definitions.get(above)?, self.definitions.get(below)?) {
                    (
                        &Expression::Binary(GreaterOrEqual, tested, low),
                        &Expression::Binary(LessOrEqual, same, high),
                    ) if same == tested => (tested, low, high),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let numbers = self.definitions.integer(low)?..=self.definitions.integer(high)?;
        let is_short = numbers.end() - numbers.start() < most as i128;
        (is_short && self.kernel.type_of(tested).is_integer())
            .then(|| (tested, numbers.map(|number| number as u64).collect()))
    }
}

/// Adds the arms of a run to a block. Of two that have the same word, the first gets it.
fn finish(run: &mut Vec<Arm>, block: &mut Vec<Statement>) {
    if run.len() < FEWEST_ARMS {
        return block
            .extend(run.drain(..).map(|arm| Statement::If(arm.condition, arm.body, Vec::new())));
    }
    let tested = run[0].tested;
    let mut taken = FxHashSet::default();
    let cases = run.drain(..).filter_map(|mut arm| {
        arm.words.retain(|word| taken.insert(*word));
        (!arm.words.is_empty()).then_some((arm.words, arm.body))
    });
    block.push(Statement::Switch(tested, cases.collect()));
}
