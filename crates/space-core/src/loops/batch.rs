//! The contributions of some items to a reduction, kept until they are combined.
//!
//! That gives the items a loop of their own, which the compiler vectorises even if they write,
//! behind its test that the Views are distinct.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use granum_ir::Plain;

pub(super) const BATCH: usize = 128;
pub(super) const MOST_SCALARS: usize = 4;

/// Each scalar has a row of its own, since interleaved stores would fail that test.
pub(super) struct Batch<T>([[MaybeUninit<u64>; BATCH]; MOST_SCALARS], PhantomData<T>);

impl<T: Plain> Batch<T> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self([const { [MaybeUninit::uninit(); BATCH] }; MOST_SCALARS], PhantomData)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, number: usize, value: T) {
        let mut row = 0;
        value.to_words(&mut |word| {
            self.0[row][number].write(word);
            row += 1;
        });
    }

    /// # Safety
    ///
    /// It has been set.
    #[inline(always)]
    pub(super) unsafe fn get(&self, number: usize) -> T {
        let mut row = 0;
        T::from_words(&mut || {
            row += 1;
            // SAFETY: a value takes as many words as it gives.
            unsafe { self.0[row - 1][number].assume_init() }
        })
    }
}
