//! Divides a range of one or more dimensions into tiles, which groups run, and into the small
//! blocks of items that coarsened threads run.
//!
//! A thread's linear index is a mixed-radix number, in the way that a time in seconds splits into
//! hours, minutes and seconds. It has two digits for each dimension. The low digits are the
//! thread's coordinates within its tile, and their radices are the tile's shape. The high digits
//! are the tile's coordinates, and their radices are the numbers of tiles. The host computes the
//! radices here, and `items.rs` prints the code that extracts the digits.
//!
//! A *row* runs along the fastest dimension.

use granum_ir::Traversal;
use granum_passes::Coarsening;

/// The rows of tiles start at indices that are multiples of this. Sixteen `f64` fill one cache
/// line.
const ALIGNMENT: usize = 16;
/// When items are spread, a row of at least this many threads is rounded up to whole cache lines.
/// In so long a row, the rounding leaves only a small fraction of the threads short of an item.
const LONG_ROW: usize = 1 << 14;
/// A range with fewer items than this needs one thread per item to fill a large GPU.
const LARGE_BOX: usize = 1 << 20;

/// How a kernel's items are assigned to its threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// The order of the dimensions within a tile.
    pub(crate) traversal: Traversal,
    /// The dimensions in the order in which the tiles are numbered, fastest first.
    pub(crate) order: [u8; 6],
    /// The number of threads of a tile along each dimension, if the range is large enough.
    pub(crate) shape: [usize; 6],
    /// The number of items that a thread runs along each dimension (thread coarsening).
    pub(crate) items: [usize; 6],
    /// Whether a thread's items along the fastest dimension are *spread*: spaced evenly across the
    /// range, instead of adjacent.
    pub(crate) is_spread: bool,
    /// Whether threads are coarsened only in ranges of at least [`LARGE_BOX`] items.
    pub(crate) is_for_large_boxes: bool,
}

/// The tiles that cover the range of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The number of threads, including those that fall beyond the edges of the range.
    pub count: usize,
    /// The radix of each digit of a thread's linear index, lowest digit first.
    pub radices: [usize; 12],
    /// How many indices before the start of the range the tiles begin along the fastest dimension,
    /// so that their rows are aligned.
    pub lead: usize,
    /// The distance between a thread's items along the fastest dimension, or zero if each thread runs one item.
    pub spacing: usize,
}

impl Tiling {
    /// The tiling that is equivalent to having no tiles: each tile is one thread with one item.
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

    /// The dimension that each digit of a thread's linear index belongs to, lowest digit first.
    pub(crate) fn digits(&self) -> impl Iterator<Item = usize> + use<> {
        let rank = self.rank();
        let within = self.traversal.order.into_iter().take(rank);
        within.chain(self.order.into_iter().take(rank)).map(usize::from)
    }

    /// The thread coarsening of this tiling, or `None` if each thread runs one item.
    pub(crate) fn coarsening(&self) -> Option<Coarsening> {
        let spread = self.is_spread.then(|| self.fastest());
        (self.items != [1; 6]).then_some(Coarsening { items: self.items, spread })
    }

    /// For each dimension, a number that is known to divide the index of a coarsened thread's first
    /// item. Wide accesses rely on this alignment.
    pub(crate) fn multiples(&self) -> [usize; 6] {
        let mut multiples = [1; 6];
        let items = self.items[self.fastest()];
        if !self.is_spread && items.is_power_of_two() {
            multiples[self.fastest()] = items;
        }
        multiples
    }

    /// Computes the tiles that cover a range with these first indices and extents.
    ///
    /// If the launch is `narrow`, which means that it has fewer than 2³¹ items, it also gets fewer
    /// than 2³¹ threads. When tiles would need too many threads, each item gets one thread instead.
    pub fn cover(&self, firsts: &[u64; 6], extents: &[usize; 6], narrow: bool) -> Tiles {
        // The code of a coarsened thread computes its indices in 32 bits.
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

    /// Computes the tiles for a range whose fastest dimension starts at the index `first`.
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
        // Evening out the tile sizes leaves fewer threads idle at the edge. The fastest dimension
        // is left alone, so that rows still cover whole cache lines.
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

    /// Whether every thread has either all of its items or none, so that the kernel needs no code
    /// for incomplete blocks.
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
