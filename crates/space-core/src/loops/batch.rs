//! A buffer for the contributions of several work items to a reduction, until they are combined.
//!
//! With the buffer, the items run in a loop that does no combining. The compiler can vectorise that
//! loop even if the items write to Views, after a run-time test that the Views do not overlap.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use granum_ir::Plain;

/// The number of contributions that a batch can store.
pub(super) const BATCH: usize = 128;
/// The largest number of scalars in a contribution that a batch can store.
pub(super) const MOST_SCALARS: usize = 4;

/// The contributions, with a separate row for each scalar. Interleaved stores would fail the
/// compiler's overlap test.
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

    /// Returns the contribution at position `number`.
    ///
    /// # Safety
    ///
    /// `set` must have been called with the same `number`.
    #[inline(always)]
    pub(super) unsafe fn get(&self, number: usize) -> T {
        let mut row = 0;
        T::from_words(&mut || {
            row += 1;
            // SAFETY: the caller guarantees that `set` has written this position, and `from_words`
            // reads as many words as `to_words` wrote.
            unsafe { self.0[row - 1][number].assume_init() }
        })
    }
}
