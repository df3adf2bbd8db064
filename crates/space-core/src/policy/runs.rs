//! Splits a range of linear indices into runs: blocks of work items that the host covers with plain
//! nested loops.

use std::mem::take;
use std::ops::Range;

use granum_ir::Traversal;

use super::Items;

/// A rectangular block of items in the three fastest dimensions. It consists of planes, which
/// consist of rows.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// The index of the first item.
    pub(crate) first: [usize; 6],
    /// The number of items in a row, of rows in a plane, and of planes. No count is zero.
    pub(crate) counts: [usize; 3],
}

/// An iterator over the runs that make up a range of linear indices.
pub(crate) struct Runs<'a> {
    pub(crate) items: &'a Items,
    traversal: Traversal,
    /// The mixed-radix digits of the next linear index, least significant first. Incrementing them
    /// saves a division for each digit.
    digits: [usize; 12],
    left: usize,
}

impl<'a> Runs<'a> {
    #[inline]
    pub(crate) fn new(items: &'a Items, traversal: Traversal, numbers: Range<usize>) -> Self {
        let mut digits = [0; 12];
        let mut rest = numbers.start;
        for (digit, &radix) in digits.iter_mut().zip(&items.radices) {
            if rest < radix {
                *digit = rest;
                break;
            }
            *digit = rest % radix;
            rest /= radix;
        }
        Self { items, traversal, digits, left: numbers.len() }
    }

    /// Returns what is added to an index to move to the next item of a row, to the next row and to
    /// the next plane.
    pub(crate) fn moves(&self) -> [[usize; 6]; 3] {
        let mut moves = [[0; 6]; 3];
        for (step, dimension) in moves.iter_mut().zip(self.traversal.order) {
            step[usize::from(dimension)] = self.items.step as usize;
        }
        moves
    }

    /// Returns the number of steps from the launch's first item to the next item, in each
    /// dimension.
    fn steps(&self) -> [usize; 6] {
        let rank = usize::from(self.traversal.rank);
        let mut steps = [0; 6];
        for (place, &dimension) in self.traversal.order[..rank].iter().enumerate() {
            // Without tiles, the digits beyond the rank are zero.
            let tile_start = self.digits[rank + place] * self.items.radices[place];
            steps[usize::from(dimension)] = tile_start + self.digits[place];
        }
        steps
    }

    /// Consumes the rest of a row, or as many whole rows or whole planes as form one block. Returns
    /// the counts of that block.
    fn take_box(&mut self) -> [usize; 3] {
        let radices = &self.items.radices;
        let places = usize::from(self.traversal.rank).min(3);
        let mut counts = [1; 3];
        let mut size = 1;
        let mut place = 0;
        loop {
            counts[place] = radices[place] - self.digits[place];
            if size * counts[place] > self.left {
                counts[place] = self.left / size;
            }
            size *= counts[place];
            if counts[place] < radices[place] || place + 1 == places {
                break;
            }
            place += 1;
        }
        self.left -= size;
        self.digits[place] += counts[place];
        while self.left > 0 && self.digits[place] == radices[place] {
            self.digits[place] = 0;
            place += 1;
            self.digits[place] += 1;
        }
        counts
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    #[inline(never)]
    fn next(&mut self) -> Option<Run> {
        let Items { firsts, extents, step, .. } = self.items;
        if self.traversal.rank == 1 && self.left > 0 {
            // A range of rank 1 is a single row. This shortcut spares a small launch the counting
            // below.
            let first =
                (firsts[0] as usize).wrapping_add(self.digits[0].wrapping_mul(*step as usize));
            return Some(Run {
                first: [first, 0, 0, 0, 0, 0],
                counts: [take(&mut self.left), 1, 1],
            });
        }
        while self.left > 0 {
            let steps = self.steps();
            let mut counts = self.take_box();
            // A tile at the edge of the range is padded with linear indices that are not items.
            if steps.iter().zip(extents).any(|(steps, extent)| steps >= extent) {
                continue;
            }
            for (count, dimension) in counts.iter_mut().zip(self.traversal.order.map(usize::from)) {
                *count = (extents[dimension] - steps[dimension]).min(*count);
            }
            let first = std::array::from_fn(|dimension| {
                (firsts[dimension] as usize)
                    .wrapping_add(steps[dimension].wrapping_mul(*step as usize))
            });
            return Some(Run { first, counts });
        }
        None
    }
}
