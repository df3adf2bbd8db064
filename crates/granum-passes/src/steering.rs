//! Finds the values that steer a kernel: those on which an address or a branch depends.

use granum_ir::BinaryOperator::{Divide, Remainder};
use granum_ir::{Expression, Kernel, Statement, ValueId, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Definitions;
use crate::opacity::is_approximate;

/// The values that do. A divisor counts, and so does the argument of a function that may branch.
pub fn steering_values(kernel: &Kernel, definitions: &Definitions) -> FxHashSet<ValueId> {
    let mut pending = Vec::new();
    let mut assigned: FxHashMap<VariableId, Vec<ValueId>> = FxHashMap::default();
    let mut note = |statement: &Statement| {
        pending.extend(statement.slot().and_then(|slot| slot.dynamic));
        if let Some(element) = statement.element() {
            pending.extend(element.indices.iter().chain(&element.dynamic));
        }
        match statement {
            Statement::Assign(slot, value) => {
                assigned.entry(slot.variable).or_default().push(*value)
            }
            Statement::Define(value, Expression::Binary(Divide | Remainder, left, right))
                if kernel.type_of(*value).is_integer() =>
            {
                pending.extend([left, right])
            }
            Statement::Define(_, Expression::Math(function, arguments))
                if is_approximate(*function) =>
            {
                pending.extend(arguments)
            }
            Statement::Define(_, Expression::Shuffle(_, steers) | Expression::Peers(steers)) => {
                pending.push(*steers)
            }
            Statement::Define(..) | Statement::Store(..) | Statement::Print(..) => {}
            other => other.operands(&mut |operand| pending.push(*operand)),
        }
    };
    kernel.all_functions().for_each(|function| function.visit(&mut note));
    pending.extend(kernel.functions.iter().flat_map(|function| &function.results));

    let mut steering = FxHashSet::default();
    while let Some(value) = pending.pop() {
        match definitions.get(value) {
            _ if !steering.insert(value) => {}
            Some(Expression::Variable(slot)) => {
                pending.extend(assigned.remove(&slot.variable).into_iter().flatten())
            }
            Some(expression) => expression.operands(&mut |operand| pending.push(*operand)),
            None => {}
        }
    }
    steering
}
