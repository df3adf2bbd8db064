//! Traces assertions, panics and printing, and the primitives that team patterns are built on.

use std::mem::replace;
use std::sync::Arc;

use super::builder::{Builder, with};
use super::error::refuse;
use super::node::Node;
use super::place::set;
use super::{Traced, constant, declare, never, unit};
use crate::{Expression, Fault, Message, Plain, Query, ScalarType, Statement, ValueId};

/// Traces an `assert!` with a fixed message.
pub fn check(condition: Traced<bool>, message: &'static str) -> Traced<()> {
    with(|builder| {
        let condition = builder.scalar(condition);
        builder.check(condition, message);
    });
    unit()
}

/// Traces a `panic!` with a fixed message.
pub fn fail<T: Plain>(message: &'static str) -> Traced<T> {
    check(constant(false), message);
    never()
}

/// Traced values, together with the function that formats them on the host.
#[derive(Debug)]
pub struct Text {
    values: Vec<ValueId>,
    message: Message,
}

impl Text {
    pub(crate) fn new<T: Plain>(values: Traced<T>, format: fn(T) -> String) -> Self {
        let format = Arc::new(move |words: &[u64]| {
            let mut words = words.iter();
            format(T::from_words(&mut || words.next().copied().unwrap_or(0)))
        });
        let values =
            with(|builder| builder.conforming(&builder.node(values), &T::shape()).scalars());
        Self { message: Message { words: values.len(), format }, values }
    }

    fn followed_by(self, rest: Self) -> Self {
        let values = [self.values, rest.values].concat();
        let format = Arc::new(move |words: &[u64]| {
            let (own, others) = words.split_at(self.message.words);
            self.message.format(own) + &rest.message.format(others)
        });
        Self { message: Message { words: values.len(), format }, values }
    }

    /// Adds the text's message to the kernel. Returns the message's index and the values that it
    /// shows.
    fn add(self, builder: &mut Builder) -> (usize, Vec<ValueId>) {
        builder.kernel.messages.push(self.message);
        (builder.kernel.messages.len() - 1, self.values)
    }
}

/// Traces a `panic!` whose message the host formats from `values` with `format`. For `assert_eq!`
/// and `assert_ne!`, `sides` shows the two operands and is appended to the message.
pub fn fail_showing<T: Plain, R: Plain>(
    values: Traced<T>,
    format: fn(T) -> String,
    sides: Option<Text>,
) -> Traced<R> {
    let text = sides.into_iter().fold(Text::new(values, format), Text::followed_by);
    with(|builder| {
        let (message, values) = text.add(builder);
        let condition = builder.define(ScalarType::Bool, Expression::Showing(values));
        builder.require(condition, Fault::Formatted(message));
    });
    never()
}

/// Starts the failure branch of an `assert!` whose message shows values. The values are traced
/// inside that branch, so they are evaluated only if `condition` is false.
pub fn begin_failure(condition: Traced<bool>) -> ValueId {
    with(|builder| {
        let condition = builder.scalar(condition);
        builder.open();
        condition
    })
}

/// Ends the branch that [`begin_failure`] started, after the values and the panic have been traced.
pub fn end_failure(condition: ValueId, _failure: Traced<()>) -> Traced<()> {
    with(|builder| {
        let failure = builder.close();
        builder.push(Statement::If(condition, Vec::new(), failure));
        // No item can fail this check, but it tells the passes that the condition holds from here
        // on.
        builder.check(condition, "assertion failed");
    });
    unit()
}

/// Traces a `println!`, whose line the host formats from `values` with `format`.
pub fn print<T: Plain>(values: Traced<T>, format: fn(T) -> String) -> Traced<()> {
    let text = Text::new(values, format);
    with(|builder| {
        let (message, values) = text.add(builder);
        builder.push(Statement::Print(message, values));
    });
    unit()
}

/// Returns a property of the running thread or of its launch.
pub fn query(query: Query) -> Traced<usize> {
    Traced::of(|builder| {
        if query != Query::Token {
            builder.require_team(false);
        }
        builder.define(ScalarType::U64, Expression::Query(query))
    })
}

/// Like [`query`], but also records that the kernel's results may depend on the team size.
pub fn observe(fact: Query) -> Traced<usize> {
    with(|builder| builder.kernel.observes_team = true);
    query(fact)
}

/// Traces a barrier, which waits for all threads of the team.
pub fn barrier() -> Traced<()> {
    with(|builder| {
        builder.require_team(true);
        builder.push(Statement::Barrier);
    });
    unit()
}

/// Returns the `value` of the team's thread with the given rank. If the rank is outside the team,
/// the result is the value of an unspecified thread.
pub fn exchange<T: Plain>(value: Traced<T>, rank: Traced<usize>) -> Traced<T> {
    Traced::build(|builder| {
        builder.require_team(true);
        let offered = builder.conforming(&builder.node(value), &T::shape());
        let rank = builder.scalar(rank);
        let received = Node::of_shape(&T::shape(), &mut |ty| builder.new_value(ty));
        builder.push(Statement::Exchange(
            received.scalars().into_iter().zip(offered.scalars()).collect(),
            rank,
        ));
        received
    })
}

/// Returns the `value` of the given lane of this thread.
pub fn shuffle<T: Plain>(value: Traced<T>, lane: Traced<usize>) -> Traced<T> {
    Traced::build(|builder| {
        builder.require_team(true);
        let mut offered =
            builder.conforming(&builder.node(value), &T::shape()).scalars().into_iter();
        let lane = builder.scalar(lane);
        Node::of_shape(&T::shape(), &mut |ty| {
            builder.define(ty, Expression::Shuffle(offered.next().expect("the shapes agree"), lane))
        })
    })
}

/// See [`Expression::Peers`].
pub fn peers(bucket: Traced<u8>) -> Traced<u32> {
    Traced::of(|builder| {
        builder.require_team(true);
        let peers = Expression::Peers(builder.scalar(bucket));
        builder.define(ScalarType::U32, peers)
    })
}

/// Traces `body` as code that each lane runs independently, and returns each lane's own result.
pub fn in_lanes<T: Plain>(body: impl FnOnce() -> Traced<T>) -> Traced<T> {
    let result = declare("in_lane");
    let outer = with(|builder| {
        builder.require_team(true);
        builder.open();
        replace(&mut builder.in_lanes, true)
    });
    set(body(), result);
    with(|builder| {
        builder.in_lanes = outer;
        let body = builder.close();
        builder.push(Statement::Lanes(body));
    });
    result.read()
}

impl Builder {
    /// Aborts tracing unless the items are teams. If the operation needs `all_lanes` of a thread,
    /// this also rejects it inside a vector pattern.
    fn require_team(&self, all_lanes: bool) {
        if !self.teams {
            refuse("it uses a team, but its policy is no `TeamPolicy`");
        }
        if all_lanes && self.in_lanes {
            refuse("it has a collective or another vector pattern inside a vector pattern");
        }
    }
}
