//! The types that can index one element of a View.

use crate::Integer;

/// Repeats a block for each dimension below a constant rank. The highest rank is 8.
///
/// The macro replaces a `for` loop. A debug build would not unroll the loop, which would then cost
/// several times as much. A release build would unroll it only after deciding which variables stay
/// in memory.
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

/// An index into a View of rank `R`: an array of `R` integers of any one type. For rank 1, a bare
/// integer is an index too.
///
/// ```
/// use granum::prelude::*;
///
/// let exec = Threads::new()?;
/// let grid = View::<i32, 2, HostSpace>::builder("grid", [2, 2]).on(&exec).copied_from(&[1, 2, 3, 4])?;
/// let trace = exec.parallel_reduce("trace", 0..2u8, Sum, kernel!(|i| grid[[i, i]]))?;
/// assert_eq!(trace, 5);
/// # Ok::<(), Error>(())
/// ```
///
/// # Safety
///
/// Do not implement this trait outside Granum. The library trusts its hidden items: it skips the
/// bounds check of any component that is reported to be the running item's own index, and it reads
/// an index directly as `[usize; R]` if the type reports that layout.
#[diagnostic::on_unimplemented(
    message = "this is not an index into a View of rank {R}",
    label = "expected {R} integer(s), as in `x[i]`, `u[[i, j]]` or `scalar[[]]`"
)]
pub unsafe trait ViewIndex<const R: usize>: Copy {
    /// Whether the first bytes of the index are its components, laid out as `[usize; R]`.
    #[doc(hidden)]
    const IN_WORDS: bool = false;

    /// Whether the components have a signed type.
    #[doc(hidden)]
    const SIGNED: bool = false;

    #[doc(hidden)]
    fn position(self) -> Position<R>;
}

/// An index with its type erased.
#[derive(Clone, Copy, Debug)]
pub struct Position<const R: usize> {
    /// The components, sign-extended to `usize`, so that a negative one exceeds every extent.
    pub components: [usize; R],
    /// Whether the components had a signed type.
    pub signed: bool,
    /// How many leading components are known to be the index of the running item.
    pub at_item: usize,
}

impl<const R: usize> Position<R> {
    /// Returns the distance of one component from `origin`, the first index of its dimension. For a
    /// component below the origin, the result exceeds every extent.
    #[inline(always)]
    pub fn steps_from(&self, origin: isize, dimension: usize) -> usize {
        let component = self.components[dimension];
        if origin < 0 && !self.signed && (component as isize) < 0 {
            return usize::MAX;
        }
        component.wrapping_sub(origin as usize)
    }
}

// SAFETY: `position` reports `at_item: 0`, so no bounds check is skipped. `IN_WORDS` is true only
// if `I` is a primitive integer of the size of `usize`, which has the layout of `[usize; 1]`.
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

// SAFETY: `position` reports `at_item: 0`, so no bounds check is skipped. `IN_WORDS` is true only
// if `I` is a primitive integer of the size of `usize`, so that `[I; R]` has the layout of
// `[usize; R]`.
#[diagnostic::do_not_recommend]
unsafe impl<I: Integer, const R: usize> ViewIndex<R> for [I; R] {
    const IN_WORDS: bool = size_of::<I>() == size_of::<usize>();
    const SIGNED: bool = I::TYPE.is_signed();

    #[inline(always)]
    fn position(self) -> Position<R> {
        /// Converts the array without a function call, so that it costs nothing even in a debug
        /// build.
        union Words<I: Copy, const R: usize> {
            indices: [I; R],
            components: [usize; R],
        }

        let components = if const { size_of::<I>() == size_of::<usize>() } {
            // SAFETY: the field that is read must hold a valid value. In this branch `I` has the
            // size of `usize`, so both fields cover the same bytes, and any initialised bytes are a
            // valid `usize`.
            unsafe { Words { indices: self }.components }
        } else {
            let mut components = [0; R];
            for_each_dimension!(D < R => { components[D] = self[D].to_word() as usize });
            components
        };
        Position { components, signed: const { I::TYPE.is_signed() }, at_item: 0 }
    }
}
