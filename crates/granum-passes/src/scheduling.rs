//! Instruction scheduling for checks: moves each check as early in straight-line code as its
//! operands allow. (It is unrelated to the tuning schedules of [`crate::schedule`].)
//!
//! A check is a branch, and a device's compiler does not move a load up across a branch. With the
//! checks first, the loads after them are issued together, and their latencies overlap.
//!
//! The pass delays pure definitions and loads from read-only Views until a check needs them or any
//! other statement arrives. Checks keep their order relative to each other and to every effect, so
//! an item fails as it did before.

use std::mem::take;

use granum_ir::{Expression, Function, Kernel, Statement, ValueId, Variant};
use rustc_hash::FxHashMap;

use crate::numbering::is_constant;

pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant) {
    schedule(kernel, variant, &mut function.body);
}

fn schedule(kernel: &Kernel, variant: &Variant, block: &mut Vec<Statement>) {
    let mut delayed = Delayed::default();
    for mut statement in take(block) {
        statement.blocks_mut().for_each(|inner| schedule(kernel, variant, inner));
        match statement {
            Statement::Define(value, Expression::Load(ref element))
                if is_constant(kernel, variant, element.view) =>
            {
                delayed.loads.push(value);
                delayed.add(value, statement);
            }
            Statement::Define(value, ref expression) if expression.is_pure() => {
                delayed.add(value, statement)
            }
            Statement::Check(condition, _) => {
                delayed.release_for(condition, block);
                block.push(statement);
            }
            _ => {
                block.extend(take(&mut delayed).statements.into_iter().flatten());
                block.push(statement);
            }
        }
    }
    block.extend(delayed.statements.into_iter().flatten());
}

/// The definitions that no check has needed yet.
#[derive(Default)]
struct Delayed {
    statements: Vec<Option<Statement>>,
    positions: FxHashMap<ValueId, usize>,
    loads: Vec<ValueId>,
}

impl Delayed {
    fn add(&mut self, value: ValueId, statement: Statement) {
        self.positions.insert(value, self.statements.len());
        self.statements.push(Some(statement));
    }

    /// Appends to `block` the delayed definitions that `condition` depends on. If they include a
    /// load, all the delayed loads are released, so that they wait together.
    fn release_for(&mut self, condition: ValueId, block: &mut Vec<Statement>) {
        let mut pending = vec![condition];
        let mut released = Vec::new();
        while let Some(value) = pending.pop() {
            let Some(position) = self.positions.remove(&value) else { continue };
            let statement = self.statements[position].take().expect("each is released once");
            statement.operands(&mut |operand| pending.push(*operand));
            if statement.element().is_some() {
                pending.append(&mut self.loads);
            }
            released.push((position, statement));
        }
        released.sort_unstable_by_key(|(position, _)| *position);
        block.extend(released.into_iter().map(|(_, statement)| statement));
    }
}
