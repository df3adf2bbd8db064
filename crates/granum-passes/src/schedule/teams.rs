//! Unroll-and-jam for teams, and specialisation for one team shape.
//!
//! 1. A nested `parallel_for` is a loop whose step is the team's size. The pass unrolls that loop
//!    and [jams](super::jamming) the copies, so that a thread works on several indices at once.
//! 2. The queries for the team's size and the number of lanes become literals.

use std::collections::BTreeSet;

use granum_ir::BinaryOperator::Equal;
use granum_ir::{Counted, Expression, Function, Kernel, Mode, Query, Statement, ValueId, Variant};
use rustc_hash::FxHashSet;

use super::Team;
use super::coarsening::may_wait;
use super::jamming::{Jam, has_room_for_copies};
use super::rounds::{Rounds, replace_loops};
use crate::Definitions;
use crate::folding::integer_constant;
use crate::renaming::round_as_block;
use crate::size;

/// The maximum number of statements in a jammed body. A longer body gets fewer copies.
const MOST_STATEMENTS: usize = 4096;

/// Whether a kernel has the same results with any number of threads in a team. That is so if it
/// uses its threads only through `parallel_for` and `single`, and does nothing outside them whose
/// effect depends on how many threads do it.
pub fn can_resize(kernel: &Kernel) -> bool {
    let definitions = Definitions::of(&kernel.item);
    !kernel.observes_team
        && kernel.reduction.is_none()
        && kernel.functions.is_empty()
        && !every_thread_counts(&kernel.item.body, &mut FxHashSet::default())
        && !kernel.item.any(&|statement| has_nested_share(statement, &definitions))
}

/// Whether every thread may run an atomic operation, a print or a token query in `block`, because
/// no branch or loop on the thread's rank encloses it. `ranked` collects the values that depend on
/// the rank.
fn every_thread_counts(block: &[Statement], ranked: &mut FxHashSet<ValueId>) -> bool {
    block.iter().any(|statement| {
        let mut is_ranked =
            matches!(statement, Statement::Define(_, Expression::Query(Query::TeamRank)));
        if statement.element().is_none() {
            statement.operands(&mut |operand| is_ranked |= ranked.contains(operand));
        }
        match statement {
            Statement::Define(_, Expression::Atomic(..) | Expression::Query(Query::Token))
            | Statement::Print(..) => true,
            Statement::Define(value, _) => {
                ranked.extend(is_ranked.then_some(*value));
                false
            }
            _ => !is_ranked && statement.blocks().any(|inner| every_thread_counts(inner, ranked)),
        }
    })
}

/// Whether a statement is a `single` or a `parallel_for` that contains a `parallel_for`. The inner
/// loop then runs only the chunks of the threads that reach it, and those chunks depend on the
/// team's size.
fn has_nested_share(statement: &Statement, definitions: &Definitions) -> bool {
    let is_share = |inner: &Statement| matches!(inner, Statement::For(head, _) if is_query(definitions, head.step, Query::TeamSize));
    let is_single = match *statement {
        Statement::If(condition, ..) => matches!(
            definitions.get(condition),
            Some(&Expression::Binary(Equal, rank, _)) if is_query(definitions, rank, Query::TeamRank)
        ),
        _ => false,
    };
    (is_single || is_share(statement))
        && statement.blocks().flatten().any(|outer| outer.any(&is_share))
}

/// Whether a value is the result of `query`, possibly after casts.
fn is_query(definitions: &Definitions, mut value: ValueId, query: Query) -> bool {
    while let Some(Expression::Cast(source)) = definitions.get(value) {
        value = *source;
    }
    definitions.get(value) == Some(&Expression::Query(query))
}

/// Whether the indices of a kernel's nested loops can be interleaved in one thread.
pub(super) fn can_jam(kernel: &Kernel) -> bool {
    // In a kernel that does not observe its team, every loop whose step is the team's size is a
    // `parallel_for`. Its body is an `Fn` closure, so no variable carries a value between
    // iterations, unless scalar promotion has added one for a View in `Own` mode.
    let has_own = kernel.views.iter().any(|view| view.mode == Mode::Own);
    !kernel.observes_team && !has_own && has_room_for_copies(kernel)
}

/// Jams the nested loops and specialises for the team's shape. The caller must set
/// `team.coarsening` to one unless the kernel [can be jammed](can_jam).
pub(super) fn apply(kernel: &mut Kernel, function: &mut Function, variant: &Variant, team: Team) {
    if team.coarsening > 1 {
        let definitions = Definitions::of(function);
        replace_loops(&mut function.body, &mut |head, body| {
            jammed(kernel, variant, &definitions, team, head, body)
        });
    }
    let mut fix = |statement: &mut Statement| {
        if let Statement::Define(value, expression) = statement {
            let number = match expression {
                Expression::Query(Query::TeamSize) => team.size,
                Expression::Query(Query::Lanes) => team.lanes,
                _ => return,
            };
            *expression = integer_constant(number as i128, kernel.type_of(*value));
        }
    };
    function.body.iter_mut().for_each(|statement| statement.visit_mut(&mut fix));
}

fn jammed(
    kernel: &mut Kernel,
    variant: &Variant,
    definitions: &Definitions,
    team: Team,
    head: &Counted,
    body: &[Statement],
) -> Option<Statement> {
    let is = |value, query| is_query(definitions, value, query);
    let is_obstacle = |inner: &Statement| {
        inner.is_collective()
            || matches!(inner, Statement::Lanes(_) | Statement::Call(..))
            || may_wait(kernel, variant, inner)
    };
    if !is(head.step, Query::TeamSize) || body.iter().any(|outer| outer.any(&is_obstacle)) {
        return None;
    }
    let indices = definitions.integer(head.limit).filter(|_| is(head.start, Query::TeamRank));
    let indices = indices.and_then(|indices| usize::try_from(indices).ok());
    let fitting = 1 << (MOST_STATEMENTS / size(body).max(1)).max(1).ilog2();
    let each = indices.map_or(usize::MAX, |indices| indices / team.size);
    let count = Some(team.coarsening.min(fitting).min(each)).filter(|count| *count > 1)?;
    let is_divisible = indices.is_some_and(|indices| indices.is_multiple_of(count * team.size));

    let mut variables = BTreeSet::new();
    body.iter().for_each(|outer| outer.visit(&mut |inner| variables.extend(inner.assigned())));
    let rounds = Rounds::new(kernel, head, team.size as i128, count)?;
    Some(rounds.build(kernel, body, is_divisible, |kernel, copies, _| {
        let round = round_as_block(kernel, head.label, body.to_vec());
        Jam { kernel, variant, copies, retreat: None }.run(vec![round], variables)
    }))
}
