//! Induction variable analysis for prefetching: finds the indices that *walk*, that is, advance in
//! short steps from a start that was loaded from memory, as in a row of a sparse matrix.

use granum_ir::BinaryOperator::Add;
use granum_ir::{Expression, Kernel, Statement, ValueId};
use rustc_hash::FxHashSet;

use crate::Definitions;

/// The longest step of a walk, in elements.
const LONGEST_STEP: i128 = 32;

/// Returns the values that walk. The memory just after an element at such an index will be needed
/// soon.
pub fn walking_values(kernel: &Kernel, definitions: &Definitions) -> impl Iterator<Item = ValueId> {
    let uncast = |mut value| {
        while let Some(Expression::Cast(inner)) = definitions.get(value) {
            value = *inner;
        }
        value
    };
    let is_short = |step| match definitions.integer(uncast(step)) {
        Some(step) => (1..=LONGEST_STEP).contains(&step),
        None => matches!(definitions.get(uncast(step)), Some(Expression::Query(_))),
    };
    let is_sum_with = |set: &FxHashSet<ValueId>, expression: &Expression| match *expression {
        Expression::Cast(inner) => set.contains(&inner),
        Expression::Binary(Add, left, right) | Expression::Exact(Add, left, right) => {
            set.contains(&left) || set.contains(&right)
        }
        _ => false,
    };
    let mut loaded = FxHashSet::default();
    let mut walking = FxHashSet::default();
    // A variable walks if it advances in short steps, and is assigned a loaded value before it is
    // read.
    let mut cursors = FxHashSet::default();
    let mut stepped = FxHashSet::default();
    kernel.item.visit(&mut |statement| {
        if let Statement::Assign(slot, value) = statement
            && let Some(&(Expression::Binary(Add, _, step) | Expression::Exact(Add, _, step))) =
                definitions.get(uncast(*value))
            && is_short(step)
        {
            stepped.insert(slot.variable);
        }
    });
    kernel.item.visit(&mut |statement| match statement {
        Statement::For(head, _) if head.ascends() && loaded.contains(&head.start) && is_short(head.step) => {
            walking.insert(head.counter);
        }
        Statement::Assign(slot, value) if loaded.contains(value) && stepped.contains(&slot.variable) => {
            cursors.insert(slot.variable);
        }
        Statement::Define(value, expression) => {
            let is_cursor = matches!(expression, Expression::Variable(slot) if cursors.contains(&slot.variable));
            if is_cursor || is_sum_with(&walking, expression) {
                walking.insert(*value);
            } else if matches!(expression, Expression::Load(_)) || is_sum_with(&loaded, expression) {
                loaded.insert(*value);
            }
        }
        _ => {}
    });
    walking.into_iter()
}
