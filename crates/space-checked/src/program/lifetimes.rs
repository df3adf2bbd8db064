//! Liveness analysis: finds the last use of each value, so that its register can be reused.

use granum_ir::{Expression, Function, Statement, ValueId};
use rustc_hash::FxHashMap;

/// The last uses in one function. Statements are numbered from one, in program order.
#[derive(Default)]
pub(super) struct Lifetimes {
    last_uses: FxHashMap<ValueId, usize>,
    /// The conditions whose operands a failing check reports. Those operands stay live until the
    /// check.
    pub(super) shown: FxHashMap<ValueId, Expression>,
}

impl Lifetimes {
    pub(super) fn of(function: &Function) -> Self {
        let mut lifetimes = Self::default();
        let mut number = 0;
        function.visit(&mut |statement| {
            number += 1;
            let mut note = |value: &ValueId| _ = lifetimes.last_uses.insert(*value, number);
            statement.operands(&mut note);
            match statement {
                Statement::Define(
                    value,
                    condition @ (Expression::Within(..) | Expression::Showing(_)),
                ) => {
                    lifetimes.shown.insert(*value, condition.clone());
                }
                Statement::Check(condition, _) => {
                    lifetimes
                        .shown
                        .get(condition)
                        .inspect(|condition| condition.operands(&mut note));
                }
                _ => {}
            }
        });
        lifetimes.last_uses.extend(function.results.iter().map(|result| (*result, usize::MAX)));
        lifetimes
    }

    /// Returns the number of the last statement that uses a value, or zero if none does.
    pub(super) fn last_use(&self, value: ValueId) -> usize {
        self.last_uses.get(&value).copied().unwrap_or(0)
    }
}
