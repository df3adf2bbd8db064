//! The terms of a sum in a native body, between the loop that computes them and the one that adds them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::strides::length;
use crate::Integer;

/// The most rounds in a batch. The last few of each run without vectors, and a buffer takes 2 KiB.
const MOST_ROUNDS: usize = 256;

/// With fewer rounds than this, the vector loop would hardly run.
const FEWEST_ROUNDS: usize = 32;

/// Takes the next batch off the front of `rest`, if it is worth one and the terms `fit`.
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

/// Room for a batch of terms. Its size does not depend on theirs, which may be any.
#[derive(Debug)]
pub struct Terms<T>(MaybeUninit<[u64; MOST_ROUNDS]>, PhantomData<T>);

impl<T> Terms<T> {
    const FIT: bool = size_of::<T>() <= size_of::<u64>() && align_of::<T>() <= align_of::<u64>();

    /// It has no terms.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit(), PhantomData)
    }

    /// Whether it can hold terms of this type.
    #[inline(always)]
    pub fn fit(&self) -> bool {
        Self::FIT
    }

    /// Keeps a term.
    #[inline(always)]
    pub fn set(&mut self, number: usize, term: T) {
        assert!(Self::FIT && number < MOST_ROUNDS);
        // SAFETY: it lies within the buffer, and is aligned.
        unsafe { self.0.as_mut_ptr().cast::<T>().add(number).write(term) }
    }

    /// # Safety
    ///
    /// The term has been set since it was last taken.
    #[inline(always)]
    pub unsafe fn take(&self, number: usize) -> T {
        // SAFETY: `set` has checked the number, and written the term.
        unsafe { self.0.as_ptr().cast::<T>().add(number).read() }
    }
}
