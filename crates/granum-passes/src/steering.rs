//! Backward slicing from addresses and branches: finds the values that *steer* a kernel, which are
//! those on which an address or a branch depends.

use granum_ir::BinaryOperator::{Divide, Remainder};
use granum_ir::{Expression, Kernel, Statement, ValueId, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Definitions;
use crate::opacity::is_approximate;

/// Returns the values on which an address or a branch depends. The operands of an integer division
/// count too, and so do the arguments of an approximate function such as `sin`, whose code may
/// branch.
pub fn steering_values(kernel: &Kernel, definitions: &Definitions) -> FxHashSet<ValueId> {
    let mut roots = Vec::new();
    let mut note = |statement: &Statement| match statement {
        Statement::Define(value, Expression::Binary(Divide | Remainder, left, right))
            if kernel.type_of(*value).is_integer() =>
        {
            roots.extend([left, right])
        }
        Statement::Define(_, Expression::Math(function, arguments))
            if is_approximate(*function) =>
        {
            roots.extend(arguments)
        }
        Statement::Define(_, Expression::Shuffle(_, steers) | Expression::Peers(steers)) => {
            roots.push(*steers)
        }
        Statement::Define(..)
        | Statement::Assign(..)
        | Statement::Store(..)
        | Statement::Print(..) => {}
        other => other.operands(&mut |operand| roots.push(*operand)),
    };
    kernel.all_functions().for_each(|function| function.visit(&mut note));
    roots.extend(kernel.functions.iter().flat_map(|function| &function.results));
    sources(kernel, definitions, roots, |_| true)
}

/// Returns the values from which any index or any of the `roots` is computed, directly or through
/// variables. The search stops at a value for which `is_followed` is false.
pub(crate) fn sources(
    kernel: &Kernel,
    definitions: &Definitions,
    roots: Vec<ValueId>,
    is_followed: impl Fn(ValueId) -> bool,
) -> FxHashSet<ValueId> {
    let mut pending = roots;
    let mut assigned: FxHashMap<VariableId, Vec<ValueId>> = FxHashMap::default();
    let mut note = |statement: &Statement| {
        pending.extend(statement.slot().and_then(|slot| slot.dynamic));
        if let Some(element) = statement.element() {
            pending.extend(element.indices.iter().chain(&element.dynamic));
        }
        if let Statement::Assign(slot, value) = statement {
            assigned.entry(slot.variable).or_default().push(*value);
        }
    };
    kernel.all_functions().for_each(|function| function.visit(&mut note));

    let mut sources = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !is_followed(value) || !sources.insert(value) {
            continue;
        }
        match definitions.get(value) {
            Some(Expression::Variable(slot)) => {
                pending.extend(assigned.remove(&slot.variable).into_iter().flatten())
            }
            Some(expression) => expression.operands(&mut |operand| pending.push(*operand)),
            None => {}
        }
    }
    sources
}
