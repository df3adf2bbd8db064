//! A checked policy, whose work items are numbered by a linear index.
//!
//! The linear index is a mixed-radix number: each digit counts along one dimension, and the digit's
//! radix is the number of values that it takes. A tiled policy has two digits for each dimension,
//! one for the position within a tile and one for the tile.

use std::array::from_fn;
use std::ops::Range;

use granum_ir::Traversal;

use super::{Domain, Run, Runs};
use crate::error::{Error, Result};

/// The work items of a launch, numbered in the order that its [`Traversal`] defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Items {
    /// The number of linear indices. It includes the padding of tiles that extend beyond the
    /// ranges.
    pub count: usize,
    /// The first index of each dimension, sign-extended to 64 bits.
    pub firsts: [u64; 6],
    /// Whether any first index is negative. If so, the index type is signed, and no index is 2^63
    /// or more.
    signed: bool,
    /// The number of indices in each dimension.
    pub extents: [usize; 6],
    /// The distance between the indices of a range of rank 1.
    pub step: u64,
    /// The radix of each digit of the linear index, least significant first.
    pub radices: [usize; 12],
}

impl Items {
    /// Checks the ranges of a policy and numbers its items. `order` lists the dimensions, fastest
    /// first.
    #[inline(always)]
    pub(crate) fn new(kernel: &str, domain: &Domain, order: [u8; 6]) -> Result<(Self, Traversal)> {
        let rank = domain.ranges.len();
        let mut items = Self {
            count: 1,
            signed: domain.ranges.iter().any(|range| range.start < 0),
            firsts: [0; 6],
            extents: [1; 6],
            step: domain.step,
            radices: [1; 12],
        };
        let too_many = |&Range { start, end }: &Range<i128>| Error::TooManyItems {
            kernel: kernel.to_owned(),
            start,
            end,
        };
        for (dimension, range @ &Range { start, end }) in domain.ranges.iter().enumerate() {
            if end < start {
                return Err(Error::ReversedRange { kernel: kernel.to_owned(), start, end });
            }
            let extent = if domain.step == 1 {
                end - start
            } else {
                (end - start + i128::from(domain.step) - 1) / i128::from(domain.step)
            };
            items.firsts[dimension] = start as u64;
            items.extents[dimension] =
                isize::try_from(extent).map_err(|_| too_many(range))? as usize;
        }
        if domain.tile.is_some_and(|tile| tile.contains(&0)) {
            return Err(Error::launch(kernel, "has a tile with an extent of zero"));
        }
        let extents = items.extents;
        let tile = domain.tile;
        let traversal = Traversal {
            rank: rank as u8,
            order,
            tiled: tile.is_some(),
            stepped: domain.step != 1,
            may_reorder: false,
        };
        if extents.contains(&0) {
            return Ok((Self { count: 0, ..items }, traversal));
        }
        for (digit, dimension) in traversal.digits().enumerate() {
            let extent = extents[dimension];
            items.radices[digit] = match tile {
                None => extent,
                Some(tile) if digit < rank => tile[dimension].min(extent),
                Some(_) => extent.div_ceil(items.radices[digit - rank]),
            };
            let count = items
                .count
                .checked_mul(items.radices[digit])
                .filter(|count| isize::try_from(*count).is_ok());
            items.count =
                count.ok_or_else(|| Error::launch(kernel, "has a box of 2^63 items or more"))?;
        }
        Ok((items, traversal))
    }

    /// Returns the index of each item, in the order of their linear indices. Components beyond the
    /// rank are zero.
    pub fn positions(&self, traversal: Traversal) -> impl Iterator<Item = [usize; 6]> {
        let runs = Runs::new(self, traversal, 0..self.count);
        let [along, to_next_row, to_next_plane] = runs.moves();
        let walk = |first: [usize; 6], by: [usize; 6], count: usize| {
            let at =
                move |steps: usize| from_fn(|d| first[d].wrapping_add(by[d].wrapping_mul(steps)));
            (0..count).map(at)
        };
        runs.flat_map(move |Run { first, counts: [length, rows, planes] }| {
            walk(first, to_next_plane, planes)
                .flat_map(move |plane| walk(plane, to_next_row, rows))
                .flat_map(move |row| walk(row, along, length))
        })
    }

    /// Returns the value of an index component that has been sign-extended to the 64-bit `word`.
    pub fn index(&self, word: u64) -> i128 {
        if self.signed { i128::from(word as i64) } else { word.into() }
    }

    /// Returns the first and the last index of a dimension.
    pub fn ends(&self, dimension: usize) -> (i128, i128) {
        let first = self.index(self.firsts[dimension]);
        (first, first + (self.extents[dimension] as i128 - 1) * i128::from(self.step))
    }
}
