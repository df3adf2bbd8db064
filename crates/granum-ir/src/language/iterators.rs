//! The support functions for iterator chains, which the macros rewrite into `for` loops.

use std::ops::Range;

use granum_macros::device;

use super::identities::{One, Zero};
use crate::{Integer, Number, Value, trace};

/// A type that has `iter` and `iter_mut` in a kernel. The generated loop indexes it.
#[device(crate = crate)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over a `{Self}`",
    note = "it iterates over a range, an array, or a View of rank 1 such as `a.row(i)`"
)]
pub trait Sequence {
    /// The type of the sequence's indices.
    type Index: Integer;

    /// Returns the first index and the number of elements.
    fn indices(&self) -> (Self::Index, usize);
}

#[device(crate = crate)]
#[diagnostic::do_not_recommend]
impl<T: Value, const N: usize> Sequence for [T; N] {
    type Index = usize;

    fn indices(&self) -> (usize, usize) {
        (0, N)
    }
}

macro_rules! references {
    ($($ty:ty),*) => {$(
        #[device(crate = crate)]
        #[diagnostic::do_not_recommend]
        impl<S: Sequence> Sequence for $ty {
            type Index = S::Index;

            fn indices(&self) -> (S::Index, usize) {
                <S as Sequence>::indices(&**self)
            }
        }
    )*};
}

references!(&S, &mut S);

/// A type that has `into_iter` in a kernel, and so may be the argument of `zip`.
#[device(crate = crate)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over a `{Self}`",
    note = "it iterates over a range, an array, or a View of rank 1 such as `a.row(i)`",
    note = "to change the elements of an array, write `iter_mut()`"
)]
pub trait Items {
    /// The type of the items.
    type Item;

    /// Returns the number of items.
    fn item_count(&self) -> usize;

    /// Returns the item at `position`, which is below [`item_count`](Self::item_count).
    fn item_at(&self, position: usize) -> Self::Item;
}

#[device(crate = crate)]
#[diagnostic::do_not_recommend]
impl<T: Value + Copy, const N: usize> Items for [T; N] {
    type Item = T;

    fn item_count(&self) -> usize {
        N
    }

    fn item_at(&self, position: usize) -> T {
        self[position]
    }
}

#[device(crate = crate)]
#[diagnostic::do_not_recommend]
impl<'a, T: Value, const N: usize> Items for &'a [T; N] {
    type Item = &'a T;

    fn item_count(&self) -> usize {
        N
    }

    fn item_at(&self, position: usize) -> &'a T {
        let array = *self;
        &(*array)[position]
    }
}

#[device(crate = crate)]
#[diagnostic::do_not_recommend]
impl<I: Integer> Items for Range<I> {
    type Item = I;

    fn item_count(&self) -> usize {
        distance(self.start, self.end)
    }

    fn item_at(&self, position: usize) -> I {
        offset(self.start, position)
    }
}

/// Calls [`Sequence::indices`].
#[device(crate = crate)]
pub fn indices<S: Sequence>(sequence: &S) -> (S::Index, usize) {
    <S as Sequence>::indices(sequence)
}

/// Calls [`Items::item_count`].
#[device(crate = crate)]
pub fn item_count<S: Items>(items: &S) -> usize {
    <S as Items>::item_count(items)
}

/// Calls [`Items::item_at`].
#[device(crate = crate)]
pub fn item_at<S: Items>(items: &S, position: usize) -> S::Item {
    <S as Items>::item_at(items, position)
}

/// Returns `first + steps`, wrapping on overflow.
#[device(crate = crate)]
pub fn offset<I: Integer>(first: I, steps: usize) -> I {
    first.wrapping_add(steps.cast())
}

/// Returns the length of `start..end`.
#[device(crate = crate)]
pub fn distance<I: Integer>(start: I, end: I) -> usize {
    end.max(start).cast::<usize>().wrapping_sub(start.cast())
}

/// Returns the length of `first..=last`. For a range of all 2^64 values, the result saturates and
/// is one too small.
#[device(crate = crate)]
pub fn closed_distance<I: Integer>(first: I, last: I) -> usize {
    if first <= last { distance(first, last).saturating_add(1) } else { 0 }
}

/// Returns the smaller of two lengths.
#[device(crate = crate)]
pub fn shorter(one: usize, other: usize) -> usize {
    one.min(other)
}

/// Returns the argument of `step_by`, after asserting that it is not zero.
#[device(crate = crate)]
pub fn checked_step(step: usize) -> usize {
    assert!(step != 0);
    step
}

/// Returns how many of `length` items `step_by(step)` keeps.
#[device(crate = crate)]
pub fn stepped(length: usize, step: usize) -> usize {
    length.div_ceil(step)
}

/// Returns the initial value of a `sum`.
#[device(crate = crate)]
pub fn empty_sum<T: Zero>() -> T {
    __bodies!(T::empty_sum(), trace::constant(T::empty_sum()))
}

/// Returns the initial value of a `product`.
#[device(crate = crate)]
pub fn empty_product<T: One>() -> T {
    T::ONE
}
