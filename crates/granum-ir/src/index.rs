//! What picks one element of a View.

use crate::Integer;

/// Repeats a block for each dimension below a constant rank, and below 8, which is the most.
///
/// A debug build would run a loop as it is written, at several times the cost. A release build
/// would unroll it only after it has decided which variables stay in memory.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_dimension {
    ($dimension:ident < $rank:expr => $body:block) => {
        $crate::for_each_dimension!($dimension, $rank, $body, 0 1 2 3 4 5 6 7)
    };
    ($dimension:ident, $rank:expr, $body:block, $($number:literal)*) => {{$(
        #[allow(unconditional_panic, clippy::out_of_bounds_indexing)]
        if const { $number < $rank } {
            const $dimension: usize = $number;
            $body
        }
    )*}};
}

/// An index into a View of rank `R`: an array of any integer type, or for rank 1 a number.
///
/// # Safety
///
/// Granum alone implements this: checks are skipped on its word.
#[diagnostic::on_unimplemented(
    message = "this is not an index into a View of rank {R}",
    label = "expected {R} integer(s), as in `x[i]`, `u[[i, j]]` or `scalar[[]]`"
)]
pub unsafe trait ViewIndex<const R: usize>: Copy {
    /// Whether its first bytes are its components, as `R` words.
    #[doc(hidden)]
    const IN_WORDS: bool = false;

    /// Whether it is made of a signed type.
    #[doc(hidden)]
    const SIGNED: bool = false;

    #[doc(hidden)]
    fn position(self) -> Position<R>;
}

/// An index with its type erased.
#[derive(Clone, Copy, Debug)]
pub struct Position<const R: usize> {
    /// Extended by their sign, so that a negative one lies beyond every extent.
    pub components: [usize; R],
    /// Whether they were of a signed type.
    pub signed: bool,
    /// How many components, from the first, are the index of the running item.
    pub at_item: usize,
}

impl<const R: usize> Position<R> {
    /// How far one component lies after `origin`. One that lies before it is beyond every extent.
    #[inline(always)]
    pub fn steps_from(&self, origin: isize, dimension: usize) -> usize {
        let component = self.components[dimension];
        if origin < 0 && !self.signed && (component as isize) < 0 {
            return usize::MAX;
        }
        component.wrapping_sub(origin as usize)
    }
}

// SAFETY: it does not claim to be the item's index, and integers of a word's size are words.
#[diagnostic::do_not_recommend]
unsafe impl<I: Integer> ViewIndex<1> for I {
    const IN_WORDS: bool = size_of::<I>() == size_of::<usize>();
    const SIGNED: bool = I::TYPE.is_signed();

    #[inline(always)]
    fn position(self) -> Position<1> {
        Position {
            components: [self.to_word() as usize],
            signed: const { I::TYPE.is_signed() },
            at_item: 0,
        }
    }
}

// SAFETY: it does not claim to be the item's index, and integers of a word's size are words.
#[diagnostic::do_not_recommend]
unsafe impl<I: Integer, const R: usize> ViewIndex<R> for [I; R] {
    const IN_WORDS: bool = size_of::<I>() == size_of::<usize>();
    const SIGNED: bool = I::TYPE.is_signed();

    #[inline(always)]
    fn position(self) -> Position<R> {
        /// A conversion that is free in a debug build too.
        union Words<I: Copy, const R: usize> {
            indices: [I; R],
            components: [usize; R],
        }

        let components = if const { size_of::<I>() == size_of::<usize>() } {
            // SAFETY: both fields are `R` integers of the same size.
            unsafe { Words { indices: self }.components }
        } else {
            let mut components = [0; R];
            for_each_dimension!(D < R => { components[D] = self[D].to_word() as usize });
            components
        };
        Position { components, signed: const { I::TYPE.is_signed() }, at_item: 0 }
    }
}
