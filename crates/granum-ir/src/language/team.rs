//! Teams and their nested patterns.
//!
//! The patterns are written once, in the kernel language, on top of a few primitives such as
//! `exchange` and `shuffle`. In a native body a team is one thread with one lane, so there the
//! primitives are trivial.

use std::ops::Range;

use granum_macros::device;

use super::alone::fold_alone;
use super::strides::{fold, length};
use crate::trace;
use crate::{Integer, Number, Plain, Query, Reduce, Reducer, ScalarType, Shape, Value};

/// A thread's handle to its team, which a kernel receives under a `TeamPolicy`. It corresponds to
/// `TeamPolicy::member_type` in Kokkos.
///
/// A launch runs a *league* of teams. Each team consists of threads, and each thread of vector
/// lanes. On a GPU, a team is a work-group (a CUDA block). On the host, it is one thread with one
/// lane.
///
/// Every thread of the team runs the kernel's body. The methods `barrier`, `broadcast`, `single`,
/// `scan`, `parallel_reduce` and `parallel_scan` are *collectives*: all threads of the team must
/// reach them together, or else the launch fails. The lanes of a thread act as one outside the
/// `vector_` patterns.
///
/// In this example, each team sums one row of a matrix:
///
/// ```
/// use granum::prelude::*;
///
/// let exec = Threads::new()?;
/// let matrix = View::<f64, 2, HostSpace>::builder("matrix", [2, 3])
///     .on(&exec)
///     .copied_from(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// let mut sums = exec.new_view::<f64, 1>("sums", 2)?;
/// let out = sums.shared();
/// exec.parallel_for("row sums", TeamPolicy::new(2), kernel!(|team: Team| {
///     let row = team.league_rank();
///     // The threads divide the columns among themselves, and all of them receive the total.
///     let sum = team.parallel_reduce(0..matrix.extent(1), Sum, |column| matrix[[row, column]]);
///     team.single(|| out[row] = sum);
/// }))?;
/// assert_eq!(sums.to_vec()?, [6.0, 15.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Team {
    league_rank: usize,
    league_size: usize,
}

// SAFETY: the shape must match the layout only for a type that a View can hold. `Team` is not
// `Plain`, so no View holds it. A tracing body represents it by the league rank alone.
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
    /// Returns the number of this team, in `0..league_size()`.
    pub fn league_rank(self) -> usize {
        __bodies!(self.league_rank, self.retyped())
    }

    /// Returns the number of teams in the launch.
    pub fn league_size(self) -> usize {
        __bodies!(self.league_size, trace::query(Query::LeagueSize))
    }

    /// Returns the number of this thread within the team, in `0..size()`.
    pub fn rank(self) -> usize {
        __bodies!(0, trace::observe(Query::TeamRank))
    }

    /// Returns the number of threads in the team. The policy's `team_size` is only an upper limit,
    /// and on a CPU the size may be 1.
    pub fn size(self) -> usize {
        __bodies!(1, trace::observe(Query::TeamSize))
    }

    /// Returns the number of lanes in a thread. The policy's `vector_length` is only an upper
    /// limit, and the length may be 1.
    pub fn vector_length(self) -> usize {
        __bodies!(1, trace::query(Query::Lanes))
    }

    /// Waits for all threads of the team. Afterwards, each thread sees what the others wrote before
    /// the barrier.
    pub fn barrier(self) {
        __bodies!({}, trace::barrier())
    }

    /// Returns to every thread the `value` of the thread with the given rank.
    ///
    /// # Panics
    ///
    /// The kernel faults if `rank` is not below [`size`](Self::size).
    pub fn broadcast<T: Plain>(self, value: T, rank: usize) -> T {
        assert!(rank < self.size(), "the rank of a broadcast lies outside the team");
        self.exchange(value, rank)
    }

    /// Runs `body` on one thread of the team, waits for it to finish, and returns its result to
    /// every thread.
    pub fn single<T: Plain>(self, body: impl Fn() -> T) -> T {
        let result = if self.thread() == 0 { body() } else { any_value() };
        self.exchange(result, 0)
    }

    /// Calls `body` once for each index, dividing the indices among the threads of the team. There
    /// is no barrier at the end.
    ///
    /// This corresponds to `parallel_for` over a `TeamThreadRange` in Kokkos.
    pub fn parallel_for<I: Integer>(self, range: Range<I>, body: impl Fn(I)) {
        strided(range, self.thread(), self.threads(), body);
    }

    /// Divides the indices among the threads of the team, and combines the values of `body` with
    /// `reducer`. Every thread receives the result.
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

    /// Computes an exclusive scan over the threads of the team: each thread receives the
    /// combination of `value` in all threads of lower rank. Thread 0 receives the reducer's
    /// identity.
    pub fn scan<T: Plain>(self, value: T, reducer: impl Reducer<T>) -> T {
        let step = |own: T, distance: usize| {
            let other = self.exchange(own, self.rank().wrapping_sub(distance));
            if self.rank() >= distance { reducer.join(other, own) } else { own }
        };
        let before =
            self.exchange(inclusive(value, self.size(), step), self.rank().wrapping_sub(1));
        if self.rank() == 0 { reducer.identity() } else { before }
    }

    /// Computes a scan over the range, dividing the indices among the threads of the team.
    ///
    /// For each index, this calls `emit(index, prefix, value(index))`, where `prefix` is the
    /// combination of the values at all lower indices. Every thread receives the total.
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

    /// Calls `body` once for each index, dividing the indices among the lanes of this thread.
    ///
    /// This corresponds to `parallel_for` over a `ThreadVectorRange` in Kokkos.
    #[allow(clippy::redundant_closure, reason = "a call through `&body` may not be inlined")]
    pub fn vector_for<I: Integer>(self, range: Range<I>, body: impl Fn(I)) {
        let Range { start, end } = range;
        self.in_lanes(|| {
            strided(start..end, self.lane(), self.vector_length(), |index| body(index))
        });
    }

    /// Divides the indices among the lanes of this thread, and returns the values of `body`
    /// combined with `reducer`.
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

    /// Like [`parallel_scan`](Self::parallel_scan), but divides the indices among the lanes of this
    /// thread.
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

    /// The ranking step of a radix sort, over `N` indices for each lane of this thread.
    ///
    /// It first numbers the values within each bucket. The numbers follow the order of the indices
    /// if `in_order` is true, and are in any order otherwise. `reserve(bucket, count)` must reserve
    /// `count` consecutive numbers and return the first. The function then calls `between`, and
    /// finally calls `emit(index, number, value)` for each index.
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
                // `Expression::Peers` describes the three bytes of `peers`.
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

    /// Finds the lanes that have the same bucket. On the host, the only lane matches just itself.
    fn peers(self, _bucket: u8) -> u32 {
        __bodies!(1 << 8, trace::peers(_bucket))
    }

    /// Returns the thread's rank like `rank`, but without marking the kernel as dependent on the
    /// team size. It is for patterns whose results are the same in a team of any size.
    fn thread(self) -> usize {
        __bodies!(0, trace::query(Query::TeamRank))
    }

    /// Returns the team size like `size`, but without marking the kernel as dependent on it.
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

/// Returns a placeholder for a value that is never used.
#[device(crate = crate)]
fn any_value<T: Plain>() -> T {
    __bodies!(T::witness(), trace::never())
}

/// Calls `body` with every `step`th index of the range, starting at position `first`.
#[device(crate = crate)]
fn strided<I: Integer>(range: Range<I>, first: usize, step: usize, body: impl Fn(I)) {
    fold_share(range, first, step, crate::Sum, body);
}

/// Reduces the values of `body` at every `step`th index of the range, starting at position `first`.
/// On the host, the only thread takes all the indices.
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

/// Computes an inclusive Hillis-Steele scan across `width` threads or lanes. `step(own, distance)`
/// joins a value with the value that is `distance` positions earlier.
#[device(crate = crate)]
fn inclusive<T: Plain>(mut own: T, width: usize, step: impl Fn(T, usize) -> T) -> T {
    let mut distance = 1;
    while distance < width {
        own = step(own, distance);
        distance *= 2;
    }
    own
}
