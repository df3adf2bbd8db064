//! The subscripts that select a subview: an index or a range for each dimension.

use std::iter::StepBy;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use crate::Integer;

/// One subscript for each of `R` dimensions: a tuple of subscripts, an array of ranges, or for rank
/// 1 a single subscript.
///
/// An integer removes its dimension from the subview. A range keeps the dimension, and may be `..`,
/// `a..b`, `a..`, `..b`, an inclusive form of those, or `(a..b).step_by(n)`.
///
/// ```
/// use granum::prelude::*;
///
/// let exec = Threads::new()?;
/// let matrix = View::<i32, 2, HostSpace>::builder("matrix", [2, 3])
///     .on(&exec)
///     .copied_from(&[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(matrix.subview((1, 1..))?.to_vec()?, [5, 6]);
/// assert_eq!(matrix.subview((.., 0))?.to_vec()?, [1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "these are not subscripts for a View of rank {R}",
    label = "expected {R} integer(s) or range(s), as in `(1, .., 2..5)`"
)]
pub trait Subscripts<const R: usize>: sealed::Sealed {
    /// The [`Rank`] of the subview.
    type Kept;

    #[doc(hidden)]
    fn cuts(self) -> [Cut; R];
}

/// A number of dimensions, as a type.
#[derive(Debug)]
pub struct Rank<const N: usize>;

/// A subscript with its type erased.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// One index.
    At(i128),
    /// Every `step`th index of a half-open range. A step of zero selects no index. A missing bound
    /// stands for the View's own bound.
    #[expect(missing_docs, reason = "they are those of a range")]
    Range { start: Option<i128>, end: Option<i128>, step: usize },
}

/// The subscript of one dimension.
pub trait Subscript: sealed::Sealed {
    /// The rank of the subview, given that the later dimensions contribute the rank `Rest`.
    type With<Rest: Counted>: Counted;

    fn cut(self) -> Cut;
}

/// A [`Rank`] with its successor, so that the kept dimensions can be counted at compile time.
pub trait Counted {
    type Next: Counted;
}

macro_rules! counted {
    ($($rank:literal)*) => {$(
        impl Counted for Rank<$rank> {
            type Next = Rank<{ if $rank < 8 { $rank + 1 } else { $rank } }>;
        }
    )*};
}

counted!(0 1 2 3 4 5 6 7 8);

#[inline(always)]
fn widen<I: Integer>(index: I) -> i128 {
    I::TYPE.integer(index.to_word())
}

impl<I: Integer> sealed::Sealed for I {}

impl<I: Integer> Subscript for I {
    type With<Rest: Counted> = Rest;

    #[inline(always)]
    fn cut(self) -> Cut {
        Cut::At(widen(self))
    }
}

macro_rules! ranges {
    ($($range:ident $(<$index:ident>)?: |$this:pat_param| $start:expr, $end:expr;)*) => {$(
        impl$(<$index>)? sealed::Sealed for $range$(<$index>)? {}

        impl$(<$index: Integer>)? Subscript for $range$(<$index>)? {
            type With<Rest: Counted> = Rest::Next;

            #[inline(always)]
            fn cut(self) -> Cut {
                let $this = self;
                Cut::Range { start: $start, end: $end, step: 1 }
            }
        }
    )*};
}

ranges! {
    RangeFull: |_| None, None;
    Range<I>: |range| Some(widen(range.start)), Some(widen(range.end));
    RangeFrom<I>: |range| Some(widen(range.start)), None;
    RangeTo<I>: |range| None, Some(widen(range.end));
    RangeInclusive<I>: |range| Some(widen(*range.start())), Some(widen(*range.end()) + 1);
    RangeToInclusive<I>: |range| None, Some(widen(range.end) + 1);
}

impl<S> sealed::Sealed for StepBy<S> {}

impl<I: Integer> Subscript for StepBy<Range<I>>
where
    Self: Iterator<Item = I>,
{
    type With<Rest: Counted> = Rest::Next;

    #[inline(always)]
    fn cut(mut self) -> Cut {
        let count = self.size_hint().0 as i128;
        let Some(start) = self.next().map(widen) else {
            return Cut::Range { start: None, end: None, step: 0 };
        };
        let step = self.next().map_or(1, |second| widen(second) - start);
        Cut::Range {
            start: Some(start),
            end: Some(start + (count - 1) * step + 1),
            step: step as usize,
        }
    }
}

impl<S: Subscript> Subscripts<1> for S {
    type Kept = S::With<Rank<0>>;

    #[inline(always)]
    fn cuts(self) -> [Cut; 1] {
        [self.cut()]
    }
}

impl<I, const R: usize> sealed::Sealed for [Range<I>; R] {}

impl<I: Integer, const R: usize> Subscripts<R> for [Range<I>; R] {
    type Kept = Rank<R>;

    #[inline(always)]
    fn cuts(self) -> [Cut; R] {
        self.map(Subscript::cut)
    }
}

macro_rules! tuples {
    (@kept) => { Rank<0> };
    (@kept $first:ident $($rest:ident)*) => { $first::With<tuples!(@kept $($rest)*)> };
    ($($rank:literal: $($part:ident $position:tt)*;)*) => {$(
        impl<$($part),*> sealed::Sealed for ($($part,)*) {}

        impl<$($part: Subscript),*> Subscripts<$rank> for ($($part,)*) {
            type Kept = tuples!(@kept $($part)*);

            #[inline(always)]
            fn cuts(self) -> [Cut; $rank] {
                [$(self.$position.cut()),*]
            }
        }
    )*};
}

tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
    7: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

mod sealed {
    pub trait Sealed {}
}
