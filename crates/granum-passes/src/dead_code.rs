//! Dead code elimination, by mark and sweep.
//!
//! 1. The roots are the statements that have an effect, and the definitions of the function's
//!    results.
//! 2. Everything that a live statement depends on is marked live: the definitions of its operands,
//!    the assignments to a variable that it reads, and the branch, block or loop around it.
//! 3. The unmarked statements are deleted.
//!
//! A `Loop`, unlike a counted `For`, is always a root, because it may never end.

use granum_ir::{Expression, Function, Statement, ValueId, VariableId};
use rustc_hash::FxHashMap;

pub(crate) fn apply(function: &mut Function) {
    apply_keeping(function, |_| false);
}

/// Eliminates dead code, but keeps the definitions of the values for which `is_wanted` is true.
pub(crate) fn apply_keeping(function: &mut Function, is_wanted: impl Fn(ValueId) -> bool) {
    let mut graph = Graph::default();
    graph.add(&function.body, None);
    let roots =
        graph.statements.iter().enumerate().filter(|(_, (statement, _))| {
            has_effect(statement) || statement.defined().any(&is_wanted)
        });
    let results = function.results.iter().filter_map(|result| graph.definers.get(result).copied());
    let pending = roots.map(|(number, _)| number).chain(results).collect();
    let live = graph.mark(pending);
    sweep(&mut function.body, &mut live.into_iter());
}

fn has_effect(statement: &Statement) -> bool {
    match statement {
        // Every lane of a thread must take part in an exchange between them.
        Statement::Define(_, expression) => {
            matches!(
                expression,
                Expression::Atomic(..) | Expression::Shuffle(..) | Expression::Peers(_)
            )
        }
        Statement::Assign(..) => false,
        Statement::Loop(..) => true,
        other => other.blocks().next().is_none(),
    }
}

/// The dependence graph of a function, whose statements are numbered in program order.
#[derive(Default)]
struct Graph<'a> {
    /// Each statement, with the number of the statement that directly encloses it.
    statements: Vec<(&'a Statement, Option<usize>)>,
    definers: FxHashMap<ValueId, usize>,
    assigners: FxHashMap<VariableId, Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn add(&mut self, block: &'a [Statement], parent: Option<usize>) {
        for statement in block {
            let number = self.statements.len();
            self.statements.push((statement, parent));
            self.definers.extend(statement.defined().map(|value| (value, number)));
            for variable in statement.assigned() {
                self.assigners.entry(*variable).or_default().push(number);
            }
            statement.blocks().for_each(|inner| self.add(inner, Some(number)));
        }
    }

    /// Returns, for each statement, whether it is one of the roots in `pending` or a root depends
    /// on it.
    fn mark(mut self, mut pending: Vec<usize>) -> Vec<bool> {
        let mut live = vec![false; self.statements.len()];
        while let Some(number) = pending.pop() {
            if std::mem::replace(&mut live[number], true) {
                continue;
            }
            let (statement, parent) = self.statements[number];
            pending.extend(parent);
            statement.operands(&mut |operand| pending.extend(self.definers.get(operand)));
            if let Statement::Define(_, Expression::Variable(slot)) = statement {
                pending.extend(self.assigners.remove(&slot.variable).into_iter().flatten());
            }
        }
        live
    }
}

fn sweep(block: &mut Vec<Statement>, live: &mut impl Iterator<Item = bool>) {
    block.retain_mut(|statement| {
        let is_live = live.next() == Some(true);
        statement.blocks_mut().for_each(|inner| sweep(inner, live));
        is_live
    });
}
