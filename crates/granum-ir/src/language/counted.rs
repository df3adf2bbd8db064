//! The iterator that a native body uses for a `for` loop over an inclusive or a stepped range.
//!
//! The standard library's iterators for such ranges carry state flags. Those keep the compiler from
//! computing the loop's trip count, and therefore from unrolling or vectorising the loop.

use std::ops::Range;

use crate::Integer;

/// The integers from `first` to `last` inclusive, `step` apart.
#[derive(Clone, Copy, Debug)]
pub struct Counted<I> {
    first: I,
    last: I,
    nonempty: bool,
    step: u64,
    descending: bool,
}

impl<I: Integer> Counted<I> {
    /// `start..end`.
    #[inline(always)]
    pub fn half_open(Range { start, end }: Range<I>) -> Self {
        Self { nonempty: start < end, ..Self::closed(start..end.wrapping_sub(I::ONE)) }
    }

    /// `start..=end`.
    #[inline(always)]
    pub fn closed(Range { start, end }: Range<I>) -> Self {
        Self { first: start, last: end, nonempty: start <= end, step: 1, descending: false }
    }

    /// `.rev()`.
    #[inline(always)]
    #[must_use]
    pub fn rev(self) -> Self {
        Self { first: self.last, last: self.first, descending: !self.descending, ..self }
    }

    /// `.step_by(step)`, on a range that has no step yet.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn step_by(self, step: usize) -> Self {
        assert!(step != 0);
        let step = step as u64;
        let beyond = I::from_word(self.distance() % step);
        let last = if self.descending {
            self.last.wrapping_add(beyond)
        } else {
            self.last.wrapping_sub(beyond)
        };
        Self { last, step, ..self }
    }

    /// Returns the distance from `first` to `last`, in the direction of the loop.
    #[inline(always)]
    fn distance(self) -> u64 {
        let rise = self.last.to_word().wrapping_sub(self.first.to_word());
        if self.descending { rise.wrapping_neg() } else { rise }
    }
}

impl<I: Integer> IntoIterator for Counted<I> {
    type Item = I;
    type IntoIter = Rounds<I>;

    #[inline(always)]
    fn into_iter(self) -> Rounds<I> {
        // The count saturates only for a loop over all 2^64 values. That loop loses its last
        // iteration, which it would take centuries to reach.
        let left = if self.nonempty { (self.distance() / self.step).saturating_add(1) } else { 0 };
        let step = if self.descending { self.step.wrapping_neg() } else { self.step };
        Rounds { next: self.first, step: I::from_word(step), left }
    }
}

/// The remaining iterations of a [`Counted`] loop.
#[derive(Debug)]
pub struct Rounds<I> {
    next: I,
    step: I,
    left: u64,
}

impl<I: Integer> Iterator for Rounds<I> {
    type Item = I;

    #[inline(always)]
    fn next(&mut self) -> Option<I> {
        if self.left == 0 {
            return None;
        }
        let value = self.next;
        self.next = value.wrapping_add(self.step);
        self.left -= 1;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::Counted;

    #[test]
    fn every_range_of_a_byte_gives_what_the_standard_library_gives() {
        let ends = [i8::MIN, -127, -3, 0, 1, 4, 126, i8::MAX];
        for (start, end) in ends.into_iter().flat_map(|start| ends.map(|end| (start, end))) {
            let closed = Counted::closed(start..end);
            assert!(closed.into_iter().eq(start..=end));
            assert!(closed.rev().into_iter().eq((start..=end).rev()));
            for step in [1, 2, 3, 127, 128, 255, 256, usize::MAX] {
                let open = Counted::half_open(start..end);
                assert!(open.step_by(step).into_iter().eq((start..end).step_by(step)));
                assert!(
                    closed.rev().step_by(step).into_iter().eq((start..=end).rev().step_by(step))
                );
                assert!(
                    closed.step_by(step).rev().into_iter().eq((start..=end).step_by(step).rev())
                );
            }
        }
    }

    #[test]
    fn a_range_of_all_values_starts_and_steps_rightly() {
        let all = Counted::closed(0..u64::MAX);
        assert!(all.rev().into_iter().take(2).eq([u64::MAX, u64::MAX - 1]));
        assert!(all.step_by(usize::MAX).into_iter().eq([0, u64::MAX]));
    }
}
