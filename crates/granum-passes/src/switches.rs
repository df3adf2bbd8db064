//! Switch formation: turns the arms of a long `match` on an integer into a `Switch`, which reaches
//! any arm in one jump.
//!
//! A traced `match` is a run of branches that each test the same integer against constants and end
//! in a jump. The pass collects such a run, lists the constants of each arm, and replaces the run
//! if it is long enough.

use std::mem::take;

use granum_ir::BinaryOperator::{And, Equal, GreaterOrEqual, LessOrEqual, Or};
use granum_ir::{Expression, Function, Kernel, Statement, ValueId};
use rustc_hash::FxHashSet;

use crate::Definitions;
use crate::numbering::ends_in_jump;
use crate::selects::is_cheap;

/// The minimum number of arms in a switch. Fewer arms are tested one after another.
const FEWEST_ARMS: usize = 4;
/// The maximum number of integers that one arm of a switch lists.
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
    /// The position of the branch in its block.
    position: usize,
}

impl Switches<'_> {
    /// Forms the switches of a block. The definitions between the arms of a run are inexpensive and
    /// pure, so they may move in front of the switch.
    fn block(self, block: &mut Vec<Statement>) {
        let mut run: Vec<Arm> = Vec::new();
        for mut statement in take(block) {
            statement.blocks_mut().for_each(|inner| self.block(inner));
            match &statement {
                Statement::If(condition, body, otherwise)
                    if otherwise.is_empty()
                        && ends_in_jump(body)
                        && let Some((tested, words)) = self.words(*condition, MOST_WORDS) =>
                {
                    if run.last().is_some_and(|last| last.tested != tested) {
                        finish(take(&mut run), block);
                    }
                    run.push(Arm { tested, words, position: block.len() });
                }
                Statement::Define(_, expression) if is_cheap(expression) => {}
                _ => finish(take(&mut run), block),
            }
            block.push(statement);
        }
        finish(run, block);
    }

    /// Returns the integer that a condition tests and the constants (as 64-bit words) for which the
    /// condition is true, if there are at most `most` of them.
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

/// Replaces a run of arms by a switch, if the run is long enough. A constant that several arms list
/// belongs to the first of them.
fn finish(run: Vec<Arm>, block: &mut Vec<Statement>) {
    if run.len() < FEWEST_ARMS {
        return;
    }
    let Arm { tested, position: first, .. } = run[0];
    let after = block.split_off(run[run.len() - 1].position + 1);
    let branches = block.extract_if(first.., |statement| matches!(statement, Statement::If(..)));
    let mut taken = FxHashSet::default();
    let cases = branches.zip(run).filter_map(|(mut branch, mut arm)| {
        arm.words.retain(|word| taken.insert(*word));
        let body = take(branch.blocks_mut().next()?);
        (!arm.words.is_empty()).then_some((arm.words, body))
    });
    let switch = Statement::Switch(tested, cases.collect());
    block.push(switch);
    block.extend(after);
}
