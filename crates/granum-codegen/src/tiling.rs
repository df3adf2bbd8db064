//! Chooses the tiles in which a GPU runs a box, from the elements that its items touch.
//!
//! This is the one place that decides it. A group of threads runs one tile, and its threads share a
//! cache. So the tile is the shape whose items together touch the fewest lines of that cache. If no
//! shape saves much, the items run in the order of their numbers. An explicit tile is always kept.

use granum_ir::{Kernel, Traversal, Variant};
use granum_passes::{Axis, Footprint, footprints};

/// The bytes in a line of a GPU's first cache.
const LINE: f64 = 128.0;
/// The fewest neighbouring items in a tile, which is one warp.
const SHORTEST_ROW: usize = 32;
/// Rows of tiles start at multiples of this index, which is one line of `f64`.
const ALIGNMENT: usize = 16;
/// A tile with shorter rows must touch at most this share of the lines that one with longer rows
/// does. Memory delivers long runs faster.
const SHORTER_ROWS: f64 = 0.95;
/// A tile must touch at most this share of the lines that a plain row of items does. Finding an
/// item in a tile takes more instructions.
const WORTHWHILE: f64 = 0.8;
/// The most items along the slowest dimension that one thread of a stencil runs (thread
/// coarsening), so that it keeps their shared neighbours in registers.
const MOST_COARSENING: usize = 6;
/// The most operations in those items together. On an H100 a longer thread loses more by waiting
/// for one item after another than it saves in loads.
const COARSENED_LENGTH: usize = 200;
/// A box of fewer items needs a thread for each, to fill a large GPU.
const LARGE_BOX: usize = 1 << 20;

/// How a kernel's boxes are cut into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The order of the dimensions, within a tile and among the tiles.
    pub(crate) traversal: Traversal,
    /// The threads of a tile along each dimension, where the box is large enough.
    shape: [usize; 6],
    /// The most items that a thread runs along the slowest dimension.
    pub(crate) coarsening: usize,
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
    /// The items that each thread runs along the slowest dimension.
    pub steps: usize,
}

impl Tiling {
    /// The tiling for groups of this many threads, if tiles help a kernel whose item has `length` operations.
    pub(crate) fn choose(
        kernel: &Kernel,
        variant: &Variant,
        threads: usize,
        length: usize,
    ) -> Option<Self> {
        let rank = usize::from(variant.traversal.rank);
        if rank == 1 || variant.traversal.tiled || threads < SHORTEST_ROW {
            return None;
        }
        let order = variant.traversal.order;
        let fastest = usize::from(order[0]);
        let slowest = usize::from(order[rank - 1]);
        let footprints = footprints(kernel);
        let has_neighbours = |axis: &Axis| matches!(*axis, Axis::Shifted { component, low, high } if component == slowest && high > low);
        let is_stencil =
            footprints.iter().any(|footprint| footprint.axes.iter().any(has_neighbours));
        let coarsening = if is_stencil {
            (COARSENED_LENGTH / length.max(1)).clamp(1, MOST_COARSENING)
        } else {
            1
        };
        let lines_per_item = |mut items: [usize; 6], coarsening: usize| {
            items[slowest] *= coarsening;
            let lines: f64 =
                footprints.iter().map(|footprint| lines(kernel, variant, footprint, &items)).sum();
            lines / coarsening as f64
        };

        let mut row = [1; 6];
        row[fastest] = threads;
        let mut best = (row, lines_per_item(row, coarsening));
        each_shape([1; 6], &order[..rank], threads, &mut |shape| {
            let lines = lines_per_item(shape, coarsening);
            if shape[fastest] >= SHORTEST_ROW && lines < SHORTER_ROWS * best.1 {
                best = (shape, lines);
            }
        });
        let traversal = Traversal { tiled: true, ..variant.traversal };
        let tiling = Self { traversal, shape: best.0, coarsening };
        (best.1 <= WORTHWHILE * lines_per_item(row, 1)).then_some(tiling)
    }

    /// The tiles of a box with these first indices and extents. They have at most `most` threads if the box has at most as many items.
    pub fn cover(&self, firsts: &[u64; 6], extents: &[usize; 6], most: usize) -> Tiles {
        let fastest = usize::from(self.traversal.order[0]);
        let items: usize = extents.iter().product();
        let is_wide = extents[fastest] >= 2 * self.shape[fastest];
        let lead = if is_wide { firsts[fastest] as usize % ALIGNMENT } else { 0 };
        let steps =
            if items >= LARGE_BOX { self.coarsening.min(extents[self.slowest()]) } else { 1 };
        let mut shape = self.shape;
        if !is_wide {
            shape[fastest] = extents[fastest];
        }
        let tiles = self.tiles(shape, *extents, lead, steps);
        if tiles.count <= most { tiles } else { self.tiles([1; 6], *extents, 0, 1) }
    }

    fn tiles(
        &self,
        mut shape: [usize; 6],
        mut extents: [usize; 6],
        lead: usize,
        steps: usize,
    ) -> Tiles {
        extents[usize::from(self.traversal.order[0])] += lead;
        extents[self.slowest()] = extents[self.slowest()].div_ceil(steps);
        let counts: [usize; 6] =
            std::array::from_fn(|dimension| extents[dimension].div_ceil(shape[dimension]));
        // Tiles of equal sizes leave fewer threads idle at the edge. Rows keep their whole lines.
        for dimension in
            self.traversal.order[1..self.rank()].iter().map(|dimension| usize::from(*dimension))
        {
            shape[dimension] = extents[dimension].div_ceil(counts[dimension]);
        }
        let mut radices = [1; 12];
        for (digit, dimension) in self.traversal.digits().enumerate() {
            radices[digit] = if digit < self.rank() { shape[dimension] } else { counts[dimension] };
        }
        Tiles { count: radices.into_iter().fold(1, usize::saturating_mul), radices, lead, steps }
    }

    fn rank(&self) -> usize {
        self.traversal.rank.into()
    }

    fn slowest(&self) -> usize {
        self.traversal.order[self.rank() - 1].into()
    }
}

/// Visits each way to spread `threads`, a power of two, over some dimensions. Longer rows come first.
fn each_shape(
    mut shape: [usize; 6],
    dimensions: &[u8],
    threads: usize,
    visit: &mut impl FnMut([usize; 6]),
) {
    let Some((first, rest)) = dimensions.split_first() else {
        if threads == 1 {
            visit(shape);
        }
        return;
    };
    for power in (0..=threads.ilog2()).rev() {
        shape[usize::from(*first)] = 1 << power;
        each_shape(shape, rest, threads >> power, visit);
    }
}

/// About how many lines the items of a tile touch through one footprint.
fn lines(kernel: &Kernel, variant: &Variant, footprint: &Footprint, items: &[usize; 6]) -> f64 {
    let unit_stride = variant.views[footprint.view.0].unit_stride.map(usize::from);
    let share = (kernel.views[footprint.view.0].size as f64 / LINE).min(1.0);
    let mut counted = 0;
    let mut lines = footprint.rounds;
    for (dimension, axis) in footprint.axes.iter().enumerate() {
        // Two indices that follow the same component, as on a diagonal, do not multiply.
        let fresh = components(axis) & !counted;
        counted |= fresh;
        let spread: usize = (0..6)
            .filter(|component| fresh >> component & 1 == 1)
            .map(|component| items[component])
            .product();
        let halo = if let Axis::Shifted { low, high, .. } = axis {
            *high as f64 - *low as f64
        } else {
            0.0
        };
        lines *= match axis {
            _ if unit_stride != Some(dimension) => spread as f64 + halo,
            // The rounds of a loop, or the other constants, use up the rest of each line.
            Axis::Fixed(_) | Axis::Other { components: 0, .. } => share,
            _ => (spread as f64 * share).ceil() + 2.0 * (halo / 2.0 * share).ceil(),
        };
    }
    lines
}

/// A bit for each component of the item's index that an axis depends on.
fn components(axis: &Axis) -> u8 {
    match *axis {
        Axis::Shifted { component, .. } => 1 << component,
        Axis::Fixed(_) => 0,
        Axis::Other { components, .. } => components,
    }
}
