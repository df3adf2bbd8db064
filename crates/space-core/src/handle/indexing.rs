//! What `view[index]` means in a native body, and which handle takes which index.

use std::marker::PhantomData;
use std::mem::transmute;

use granum_ir::__private::{Load, Loaded, Store};
use granum_ir::{Access, Plain, Position, Rank, ViewIndex, for_each_dimension};

use super::inside::Inside;
use super::unoptimised::short_cut;
use super::{Atomic, Own, OwnAtItem, Read, ReadAtItem, Shared, fields};
use crate::array::Element;

/// Proof of which item is running. It can leave neither that item nor its thread.
#[derive(Clone, Copy, Debug)]
pub struct Item<'k> {
    index: &'k [usize; 6],
    rank: usize,
    launch: PhantomData<*const &'k ()>,
}

impl<'k> Item<'k> {
    /// It has no index, and so proves nothing and skips no check.
    pub(crate) const NONE: Self = Self { index: &[0; 6], rank: 0, launch: PhantomData };

    /// # Safety
    ///
    /// The first `rank` of `index` are the item which this thread runs for `'k`, and no other thread does.
    #[inline(always)]
    pub(crate) unsafe fn new(index: &'k [usize; 6], rank: usize) -> Self {
        Self { index, rank, launch: PhantomData }
    }

    /// `index`, with its first components replaced by the item's, which they are meant to equal.
    #[inline(always)]
    pub fn at<const R: usize, X: ViewIndex<R>>(self, index: X) -> AtItem<'k, R> {
        let components = if self.rank == R {
            // SAFETY: the item's index has that many components.
            unsafe { *transmute::<&[usize; 6], &[usize; R]>(self.index) }
        } else {
            assert!(self.rank < R, "an index has fewer components than the item's");
            let mut components = index.position().components;
            for_each_dimension!(D < R => {
                if D < self.rank {
                    components[D] = self.index[D];
                }
            });
            components
        };
        AtItem { components, facts: self.rank << 1 | X::SIGNED as usize, launch: PhantomData }
    }
}

/// An index that starts with the running item's.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AtItem<'k, const R: usize> {
    components: [usize; R],
    /// Twice the number of them that are the item's, plus one if they are signed. As one word, a
    /// debug build copies both without a call or a stall.
    facts: usize,
    launch: PhantomData<*const &'k ()>,
}

// SAFETY: only an `Item` makes one, and puts its own index first. The components are its first field.
#[diagnostic::do_not_recommend]
unsafe impl<const R: usize> ViewIndex<R> for AtItem<'_, R> {
    const IN_WORDS: bool = true;

    #[inline(always)]
    fn position(self) -> Position<R> {
        Position {
            components: self.components,
            signed: self.facts & 1 != 0,
            at_item: self.facts >> 1,
        }
    }
}

/// An index into a View of rank `R` that starts with the running item's.
#[diagnostic::on_unimplemented(
    message = "an item may use only its own part of a View that the kernel writes",
    label = "this is not the kernel's own parameter, as an index of rank {R}",
    note = "own mode allows `y[i]` and `y[[i, k]]`, where `i` is the kernel's parameter itself, or all its components in order",
    note = "to write any element, put `let out = y.shared();` before the kernel and index `out`; to add to any, use `y.atomic()` likewise"
)]
pub trait ItemIndex<const R: usize>: ViewIndex<R> {}

#[diagnostic::do_not_recommend]
impl<const R: usize> ItemIndex<R> for AtItem<'_, R> {}

/// The same indices as [`ItemIndex`], where only a wrong rank can be the user's mistake.
#[diagnostic::on_unimplemented(
    message = "this is not an index into a View of rank {R}",
    label = "expected {R} integer(s), as in `x[i]`, `u[[i, j]]` or `scalar[[]]`"
)]
pub trait ItemRead<const R: usize>: ViewIndex<R> {}

#[diagnostic::do_not_recommend]
impl<const R: usize> ItemRead<R> for AtItem<'_, R> {}

/// `$races` is whether a handle of that type can be racing. It saves the test where the window
/// is no constant, as in an array of handles.
macro_rules! loads {
    ($($handle:ident: $index:ident, $races:literal;)*) => {$(
        impl<'k, T: Element + Plain, const R: usize, X: $index<R>> Load<X> for $handle<'k, T, R> {
            type Loaded<'a> = Loaded<T> where Self: 'a;
            type Reached<'a> = Loaded<Inside<'k, T>> where Self: 'a;

            #[inline(always)]
            fn load(&self, index: X) -> Loaded<T> {
                // SAFETY: the element is checked, and written by no other item.
                short_cut!(self.0, R, index: X, |element| Loaded(unsafe { element.read() }));
                // SAFETY: the element is checked, and is either racing or written by no other item.
                Loaded(unsafe { fields::read(self.0.checked(&index.position(), Access::Read), $races && self.0.racing) })
            }

            #[inline(always)]
            fn reach(&self, index: X) -> Self::Reached<'_> {
                // SAFETY: as in `load`.
                Loaded(unsafe { Inside::new(self.0.checked(&index.position(), Access::Read), $races && self.0.racing) })
            }
        }
    )*};
}

loads! {
    Read: ViewIndex, true;
    Own: ViewIndex, false;
    Shared: ViewIndex, true;
    Atomic: ViewIndex, true;
    ReadAtItem: ItemRead, true;
    OwnAtItem: ItemIndex, false;
}

macro_rules! stores {
    ($($handle:ident: $index:ident, $races:literal;)*) => {$(
        impl<'k, T: Element + Plain, const R: usize, X: $index<R>> Store<X> for &$handle<'k, T, R> {
            type Item = T;
            type Reached = Loaded<Inside<'k, T, true>>;

            #[inline(always)]
            fn modify(self, index: X, change: impl FnOnce(&mut T)) {
                // SAFETY: the element is checked, and this item's alone.
                short_cut!(self.0, R, index: X, |element| unsafe { fields::modify(element, change, false) });
                // SAFETY: the element is checked, and is either racing or this item's alone.
                unsafe { fields::modify(self.0.checked(&index.position(), Access::Write), change, $races && self.0.racing) }
            }

            #[inline(always)]
            fn store(self, index: X, value: T) {
                // SAFETY: the element is checked, and this item's alone.
                short_cut!(self.0, R, index: X, |element| unsafe { element.write(value) });
                // SAFETY: as in `modify`.
                unsafe { fields::write(self.0.checked(&index.position(), Access::Write), value, $races && self.0.racing) }
            }

            #[inline(always)]
            fn reach_mut(self, index: X) -> Self::Reached {
                // SAFETY: as in `modify`.
                Loaded(unsafe { Inside::new(self.0.checked(&index.position(), Access::Write), $races && self.0.racing) })
            }
        }
    )*};
}

stores! {
    Own: ViewIndex, false;
    Shared: ViewIndex, true;
    OwnAtItem: ItemIndex, false;
}

/// A rank, less `N` dimensions.
#[diagnostic::on_unimplemented(message = "a View of `{Self}` does not have {N} dimension(s)")]
pub trait Without<const N: usize> {
    /// What is left.
    type Rest;
}

macro_rules! ranks {
    ($rank:literal $($lower:literal)*) => {
        ranks!(@each $rank: $rank $($lower)*);
        ranks!($($lower)*);
    };
    (@each $rank:literal: $($taken:literal)*) => {$(
        impl Without<$taken> for Rank<$rank> {
            type Rest = Rank<{ $rank - $taken }>;
        }
    )*};
    () => {};
}

ranks!(8 7 6 5 4 3 2 1);
