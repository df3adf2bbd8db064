//! Which items a launch runs.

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

/// The items of a launch: `a..b`, `a..=b` or `(a..b).step_by(n)` of any integer type, an
/// [`MdRange`], or a [`TeamPolicy`].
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

    /// The parameter of the item at this position, of `count` items.
    #[doc(hidden)]
    fn index(position: &[usize; 6], count: usize) -> Self::Index;

    #[doc(hidden)]
    fn options(&self) -> LaunchOptions {
        LaunchOptions::default()
    }

    /// Lets the kernel's captures reach a device in these ways only. If none of them will do, the
    /// launch is an error.
    fn mechanisms(self, mechanisms: Mechanisms) -> WithOptions<Self> {
        WithOptions { options: LaunchOptions { mechanisms, ..self.options() }, policy: self }
    }

    /// Keeps a device from fusing a product and a sum, so that `+`, `-`, `*`, `/` and `sqrt` give
    /// the host's bits.
    fn strict(self) -> WithOptions<Self> {
        WithOptions { options: LaunchOptions { strict: true, ..self.options() }, policy: self }
    }

    /// Says that the items race on purpose, so that the execution space `Checked` reports no data
    /// race in this launch. It changes nothing on other backends.
    fn allow_races(self) -> WithOptions<Self> {
        WithOptions {
            options: LaunchOptions { allows_races: true, ..self.options() },
            policy: self,
        }
    }

    /// Gives a GPU's groups at most `threads` threads, and asks NVIDIA's compiler to leave room
    /// for at least `groups` of them on each multiprocessor, or with zero for any number.
    fn launch_bounds(self, threads: usize, groups: usize) -> WithOptions<Self> {
        WithOptions {
            options: LaunchOptions { bounds: Some((threads, groups)), ..self.options() },
            policy: self,
        }
    }
}

/// A policy with its types erased, before any check.
#[derive(Clone, Debug)]
pub struct Domain {
    pub(crate) ranges: SmallVec<[Range<i128>; 6]>,
    pub(crate) step: u64,
    pub(crate) order: Option<Layout>,
    pub(crate) tile: Option<[usize; 6]>,
    /// The most threads in a team, and lanes in a thread.
    pub(crate) team: Option<(usize, usize)>,
}

impl Domain {
    #[inline]
    fn of(range: Range<i128>) -> Self {
        Self { ranges: smallvec![range], step: 1, order: None, tile: None, team: None }
    }
}

/// A box of indices of rank 2 to 6, for a kernel whose parameter is `[i, j]` and so on.
#[derive(Clone, Debug)]
#[must_use = "a policy does nothing until it is launched with"]
pub struct MdRange<I, const R: usize> {
    ranges: [Range<I>; R],
    order: Option<Layout>,
    tile: Option<[usize; R]>,
}

impl<I: Integer, const R: usize> MdRange<I, R> {
    /// The indices whose components lie in these ranges.
    pub fn new(ranges: [Range<I>; R]) -> Self {
        const { assert!(2 <= R && R <= 6, "an `MdRange` has 2 to 6 dimensions") };
        Self { ranges, order: None, tile: None }
    }

    /// Makes neighbouring items those that are neighbours in this layout. By default they are
    /// neighbours in the View that the kernel writes.
    pub fn order(self, layout: Layout) -> Self {
        Self { order: Some(layout), ..self }
    }

    /// Runs the items in tiles of these extents, which may be any. By default a tile is the whole box.
    pub fn tile(self, extents: [usize; R]) -> Self {
        Self { tile: Some(extents), ..self }
    }
}

/// A league of teams, for a kernel whose parameter is a [`Team`].
///
/// The sizes are upper bounds: a backend gives what suits it, and the host one thread of one lane.
/// The nested patterns work with any. In a reduction each team gives one value, its first thread's.
#[derive(Clone, Copy, Debug)]
#[must_use = "a policy does nothing until it is launched with"]
pub struct TeamPolicy {
    league_size: usize,
    team_size: usize,
    vector_length: usize,
}

impl TeamPolicy {
    /// This many teams, each with as many threads as fill a group of the device, of one lane each.
    pub fn new(league_size: usize) -> Self {
        Self { league_size, team_size: usize::MAX, vector_length: 1 }
    }

    /// At most this many threads in a team.
    pub fn team_size(self, threads: usize) -> Self {
        Self { team_size: threads, ..self }
    }

    /// At most this many lanes in a thread. A backend gives a power of two.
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
        // A range that an iterator has used up keeps its bounds.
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
        if const { size_of::<I>() == size_of::<usize>() && R <= 6 } {
            // SAFETY: the position has that many words, and any word is such an integer. A debug
            // build makes this one copy, where it would make the array below with a call.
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
