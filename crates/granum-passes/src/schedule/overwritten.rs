//! Dead store elimination for variables: removes an assignment that the same block overwrites
//! before anything can read it. Unrolling leaves one such assignment for each iteration.
//!
//! The pass walks each block backwards with the set of scalars that are about to be overwritten. A
//! read of a variable removes its scalars from the set, and control flow empties the set.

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
