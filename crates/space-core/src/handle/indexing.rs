//! The meaning of `view[index]` in a native body, and the index types that each handle accepts.

use std::marker::PhantomData;
use std::mem::transmute;

use granum_ir::__private::{Load, Loaded, Store};
use granum_ir::{Access, Plain, Position, Rank, ViewIndex, for_each_dimension};

use super::inside::Inside;
use super::unoptimised::short_cut;
use super::{Atomic, Own, OwnAtItem, Read, ReadAtItem, Shared, fields};
use crate::array::Element;

/// A proof of which work item is running. Its lifetime confines it to that item, and it cannot be
/// sent to another thread.
#[derive(Clone, Copy, Debug)]
pub struct Item<'k> {
    index: &'k [usize; 6],
    rank: usize,
    launch: PhantomData<*const &'k ()>,
}

impl<'k> Item<'k> {
    /// An item without index components. It proves nothing, so no bounds check is skipped for it.
    pub(crate) const NONE: Self = Self { index: &[0; 6], rank: 0, launch: PhantomData };

    /// Creates the proof for the item at `index`.
    ///
    /// # Safety
    ///
    /// The first `rank` components of `index` must be the index of the item that this thread runs
    /// during `'k`. No other thread may run that item.
    #[inline(always)]
    pub(crate) unsafe fn new(index: &'k [usize; 6], rank: usize) -> Self {
        Self { index, rank, launch: PhantomData }
    }

    /// Marks `index` as starting with the item's index. The leading components are replaced by the
    /// item's, which they should already equal, so safety does not depend on the macro's analysis.
    #[inline(always)]
    pub fn at<const R: usize, X: ViewIndex<R>>(self, index: X) -> AtItem<'k, R> {
        let components = if self.rank == R {
            // SAFETY: `R` equals the item's rank, which is at most 6, so `[usize; R]` is a prefix
            // of the item's index.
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

/// An index whose leading components are the index of the running item.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AtItem<'k, const R: usize> {
    components: [usize; R],
    /// Twice the number of components that come from the item's index, plus one if the components
    /// are signed. Both facts share one `usize`, so that a debug build copies them without a call
    /// or a stall.
    facts: usize,
    launch: PhantomData<*const &'k ()>,
}

// SAFETY: only `Item::at` creates this type, and it puts the item's index first, so `at_item` is
// true. The struct is `repr(C)` with the components as its first field, so `IN_WORDS` is true.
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

/// An index into a View of rank `R` that starts with the index of the running item.
#[diagnostic::on_unimplemented(
    message = "an item may use only its own part of a View that the kernel writes",
    label = "this is not the kernel's own parameter, as an index of rank {R}",
    note = "own mode allows `y[i]` and `y[[i, k]]`, where `i` is the kernel's parameter itself, or all its components in order",
    note = "to write any element, put `let out = y.shared();` before the kernel and index `out`; to add to any, use `y.atomic()` likewise"
)]
pub trait ItemIndex<const R: usize>: ViewIndex<R> {}

#[diagnostic::do_not_recommend]
impl<const R: usize> ItemIndex<R> for AtItem<'_, R> {}

/// The same indices as [`ItemIndex`], for Views that are only read. The only mistake that a user
/// can make with these is a wrong rank, so the trait has a different diagnostic.
#[diagnostic::on_unimplemented(
    message = "this is not an index into a View of rank {R}",
    label = "expected {R} integer(s), as in `x[i]`, `u[[i, j]]` or `scalar[[]]`"
)]
pub trait ItemRead<const R: usize>: ViewIndex<R> {}

#[diagnostic::do_not_recommend]
impl<const R: usize> ItemRead<R> for AtItem<'_, R> {}

/// Implements reading by index. `$races` says whether a handle of that type can ever be racing. A
/// constant `false` removes the test of the flag even if the window is not a compile-time constant,
/// as in an array of handles.
macro_rules! loads {
    ($($handle:ident: $index:ident, $races:literal;)*) => {$(
        impl<'k, T: Element + Plain, const R: usize, X: $index<R>> Load<X> for $handle<'k, T, R> {
            type Loaded<'a> = Loaded<T> where Self: 'a;
            type Reached<'a> = Loaded<Inside<'k, T>> where Self: 'a;

            #[inline(always)]
            fn load(&self, index: X) -> Loaded<T> {
                // SAFETY: the shortcut has checked the index. Its window is not racing, so no other
                // item writes the element.
                short_cut!(self.0, R, index: X, |element| Loaded(unsafe { element.read() }));
                // SAFETY: `checked` returns a valid element. Either the flag is set and all
                // accesses are atomic, or no other item writes the element.
                Loaded(unsafe { fields::read(self.0.checked(&index.position(), Access::Read), $races && self.0.racing) })
            }

            #[inline(always)]
            fn reach(&self, index: X) -> Self::Reached<'_> {
                // SAFETY: `checked` returns an element that stays valid for `'k`. Either the flag
                // is set and all accesses are atomic, or no other item writes the element.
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
                // SAFETY: the shortcut has checked the index. Its window is not racing, so no other
                // item accesses the element.
                short_cut!(self.0, R, index: X, |element| unsafe { fields::modify(element, change, false) });
                // SAFETY: `checked` returns a valid element. Either the flag is set and all
                // accesses are atomic, or no other item accesses the element.
                unsafe { fields::modify(self.0.checked(&index.position(), Access::Write), change, $races && self.0.racing) }
            }

            #[inline(always)]
            fn store(self, index: X, value: T) {
                // SAFETY: the shortcut has checked the index. Its window is not racing, so no other
                // item accesses the element.
                short_cut!(self.0, R, index: X, |element| unsafe { element.write(value) });
                // SAFETY: `checked` returns a valid element. Either the flag is set and all
                // accesses are atomic, or no other item accesses the element.
                unsafe { fields::write(self.0.checked(&index.position(), Access::Write), value, $races && self.0.racing) }
            }

            #[inline(always)]
            fn reach_mut(self, index: X) -> Self::Reached {
                // SAFETY: `checked` returns an element that stays valid for `'k`. Either the flag
                // is set and all accesses are atomic, or no other item accesses the element.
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

/// Subtracts `N` dimensions from a rank, at the type level.
#[diagnostic::on_unimplemented(message = "a View of `{Self}` does not have {N} dimension(s)")]
pub trait Without<const N: usize> {
    /// The remaining rank.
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
