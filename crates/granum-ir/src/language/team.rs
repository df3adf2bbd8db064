//! Teams and their nested patterns.
//!
//! The patterns are written once, over a few primitives. Natively a team is one thread of one
//! lane, for which those are trivial.

use std::ops::Range;

use granum_macros::device;

use super::alone::fold_alone;
use super::strides::{fold, length};
use crate::trace;
use crate::{Integer, Number, Plain, Query, Reduce, Reducer, ScalarType, Shape, Value};

/// The parameter of a kernel under a `TeamPolicy`: one thread's handle to its team.
///
/// Every thread of the team runs the kernel's body. A *collective* (`barrier`, `broadcast`,
/// `single`, `scan`, `parallel_reduce`, `parallel_scan`) must be reached by all of them; if their ways to
/// one differ, the launch fails. The lanes of a thread act as one outside the `vector_` patterns.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    league_rank: usize,
    league_size: usize,
}

// SAFETY: it is not `Plain`, so nothing is read or written by its shape, which is the league rank.
unsafe impl Value for Team {
    fn shape() -> Shape {
        Shape::Scalar(ScalarType::U64)
    }

    fn witness() -> Self {
        Self::new(0, 1)
    }
}

impl Team {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(league_rank: usize, league_size: usize) -> Self {
        Self { league_rank, league_size }
    }
}

#[device(crate = crate)]
impl Team {
    /// This team's number.
    pub fn league_rank(self) -> usize {
        __bodies!(self.league_rank, self.retyped())
    }

    /// The number of teams.
    pub fn league_size(self) -> usize {
        __bodies!(self.league_size, trace::query(Query::LeagueSize))
    }

    /// This thread's number in the team.
    pub fn rank(self) -> usize {
        __bodies!(0, trace::observe(Query::TeamRank))
    }

    /// The number of threads in the team. It is at most what the policy says, and on a processor it may be 1.
    pub fn size(self) -> usize {
        __bodies!(1, trace::observe(Query::TeamSize))
    }

    /// The number of lanes in a thread, likewise.
    pub fn vector_length(self) -> usize {
        __bodies!(1, trace::query(Query::Lanes))
    }

    /// Waits for the team, after which each thread sees what the others wrote before it.
    pub fn barrier(self) {
        __bodies!({}, trace::barrier())
    }

    /// `value` as the thread of this rank has it.
    pub fn broadcast<T: Plain>(self, value: T, rank: usize) -> T {
        assert!(rank < self.size(), "the rank of a broadcast lies outside the team");
        self.exchange(value, rank)
    }

    /// Runs `body` on one thread, and gives its result to all, once it is over.
    pub fn single<T: Plain>(self, body: impl Fn() -> T) -> T {
        let result = if self.thread() == 0 { body() } else { any_value() };
        self.exchange(result, 0)
    }

    /// Shares the indices out among the threads. It has no barrier at its end.
    pub fn parallel_for<I: Integer>(self, range: Range<I>, body: impl Fn(I)) {
        strided(range, self.thread(), self.threads(), body);
    }

    /// The same, and gives every thread what `reducer` makes of the values.
    pub fn parallel_reduce<I: Integer, T, Kind, R: Reduce<T, Kind>>(
        self,
        range: Range<I>,
        reducer: R,
        body: impl Fn(I) -> T,
    ) -> R::Output {
        let mut total = fold_share(range, self.rank(), self.size(), reducer, body);
        let mut distance = 1;
        while distance < self.size() {
            let other = self.exchange(total, self.rank() + distance);
            if self.rank() + distance < self.size() {
                total = reducer.combine(total, other);
            }
            distance *= 2;
        }
        reducer.finish(self.exchange(total, 0))
    }

    /// What `reducer` makes of `value` as the threads before this one have it.
    pub fn scan<T: Plain>(self, value: T, reducer: impl Reducer<T>) -> T {
        let step = |own: T, distance: usize| {
            let other = self.exchange(own, self.rank().wrapping_sub(distance));
            if self.rank() >= distance { reducer.join(other, own) } else { own }
        };
        let before =
            self.exchange(inclusive(value, self.size(), step), self.rank().wrapping_sub(1));
        if self.rank() == 0 { reducer.identity() } else { before }
    }

    /// Calls `emit` with each index, the result of the values before it, and its own value. Gives
    /// every thread the total.
    pub fn parallel_scan<I: Integer, T: Plain>(
        self,
        range: Range<I>,
        reducer: impl Reducer<T>,
        value: impl Fn(I) -> T,
        emit: impl Fn(I, T, T),
    ) -> T {
        let start = range.start;
        let count = length(range);
        let mut done = 0;
        let mut total = reducer.identity();
        while done < count {
            let position = done + self.rank();
            let index = start.wrapping_add(position.cast());
            let present = position < count;
            let own = if present { value(index) } else { reducer.identity() };
            let before = reducer.join(total, self.scan(own, reducer));
            if present {
                emit(index, before, own);
            }
            total = self.exchange(reducer.join(before, own), self.size() - 1);
            done += self.size();
        }
        total
    }

    /// Shares the indices out among the lanes of this thread.
    #[allow(clippy::redundant_closure, reason = "a call through `&body` may not be inlined")]
    pub fn vector_for<I: Integer>(self, range: Range<I>, body: impl Fn(I)) {
        let Range { start, end } = range;
        self.in_lanes(|| {
            strided(start..end, self.lane(), self.vector_length(), |index| body(index))
        });
    }

    /// The same, and gives what `reducer` makes of the values.
    #[allow(clippy::redundant_closure, reason = "a call through `&body` may not be inlined")]
    pub fn vector_reduce<I: Integer, T, Kind, R: Reduce<T, Kind>>(
        self,
        range: Range<I>,
        reducer: R,
        body: impl Fn(I) -> T,
    ) -> R::Output {
        let Range { start, end } = range;
        let mut total = self.in_lanes(|| {
            fold_share(start..end, self.lane(), self.vector_length(), reducer, |index| body(index))
        });
        let mut distance = self.vector_length() / 2;
        while distance > 0 {
            let other = self.shuffle(total, self.lane() ^ distance);
            total = self.in_lanes(|| reducer.combine(total, other));
            distance /= 2;
        }
        reducer.finish(self.shuffle(total, 0))
    }

    /// As [`parallel_scan`](Self::parallel_scan), over the lanes of this thread.
    pub fn vector_scan<I: Integer, T: Plain>(
        self,
        range: Range<I>,
        reducer: impl Reducer<T>,
        value: impl Fn(I) -> T,
        emit: impl Fn(I, T, T),
    ) -> T {
        let step = |own: T, distance: usize| {
            let other = self.shuffle(own, self.lane().wrapping_sub(distance));
            self.in_lanes(|| if self.lane() >= distance { reducer.join(other, own) } else { own })
        };
        let start = range.start;
        let count = length(range);
        let mut done = 0;
        let mut total = reducer.identity();
        while done < count {
            let index = start.wrapping_add((done + self.lane()).cast());
            let present = done + self.lane() < count;
            let own = self.in_lanes(|| if present { value(index) } else { reducer.identity() });
            let within = inclusive(own, self.vector_length(), step);
            let through = self.in_lanes(|| reducer.join(total, within));
            let before = self.shuffle(through, self.lane().wrapping_sub(1));
            self.in_lanes(|| {
                if present {
                    emit(index, if self.lane() == 0 { total } else { before }, own);
                }
            });
            total = self.shuffle(through, self.vector_length() - 1);
            done += self.vector_length();
        }
        total
    }

    /// The step of a radix sort, over `N` indices for each lane of this thread. It numbers their
    /// values within each bucket, `in_order` or in any, calls `between`, and then gives `emit` each index with
    /// its number and value. `reserve(bucket, count)` gives the first of that many numbers.
    #[doc(hidden)]
    pub fn vector_partition<const N: usize, T: Plain>(
        self,
        in_order: bool,
        value: impl Fn(u32) -> T,
        bucket: impl Fn(T) -> u8,
        reserve: impl Fn(u8, u32) -> u32,
        between: impl Fn(),
        emit: impl Fn(u32, u32, T),
    ) {
        let index = |round: usize| (round * self.vector_length() + self.lane()) as u32;
        let values = self.in_lanes(|| {
            let mut values = [any_value::<T>(); N];
            for round in 0..N {
                values[round] = value(index(round));
            }
            values
        });
        let mut numbers = [0; N];
        if in_order {
            for round in 0..N {
                let own = values[round];
                let bucket = self.in_lanes(|| bucket(own));
                let peers = self.peers(bucket);
                let before = peers & 0xff;
                let size = peers >> 8 & 0xff;
                let leader = peers >> 16;
                let first = self.in_lanes(|| if before == 0 { reserve(bucket, size) } else { 0 });
                numbers[round] = self.shuffle(first, leader as usize).wrapping_add(before);
            }
        } else {
            for round in 0..N {
                let own = values[round];
                numbers[round] = self.in_lanes(|| reserve(bucket(own), 1));
            }
        }
        between();
        self.in_lanes(|| {
            for round in 0..N {
                emit(index(round), numbers[round], values[round]);
            }
        });
    }

    fn peers(self, _bucket: u8) -> u32 {
        __bodies!(1 << 8, trace::peers(_bucket))
    }

    /// The rank, for a pattern that does the same in a team of any size.
    fn thread(self) -> usize {
        __bodies!(0, trace::query(Query::TeamRank))
    }

    /// The size, likewise.
    fn threads(self) -> usize {
        __bodies!(1, trace::query(Query::TeamSize))
    }

    fn lane(self) -> usize {
        __bodies!(0, trace::query(Query::Lane))
    }

    fn exchange<T: Plain>(self, value: T, _rank: usize) -> T {
        __bodies!(value, trace::exchange(value, _rank))
    }

    fn shuffle<T: Plain>(self, value: T, _lane: usize) -> T {
        __bodies!(value, trace::shuffle(value, _lane))
    }

    fn in_lanes<T: Plain>(self, body: impl Fn() -> T) -> T {
        __bodies!(body(), trace::in_lanes(body))
    }
}

#[device(crate = crate)]
fn any_value<T: Plain>() -> T {
    __bodies!(T::witness(), trace::never())
}

/// Calls `body` with every `step`th index, from the one at `first`.
#[device(crate = crate)]
fn strided<I: Integer>(range: Range<I>, first: usize, step: usize, body: impl Fn(I)) {
    fold_share(range, first, step, crate::Sum, body);
}

/// What `reducer` makes of the values at those indices. On the host they are all of them.
#[device(crate = crate)]
fn fold_share<I: Integer, T, Kind, R: Reduce<T, Kind>>(
    range: Range<I>,
    _first: usize,
    _step: usize,
    reducer: R,
    body: impl Fn(I) -> T,
) -> R::Partial {
    __bodies!(
        fold_alone(range, reducer, body),
        (fold {}).granum_twin(range, _first, _step, reducer, body)
    )
}

/// The result through this one of `width` neighbours, by doubling how far back `step` joins.
#[device(crate = crate)]
fn inclusive<T: Plain>(mut own: T, width: usize, step: impl Fn(T, usize) -> T) -> T {
    let mut distance = 1;
    while distance < width {
        own = step(own, distance);
        distance *= 2;
    }
    own
}
