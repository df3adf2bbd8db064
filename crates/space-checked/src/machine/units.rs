//! Bit sets of the units of a group, which serve as the interpreter's execution masks.

use std::cell::Cell;
use std::ops::{BitAnd, BitOr, Range, Sub};

use crate::group::MOST_UNITS;

const WORDS: usize = MOST_UNITS / 64;

/// A set of units, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Units([u64; WORDS]);

impl Units {
    /// Returns the set of the first `count` units.
    pub(super) fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| {
            !u64::MAX.unbounded_shl(count.saturating_sub(64 * word) as u32)
        }))
    }

    /// Returns the units of `span` whose word in `row`, a register of `bool`s, is one.
    pub(super) fn where_set(row: &[Cell<u64>], span: Range<usize>) -> Self {
        let mut units = Self::default();
        for (word, bits) in units.0.iter_mut().enumerate() {
            let start = span.start.max(64 * word);
            let end = span.end.min(64 * word + 64).max(start);
            let flags = row.get(start..end).unwrap_or_default().iter().rev();
            *bits = flags.fold(0, |bits, flag| bits << 1 | flag.get() & 1) << (start % 64);
        }
        units
    }

    /// Returns the units of this set for which `test` is true.
    #[inline(always)]
    pub(super) fn filtered(self, mut test: impl FnMut(usize) -> bool) -> Self {
        let mut kept = Self::default();
        for (word, mut bits) in self.0.into_iter().enumerate() {
            while bits != 0 {
                let bit = bits.trailing_zeros();
                kept.0[word] |= u64::from(test(64 * word + bit as usize)) << bit;
                bits &= bits - 1;
            }
        }
        kept
    }

    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub(super) fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Returns the range from the lowest unit of the set to the highest.
    pub(super) fn span(self) -> Range<usize> {
        let Some(last) = self.0.iter().rposition(|word| *word != 0) else { return 0..0 };
        let start = self.into_iter().next().unwrap_or(0);
        start..64 * last + 64 - self.0[last].leading_zeros() as usize
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl BitOr for Units {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |own, other| own | other)
    }
}

impl BitAnd for Units {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |own, other| own & other)
    }
}

impl Sub for Units {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |own, other| own & !other)
    }
}

impl IntoIterator for Units {
    type Item = usize;
    type IntoIter = Members;

    fn into_iter(self) -> Members {
        Members { units: self, word: 0, bits: self.0[0] }
    }
}

/// An iterator over a set's units, in ascending order.
pub(super) struct Members {
    units: Units,
    word: usize,
    /// The bits of the current word that have not been visited yet.
    bits: u64,
}

impl Iterator for Members {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.word += 1;
            self.bits = *self.units.0.get(self.word)?;
        }
        let bit = self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(64 * self.word + bit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_has_the_units_that_it_was_made_of() {
        for count in [0, 1, 63, 64, 65, 200, MOST_UNITS] {
            assert!(Units::first(count).into_iter().eq(0..count));
        }
        let row: Vec<_> = (0..200).map(|unit| Cell::new(u64::from(unit % 61 == 2))).collect();
        let units = Units::where_set(&row, 3..185);
        assert_eq!(units.into_iter().collect::<Vec<_>>(), [63, 124]);
        assert_eq!(units.span(), 63..125);
        assert_eq!(Units::first(130).filtered(|unit| unit > 3 && unit % 61 == 2), units);
    }
}
