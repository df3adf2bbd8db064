//! Drops the assignments to a scalar that the same block overwrites before anything can read them.
//! Unrolling leaves one of those for each round.

use granum_ir::{Expression, Function, Slot, Statement};
use rustc_hash::FxHashSet;

pub(crate) fn apply(function: &mut Function) {
    sweep(&mut function.body);
}

fn sweep(block: &mut Vec<Statement>) {
    let mut overwritten: FxHashSet<Slot> = FxHashSet::default();
    block.reverse();
    block.retain_mut(|statement| match statement {
        Statement::Assign(slot, _) => slot.dynamic.is_some() || overwritten.insert(*slot),
        Statement::Define(_, Expression::Variable(read)) => {
            overwritten.retain(|slot| slot.variable != read.variable);
            true
        }
        Statement::Define(..) | Statement::Store(..) => true,
        other => {
            other.blocks_mut().for_each(sweep);
            overwritten.clear();
            true
        }
    });
    block.reverse();
}
