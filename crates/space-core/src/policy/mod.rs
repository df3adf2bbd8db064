//! Execution policies, which say which work items a launch runs.
//!
//! This file defines the public policies and [`Domain`], their type-erased form. The other files
//! are:
//!
//! - `options`: the launch options that any policy can carry.
//! - `items`: [`Items`], a checked policy whose items are numbered consecutively.
//! - `runs`: the conversion of a range of those numbers to rows, over which the host loops.

mod items;
mod options;
mod runs;

use std::iter::StepBy;
use std::ops::{Range, RangeInclusive};

use granum_ir::{Integer, Team, Value, for_each_dimension};
use smallvec::{SmallVec, smallvec};

pub use self::items::Items;
pub(crate) use self::options::LaunchOptions;
pub use self::options::{Mechanisms, WithOptions};
pub(crate) use self::runs::{Run, Runs};
use crate::array::Layout;

/// An execution policy: the set of work items of a launch.
///
/// | Policy | Kernel parameter |
/// |---|---|
/// | `a..b`, `a..=b` or `(a..b).step_by(n)`, of any integer type | The index |
/// | [`MdRange`] | An array of indices, such as `[i, j]` |
/// | [`TeamPolicy`] | A [`Team`] |
///
/// The methods of this trait add options to any policy:
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let odd = (1..10u32).step_by(2).launch_bounds(128, 0);
/// assert_eq!(exec.parallel_reduce("sum", odd, Sum, kernel!(|i| i))?, 25);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a policy",
    label = "expected a range, such as `0..n`, an `MdRange` or a `TeamPolicy`"
)]
pub trait Policy: Sized + sealed::Sealed + 'static {
    /// The type of the kernel's parameter.
    type Index: Value + Copy;

    #[doc(hidden)]
    const RANK: usize = 1;
    #[doc(hidden)]
    const TEAMS: bool = false;

    #[doc(hidden)]
    fn domain(&self) -> Domain;

    /// Returns the kernel's parameter for the item at `position`, in a launch of `count` items.
    #[doc(hidden)]
    fn index(position: &[usize; 6], count: usize) -> Self::Index;

    #[doc(hidden)]
    fn options(&self) -> LaunchOptions {
        LaunchOptions::default()
    }

    /// Restricts the [`Mechanisms`] by which the kernel's captures are passed to a device. The
    /// launch fails with [`Error::Runtime`](crate::Error::Runtime) if none of the allowed
    /// mechanisms can pass them.
    fn mechanisms(self, mechanisms: Mechanisms) -> WithOptions<Self> {
        WithOptions { options: LaunchOptions { mechanisms, ..self.options() }, policy: self }
    }

    /// Prevents a device from contracting a product and a sum into a fused multiply-add. Then `+`,
    /// `-`, `*`, `/` and `sqrt` return results that are bitwise identical to the host's.
    fn strict(self) -> WithOptions<Self> {
        WithOptions { options: LaunchOptions { strict: true, ..self.options() }, policy: self }
    }

    /// Declares that the items race on purpose, so that the execution space `Checked` reports no
    /// data race in this launch. The option has no effect on other backends.
    fn allow_races(self) -> WithOptions<Self> {
        WithOptions {
            options: LaunchOptions { allows_races: true, ..self.options() },
            policy: self,
        }
    }

    /// Limits a GPU's work-groups to `threads` threads, like Kokkos's `LaunchBounds`.
    ///
    /// On CUDA, the option also asks the compiler to leave room for at least `groups` work-groups
    /// on each multiprocessor. Pass zero for `groups` to make no such request. The launch fails if
    /// `threads` is zero.
    fn launch_bounds(self, threads: usize, groups: usize) -> WithOptions<Self> {
        WithOptions {
            options: LaunchOptions { bounds: Some((threads, groups)), ..self.options() },
            policy: self,
        }
    }
}

/// A type-erased policy that has not been checked yet.
#[derive(Clone, Debug)]
pub struct Domain {
    pub(crate) ranges: SmallVec<[Range<i128>; 6]>,
    pub(crate) step: u64,
    pub(crate) order: Option<Layout>,
    pub(crate) tile: Option<[usize; 6]>,
    /// For a team policy, the upper bounds on the threads in a team and on the lanes in a thread.
    pub(crate) team: Option<(usize, usize)>,
}

impl Domain {
    #[inline]
    fn of(range: Range<i128>) -> Self {
        Self { ranges: smallvec![range], step: 1, order: None, tile: None, team: None }
    }
}

/// A multidimensional range of rank 2 to 6, like Kokkos's `MDRangePolicy`. The kernel's parameter
/// is an array of indices, such as `[i, j]`.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let mut a = exec.new_view::<i32, 2>("a", [3, 4])?;
/// let interior = MdRange::new([1..2, 1..3]);
/// exec.parallel_for("interior", interior, kernel!(|[i, j]| a[[i, j]] = 1))?;
/// assert_eq!(a.to_vec()?, [0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a policy does nothing until it is launched with"]
pub struct MdRange<I, const R: usize> {
    ranges: [Range<I>; R],
    order: Option<Layout>,
    tile: Option<[usize; R]>,
}

impl<I: Integer, const R: usize> MdRange<I, R> {
    /// Creates the Cartesian product of `ranges`, which has one range for each dimension.
    pub fn new(ranges: [Range<I>; R]) -> Self {
        const { assert!(2 <= R && R <= 6, "an `MdRange` has 2 to 6 dimensions") };
        Self { ranges, order: None, tile: None }
    }

    /// Sets the iteration order, so that consecutive items are adjacent in `layout`.
    ///
    /// By default, and with [`Layout::Strided`], the order follows the layout of a View that the
    /// kernel uses at the item's index, preferably a View that it writes.
    pub fn order(self, layout: Layout) -> Self {
        Self { order: Some(layout), ..self }
    }

    /// Runs the items in tiles with these extents. The extents need not divide the ranges, but the
    /// launch fails if one is zero.
    ///
    /// By default the host does not tile the range, and a GPU chooses tiles that suit the kernel.
    pub fn tile(self, extents: [usize; R]) -> Self {
        Self { tile: Some(extents), ..self }
    }
}

/// A policy for hierarchical parallelism: a league of teams, each made of threads that can
/// cooperate. The kernel's parameter is a [`Team`], and every thread of the team runs the kernel.
///
/// On a GPU, the threads of a team belong to one work-group (a CUDA block), and each thread may
/// have several vector lanes. The team size and the vector length are upper bounds, within which a
/// backend chooses. On the host a team has one thread with one lane. The nested patterns of `Team`
/// work with any sizes.
///
/// In a reduction each team contributes one value, which is the value of its first thread.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let a = View::<i32, 2, HostSpace>::builder("a", [2, 3]).copied_from(&[1, 2, 3, 4, 5, 6])?;
/// let row_sum = kernel!(|team: Team| {
///     let row = team.league_rank();
///     team.parallel_reduce(0..a.extent(1), Sum, |column| a[[row, column]])
/// });
/// assert_eq!(exec.parallel_reduce("largest row", TeamPolicy::new(2), Max, row_sum)?, 15);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "a policy does nothing until it is launched with"]
pub struct TeamPolicy {
    league_size: usize,
    team_size: usize,
    vector_length: usize,
}

impl TeamPolicy {
    /// Creates a league of `league_size` teams. By default a team has as many threads as fill a
    /// work-group of the device, and each thread has one lane.
    pub fn new(league_size: usize) -> Self {
        Self { league_size, team_size: usize::MAX, vector_length: 1 }
    }

    /// Sets the upper bound on the number of threads in a team. The launch fails if it is zero.
    pub fn team_size(self, threads: usize) -> Self {
        Self { team_size: threads, ..self }
    }

    /// Sets the upper bound on the number of vector lanes in a thread. A backend chooses a power of
    /// two. The launch fails if the bound is zero.
    pub fn vector_length(self, lanes: usize) -> Self {
        Self { vector_length: lanes, ..self }
    }
}

fn widen<I: Integer>(index: I) -> i128 {
    I::TYPE.integer(index.to_word())
}

macro_rules! ranges {
    ($($ty:ty $(where [$($bound:tt)*])?: |$this:ident| $domain:expr;)*) => {$(
        impl<I> sealed::Sealed for $ty {}

        impl<I: Integer> Policy for $ty $(where $($bound)*)? {
            type Index = I;

            #[inline]
            fn domain(&self) -> Domain {
                let $this = self;
                $domain
            }

            #[inline(always)]
            fn index(position: &[usize; 6], _: usize) -> I {
                I::from_word(position[0] as u64)
            }
        }
    )*};
}

ranges! {
    Range<I>: |range| Domain::of(widen(range.start)..widen(range.end));
    RangeInclusive<I>: |range| {
        let start = widen(*range.start());
        let end = widen(*range.end());
        // An inclusive range that has been iterated to its end keeps its bounds, but is empty.
        Domain::of(if start == end && range.is_empty() { start..start } else { start..end + 1 })
    };
    StepBy<Range<I>> where [Self: Iterator<Item = I> + Clone]: |range| {
        let mut indices = range.clone().map(widen);
        let count = indices.size_hint().0 as i128;
        let first = indices.next().unwrap_or(0);
        let step = indices.next().map_or(1, |second| second - first);
        Domain { step: step as u64, ..Domain::of(first..first + (count - 1).max(0) * step + count.min(1)) }
    };
}

impl<I: Integer, const R: usize> Policy for MdRange<I, R> {
    type Index = [I; R];
    const RANK: usize = R;

    fn domain(&self) -> Domain {
        Domain {
            ranges: self.ranges.iter().map(|range| widen(range.start)..widen(range.end)).collect(),
            order: self.order.filter(|layout| *layout != Layout::Strided),
            tile: self.tile.map(|tile| {
                std::array::from_fn(|dimension| tile.get(dimension).copied().unwrap_or(1))
            }),
            ..Domain::of(0..0)
        }
    }

    #[inline(always)]
    fn index(position: &[usize; 6], _: usize) -> [I; R] {
        // In a debug build this shortcut is a single copy, whereas the general code needs a call.
        if const { size_of::<I>() == size_of::<usize>() && R <= 6 } {
            // SAFETY: `R <= 6` and `I` has the size of a `usize`, so `[I; R]` is a prefix of the
            // position. Every bit pattern is a valid integer.
            return unsafe { *std::mem::transmute::<&[usize; 6], &[I; R]>(position) };
        }
        let mut index = [I::ZERO; R];
        for_each_dimension!(D < R => { index[D] = I::from_word(position[D] as u64) });
        index
    }
}

impl Policy for TeamPolicy {
    type Index = Team;
    const TEAMS: bool = true;

    fn domain(&self) -> Domain {
        Domain {
            team: Some((self.team_size, self.vector_length)),
            ..Domain::of(0..self.league_size as i128)
        }
    }

    #[inline(always)]
    fn index(position: &[usize; 6], count: usize) -> Team {
        Team::new(position[0], count)
    }
}

impl<P: Policy> Policy for WithOptions<P> {
    type Index = P::Index;
    const RANK: usize = P::RANK;
    const TEAMS: bool = P::TEAMS;

    fn domain(&self) -> Domain {
        self.policy.domain()
    }

    #[inline(always)]
    fn index(position: &[usize; 6], count: usize) -> P::Index {
        P::index(position, count)
    }

    fn options(&self) -> LaunchOptions {
        self.options
    }
}

mod sealed {
    pub trait Sealed {}
    impl<I, const R: usize> Sealed for super::MdRange<I, R> {}
    impl Sealed for super::TeamPolicy {}
    impl<P> Sealed for super::WithOptions<P> {}
}
