//! Assertions, printing, and what teams are built on.

use std::mem::replace;
use std::sync::Arc;

use super::builder::{Builder, with};
use super::node::Node;
use super::place::set;
use super::tracer::refuse;
use super::{Traced, constant, declare, never, unit};
use crate::{Expression, Message, Plain, Query, ScalarType, Statement};

/// `assert!`.
pub fn check(condition: Traced<bool>, message: &'static str) -> Traced<()> {
    with(|builder| {
        let condition = builder.scalar(condition);
        builder.check(condition, message);
    });
    unit()
}

/// `panic!`.
pub fn fail<T: Plain>(message: &'static str) -> Traced<T> {
    check(constant(false), message);
    never()
}

/// `println!`, whose line the host makes of the values with `format`.
pub fn print<T: Plain>(values: Traced<T>, format: fn(T) -> String) -> Traced<()> {
    let format = Arc::new(move |words: &[u64]| {
        let mut words = words.iter();
        format(T::from_words(&mut || words.next().copied().unwrap_or(0)))
    });
    with(|builder| {
        let values = builder.conforming(&builder.node(values), &T::shape()).scalars();
        builder.kernel.messages.push(Message { words: values.len(), format });
        builder.push(Statement::Print(builder.kernel.messages.len() - 1, values));
    });
    unit()
}

/// A fact about the running thread.
pub fn query(query: Query) -> Traced<usize> {
    Traced::of(|builder| {
        if query != Query::Token {
            builder.require_team(false);
        }
        builder.define(ScalarType::U64, Expression::Query(query))
    })
}

/// The same, for a caller whose results may depend on the size of the team.
pub fn observe(fact: Query) -> Traced<usize> {
    with(|builder| builder.kernel.observes_team = true);
    query(fact)
}

/// Waits for the team.
pub fn barrier() -> Traced<()> {
    with(|builder| {
        builder.require_team(true);
        builder.push(Statement::Barrier);
    });
    unit()
}

/// `value` as the thread of this rank has it. A rank beyond the team gives some thread's.
pub fn exchange<T: Plain>(value: Traced<T>, rank: Traced<usize>) -> Traced<T> {
    Traced::build(|builder| {
        builder.require_team(true);
        let (offered, rank) =
            (builder.conforming(&builder.node(value), &T::shape()), builder.scalar(rank));
        let received = Node::of_shape(&T::shape(), &mut |ty| builder.new_value(ty));
        builder.push(Statement::Exchange(
            received.scalars().into_iter().zip(offered.scalars()).collect(),
            rank,
        ));
        received
    })
}

/// `value` as this lane of the thread has it.
pub fn shuffle<T: Plain>(value: Traced<T>, lane: Traced<usize>) -> Traced<T> {
    Traced::build(|builder| {
        builder.require_team(true);
        let (mut offered, lane) = (
            builder.conforming(&builder.node(value), &T::shape()).scalars().into_iter(),
            builder.scalar(lane),
        );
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

/// What `body` gives in each lane by itself.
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
    fn require_team(&self, all_lanes: bool) {
        if !self.teams {
            refuse("it uses a team, but its policy is no `TeamPolicy`");
        }
        if all_lanes && self.in_lanes {
            refuse("it has a collective or another vector pattern inside a vector pattern");
        }
    }
}
