//! A buffer for the terms of a sum in a native body.
//!
//! The macros split a summing loop in two, one batch of iterations at a time. The first loop
//! computes the terms into this buffer, and can be vectorised. The second adds them in their
//! original order.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::strides::length;
use crate::Integer;

/// The maximum number of iterations in a batch. A larger batch has relatively fewer iterations in
/// the scalar remainder of the vector loop, but at this size a buffer already takes 2 KiB.
const MOST_ROUNDS: usize = 256;

/// The minimum number of iterations in a batch. With fewer, the vector loop would hardly run.
const FEWEST_ROUNDS: usize = 32;

/// Removes the next batch from the front of `rest`, and returns it. Returns `None` if too few
/// iterations remain, or if the terms do not `fit` into a buffer.
#[inline(always)]
pub fn next_batch<I: Integer>(rest: &mut Range<I>, fit: bool) -> Option<Range<I>> {
    let start = rest.start;
    let left = length(start..rest.end);
    if !fit || left < FEWEST_ROUNDS {
        return None;
    }
    let rounds = if left < MOST_ROUNDS { left } else { MOST_ROUNDS };
    rest.start = start.wrapping_add(I::from_word(rounds as u64));
    Some(start..rest.start)
}

/// A buffer for one batch of terms. `T` may be of any size, so the buffer's size does not depend on
/// it: it can be used only if a `T` fits into 64 bits.
#[derive(Debug)]
pub struct Terms<T>(MaybeUninit<[u64; MOST_ROUNDS]>, PhantomData<T>);

impl<T> Terms<T> {
    const FIT: bool = size_of::<T>() <= size_of::<u64>() && align_of::<T>() <= align_of::<u64>();

    /// Returns an empty buffer.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit(), PhantomData)
    }

    /// Returns whether the buffer can hold terms of type `T`.
    #[inline(always)]
    pub fn fit(&self) -> bool {
        Self::FIT
    }

    /// Stores the term at position `number`.
    #[inline(always)]
    pub fn set(&mut self, number: usize, term: T) {
        assert!(Self::FIT && number < MOST_ROUNDS);
        // SAFETY: the pointer must be in bounds and aligned. The assertion shows that `T` is no
        // larger and no more aligned than a `u64`, and that `number` is below the number of `u64`s
        // in the buffer.
        unsafe { self.0.as_mut_ptr().cast::<T>().add(number).write(term) }
    }

    /// Moves the term at position `number` out of the buffer.
    ///
    /// # Safety
    ///
    /// The caller must have stored that term with [`set`](Self::set), and must not have taken it
    /// since.
    #[inline(always)]
    pub unsafe fn take(&self, number: usize) -> T {
        // SAFETY: the pointer must be in bounds and aligned, and must point to a valid `T` that has
        // not been moved out. The caller guarantees that `set` has written this position, which
        // checked the bounds and the alignment, and that the term has not been taken since.
        unsafe { self.0.as_ptr().cast::<T>().add(number).read() }
    }
}
