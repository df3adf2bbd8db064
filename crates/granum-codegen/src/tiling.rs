//! Cuts a range or a box into the tiles that groups run, and the small boxes that threads run.

use granum_ir::Traversal;
use granum_passes::Coarsening;

/// Rows of tiles start at multiples of this index, which is one line of `f64`.
const ALIGNMENT: usize = 16;
/// A row of so many threads is rounded up to whole lines, which leaves few of them short of an item.
const LONG_ROW: usize = 1 << 14;
/// A box of fewer items needs a thread for each, to fill a large GPU.
const LARGE_BOX: usize = 1 << 20;

/// How a kernel's items are given to its threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// The order of the dimensions within a tile.
    pub(crate) traversal: Traversal,
    /// The dimensions in the order in which the tiles are numbered, fastest first.
    pub(crate) order: [u8; 6],
    /// The threads of a tile along each dimension, where the box is large enough.
    pub(crate) shape: [usize; 6],
    /// The items that a thread runs along each dimension.
    pub(crate) items: [usize; 6],
    /// Whether a thread's items along the fastest dimension lie an equal share of the box apart, and not side by side.
    pub(crate) is_spread: bool,
    /// Whether a thread runs several items only in a large box.
    pub(crate) is_for_large_boxes: bool,
}

/// The tiles of one box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The number of threads, with those beyond the edges of the box.
    pub count: usize,
    /// The radix of each digit of a thread's number.
    pub radices: [usize; 12],
    /// How far before the box the tiles start, along the fastest dimension.
    pub lead: usize,
    /// The distance between a thread's items along the fastest dimension, or zero if each thread runs one item.
    pub spacing: usize,
}

impl Tiling {
    /// The tiling in which each thread is a tile of one item.
    pub(crate) fn flat(traversal: Traversal) -> Self {
        Self {
            traversal: Traversal { tiled: true, ..traversal },
            order: traversal.order,
            shape: [1; 6],
            items: [1; 6],
            is_spread: false,
            is_for_large_boxes: false,
        }
    }

    /// The dimension of each digit of a thread's number, fastest first.
    pub(crate) fn digits(&self) -> impl Iterator<Item = usize> + use<> {
        let rank = self.rank();
        let within = self.traversal.order.into_iter().take(rank);
        within.chain(self.order.into_iter().take(rank)).map(usize::from)
    }

    /// The items of a thread, if there are several.
    pub(crate) fn coarsening(&self) -> Option<Coarsening> {
        let spread = self.is_spread.then(|| self.fastest());
        (self.items != [1; 6]).then_some(Coarsening { items: self.items, spread })
    }

    /// What each component of the index of a thread's first item is a multiple of, if it runs several.
    pub(crate) fn multiples(&self) -> [usize; 6] {
        let mut multiples = [1; 6];
        let items = self.items[self.fastest()];
        if !self.is_spread && items.is_power_of_two() {
            multiples[self.fastest()] = items;
        }
        multiples
    }

    /// The tiles of a box with these first indices and extents. If its items are `narrow`, which
    /// is fewer than 2³¹, so are their threads.
    pub fn cover(&self, firsts: &[u64; 6], extents: &[usize; 6], narrow: bool) -> Tiles {
        // The code for several items counts their indices in 32 bits.
        let has_room = |dimension: usize| {
            let first = firsts[dimension] as i64 as i128;
            let fits = |index: i128| i32::try_from(index).is_ok();
            self.items[dimension] == 1
                || extents[dimension] >= self.items[dimension]
                    && fits(first)
                    && fits(first + extents[dimension] as i128)
        };
        let is_large = extents.iter().product::<usize>() >= LARGE_BOX;
        let is_coarsened =
            self.items != [1; 6] && (is_large || !self.is_for_large_boxes) && (0..6).all(has_room);
        let tiles = self.tiles(firsts[self.fastest()], *extents, is_coarsened);
        if tiles.count <= if narrow { i32::MAX as usize } else { isize::MAX as usize } {
            return tiles;
        }
        Self { shape: [1; 6], ..*self }.tiles(0, *extents, false)
    }

    fn tiles(&self, first: u64, mut extents: [usize; 6], is_coarsened: bool) -> Tiles {
        let fastest = self.fastest();
        let items = if is_coarsened { self.items } else { [1; 6] };
        let is_spread = is_coarsened && self.is_spread;
        let mut shape = self.shape;
        let has_rows = shape[fastest] > 1;
        let is_wide = extents[fastest] >= 2 * shape[fastest] * items[fastest];
        let multiple = if is_coarsened { self.multiples()[fastest] } else { 1 };
        let is_aligned = has_rows && is_wide && !is_spread;
        let lead = first as usize % if is_aligned { multiple.max(ALIGNMENT) } else { multiple };
        extents[fastest] += lead;
        let mut threads: [usize; 6] = std::array::from_fn(|d| extents[d].div_ceil(items[d]));
        if is_spread && threads[fastest] >= LONG_ROW {
            threads[fastest] = threads[fastest].next_multiple_of(2 * ALIGNMENT);
        }
        let spacing = if is_spread { threads[fastest] } else { is_coarsened.into() };
        if has_rows && !is_wide {
            shape[fastest] = threads[fastest];
        }
        let counts: [usize; 6] = std::array::from_fn(|d| threads[d].div_ceil(shape[d]));
        // Tiles of equal sizes leave fewer threads idle at the edge. Rows keep their whole lines.
        for dimension in (0..self.rank()).filter(|dimension| *dimension != fastest) {
            shape[dimension] = threads[dimension].div_ceil(counts[dimension]);
        }
        let mut radices = [1; 12];
        for (digit, dimension) in self.digits().enumerate() {
            radices[digit] = if digit < self.rank() { shape[dimension] } else { counts[dimension] };
        }
        let count = radices.into_iter().fold(1, usize::saturating_mul);
        Tiles { count, radices, lead, spacing }
    }

    /// Whether each thread of these tiles has either all its items or none.
    pub(crate) fn is_whole(&self, tiles: &Tiles, extents: &[usize; 6]) -> bool {
        let divides = |dimension: usize| match self.items[dimension] {
            items if dimension != self.fastest() => extents[dimension].is_multiple_of(items),
            items if self.is_spread => items * tiles.spacing == extents[dimension],
            items => extents[dimension].is_multiple_of(items) && tiles.lead.is_multiple_of(items),
        };
        tiles.spacing > 0 && (0..6).all(divides)
    }

    pub(crate) fn rank(&self) -> usize {
        self.traversal.rank.into()
    }

    pub(crate) fn fastest(&self) -> usize {
        self.traversal.order[0].into()
    }
}

#[cfg(test)]
mod tests;
