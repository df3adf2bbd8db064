//! Cuts a range or a box into the tiles that groups run, and the small boxes that threads run.

use granum_ir::Traversal;
use granum_passes::Coarsening;

/// Rows of tiles start at multiples of this index, which is one line of `f64`.
const ALIGNMENT: usize = 16;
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
    /// Whether a thread's items along the fastest dimension lie a tile's row apart, and not side by side.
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
    /// Whether each thread runs several items.
    pub is_coarsened: bool,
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
        let mut spacing = [1; 6];
        if self.is_spread {
            spacing[self.fastest()] = self.shape[self.fastest()];
        }
        (self.items != [1; 6]).then_some(Coarsening { items: self.items, spacing })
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
        let mut shape = self.shape;
        let has_rows = shape[fastest] > 1;
        let is_wide = extents[fastest] >= 2 * shape[fastest] * items[fastest];
        let multiple = if is_coarsened { self.multiples()[fastest] } else { 1 };
        let alignment = if has_rows && is_wide { multiple.max(ALIGNMENT) } else { multiple };
        let lead = first as usize % alignment;
        extents[fastest] += lead;
        let threads: [usize; 6] = std::array::from_fn(|d| extents[d].div_ceil(items[d]));
        if has_rows && !is_wide && !(self.is_spread && is_coarsened) {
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
        Tiles { count, radices, lead, is_coarsened }
    }

    /// Whether each thread of these tiles has either all its items or none.
    pub(crate) fn is_whole(&self, tiles: &Tiles, extents: &[usize; 6]) -> bool {
        let Some(Coarsening { items, spacing }) = self.coarsening() else { return false };
        let divides = |dimension: usize| {
            let span = items[dimension] * spacing[dimension];
            let lead = if dimension == self.fastest() { tiles.lead } else { 0 };
            items[dimension] == 1
                || extents[dimension].is_multiple_of(span) && lead.is_multiple_of(span)
        };
        tiles.is_coarsened && (0..6).all(divides)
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
