//! Moves each check as early in straight-line code as its operands allow.
//!
//! A check is a branch, and a device's compiler moves no load up across one. With the checks first,
//! the loads behind them are issued together, and their latencies overlap. Checks keep their order
//! among themselves and with every effect, so an item fails as it did.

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

    /// Adds what a condition is computed from to a block. If it must wait for a load, the other loads start too.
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
