//! The cost model: it estimates how much the items of a tile share, from the elements that they touch.
//!
//! A group of threads runs one tile, and its threads share a cache. So a good tile is one whose items
//! together touch few lines of that cache. One thread's items share its registers, so a good box of
//! those is one that makes few loads. The model picks a kernel's first schedule, and ranks the others.

use granum_ir::{Kernel, Traversal, Variant};
use granum_passes::{Axis, Footprint, footprints};

use crate::Tiling;

/// The bytes in a line of a GPU's first cache.
const LINE: f64 = 128.0;
/// The fewest neighbouring items in a first tile, which is one warp.
pub(crate) const SHORTEST_ROW: usize = 32;
/// A tile with shorter rows must touch at most this share of the lines that one with longer rows
/// does. Memory delivers long runs faster.
const SHORTER_ROWS: f64 = 0.95;
/// A tile must touch at most this share of the lines that a plain row of items does. Finding an
/// item in a tile takes more instructions.
pub(crate) const WORTHWHILE: f64 = 0.8;
/// The most items along the slowest dimension that one thread of a stencil runs at first, so that it
/// keeps their shared neighbours in registers.
pub(crate) const MOST_COARSENING: usize = 6;
/// The most operations in those items together. On an H100 a longer thread loses more by waiting
/// for one item after another than it saves in loads.
const COARSENED_LENGTH: usize = 200;
/// The items that a thread runs at first if they share the loads of a loop, and the most that they may
/// then load of what they would apart.
const SHARING_ITEMS: usize = 4;
const SHARED: f64 = 0.65;

/// How a kernel's items touch its Views.
#[derive(Clone, Debug)]
pub(crate) struct Reuse {
    traversal: Traversal,
    accesses: Vec<Accesses>,
}

#[derive(Clone, Debug)]
struct Accesses {
    footprint: Footprint,
    unit_stride: Option<usize>,
    /// The bytes of an element.
    size: usize,
}

impl Reuse {
    pub(crate) fn of(kernel: &Kernel, variant: &Variant) -> Self {
        let accesses = footprints(kernel).into_iter().map(|footprint| Accesses {
            unit_stride: variant.views[footprint.view.0].unit_stride.map(usize::from),
            size: kernel.views[footprint.view.0].size,
            footprint,
        });
        Self { traversal: variant.traversal, accesses: accesses.collect() }
    }

    /// The dimensions, fastest first.
    pub(crate) fn order(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        self.traversal.order.into_iter().take(self.traversal.rank.into()).map(usize::from)
    }

    pub(crate) fn fastest(&self) -> usize {
        self.traversal.order[0].into()
    }

    /// The first tiling for groups of this many threads, if tiles help a kernel whose item has
    /// `length` operations. If no shape saves much, the items run in the order of their numbers.
    pub(crate) fn first_tiling(
        &self,
        threads: usize,
        length: usize,
        may_coarsen: bool,
    ) -> Option<Tiling> {
        if self.traversal.rank == 1 || self.traversal.tiled || threads < SHORTEST_ROW {
            return None;
        }
        let items = if may_coarsen { self.first_items(length) } else { [1; 6] };
        let shape =
            self.best_shape(threads, items, |shape| shape[self.fastest()] >= SHORTEST_ROW)?;
        let is_worthwhile =
            self.lines(shape, items) <= WORTHWHILE * self.lines(self.row(threads), [1; 6]);
        is_worthwhile.then(|| Tiling {
            order: self.first_order(),
            shape,
            items,
            is_spread: items[self.fastest()] > 1,
            is_for_large_boxes: true,
            ..Tiling::flat(self.traversal)
        })
    }

    /// A short stencil keeps its neighbours along the slowest dimension in registers. A loop over
    /// Views that ignore some of the item's indices, as in a matrix product, shares its loads.
    fn first_items(&self, length: usize) -> [usize; 6] {
        let mut items = [1; 6];
        let slowest = self.order().next_back().unwrap_or(0);
        if self.has_neighbours(slowest) {
            items[slowest] = (COARSENED_LENGTH / length.max(1)).clamp(1, MOST_COARSENING);
            return items;
        }
        let is_shared = |shared: &[usize; 6]| self.loads(*shared) <= SHARED * self.loads(items);
        let loops = self.accesses.iter().any(|accesses| accesses.footprint.rounds > 1.0);
        let fastest_has_neighbours = self.has_neighbours(self.fastest());
        let counts =
            |d| if d == self.fastest() && fastest_has_neighbours { vec![1] } else { vec![1, 2, 4] };
        self.best_items(SHARING_ITEMS, counts).filter(|_| loops).filter(is_shared).unwrap_or(items)
    }

    /// The tiles are numbered first along the dimension that the largest View ignores, so that those
    /// which read the same part of it run together. A View that follows more indices is taken to be larger.
    fn first_order(&self) -> [u8; 6] {
        let largest_ignoring = |dimension: &usize| {
            let followed = self.accesses.iter().map(|accesses| {
                accesses.footprint.axes.iter().map(components).fold(0, |all, own| all | own)
            });
            followed.filter(|followed| followed >> dimension & 1 == 0).map(u8::count_ones).max()
        };
        // Of equals, the last is taken, which is the fastest.
        self.led_by(self.order().rev().max_by_key(largest_ignoring).unwrap_or(0))
    }

    /// The order of the dimensions, with one of them moved to the front.
    pub(crate) fn led_by(&self, dimension: usize) -> [u8; 6] {
        let mut order = self.traversal.order;
        order[..self.traversal.rank.into()].sort_by_key(|other| usize::from(*other) != dimension);
        order
    }

    /// The box of at most `most` items that makes the fewest loads, with one of the `counts` along each dimension.
    pub(crate) fn best_items(
        &self,
        most: usize,
        counts: impl Fn(usize) -> Vec<usize>,
    ) -> Option<[usize; 6]> {
        let mut boxes = vec![[1; 6]];
        for dimension in self.order() {
            let grown = counts(dimension).into_iter().flat_map(|count| {
                boxes.iter().map(move |items| {
                    std::array::from_fn(|d| if d == dimension { count } else { items[d] })
                })
            });
            boxes = grown.filter(|items| items.iter().product::<usize>() <= most).collect();
        }
        // Of boxes that are about as good, the smaller is taken, and then the one that is longer in a slower dimension.
        boxes.sort_by_key(|items| (items.iter().product::<usize>(), items[self.fastest()]));
        let is_cheaper = |other, best| self.loads(other) < 0.98 * self.loads(best);
        boxes.into_iter().reduce(|best, other| if is_cheaper(other, best) { other } else { best })
    }

    /// The tile that is one row of threads.
    pub(crate) fn row(&self, threads: usize) -> [usize; 6] {
        let mut row = [1; 6];
        row[self.fastest()] = threads;
        row
    }

    /// Of the allowed ways to spread `threads`, a power of two, the one that touches the fewest lines.
    pub(crate) fn best_shape(
        &self,
        threads: usize,
        items: [usize; 6],
        is_allowed: impl Fn(&[usize; 6]) -> bool,
    ) -> Option<[usize; 6]> {
        let mut best = (None, f64::INFINITY);
        let dimensions = &self.traversal.order[..self.traversal.rank.into()];
        each_shape([1; 6], dimensions, threads, &mut |shape| {
            if is_allowed(&shape) {
                let lines = self.lines(shape, items);
                if lines < SHORTER_ROWS * best.1 {
                    best = (Some(shape), lines);
                }
            }
        });
        best.0
    }

    /// About how many lines a tile of threads touches for each of a thread's items.
    pub(crate) fn lines(&self, shape: [usize; 6], items: [usize; 6]) -> f64 {
        let tile = std::array::from_fn(|dimension| shape[dimension] * items[dimension]);
        let lines = self.accesses.iter().map(|accesses| accesses.touched(&tile, true));
        lines.sum::<f64>() / items.iter().product::<usize>() as f64
    }

    /// About how many loads a thread makes for each of its items.
    pub(crate) fn loads(&self, items: [usize; 6]) -> f64 {
        let loads = self.accesses.iter().map(|accesses| accesses.touched(&items, false));
        loads.sum::<f64>() / items.iter().product::<usize>() as f64
    }

    /// Whether an item touches what its neighbours along a dimension do.
    pub(crate) fn has_neighbours(&self, dimension: usize) -> bool {
        let mut axes = self.accesses.iter().flat_map(|accesses| &accesses.footprint.axes);
        axes.any(|axis| {
            matches!(*axis, Axis::Shifted { component, low, high } if component == dimension && high > low)
        })
    }

    /// The size of the smallest element that lies beside that of the next item along the fastest dimension.
    pub(crate) fn smallest_adjacent(&self) -> Option<usize> {
        let is_adjacent = |accesses: &&Accesses| {
            let axis = accesses.unit_stride.map(|dimension| accesses.footprint.axes[dimension]);
            axis.is_some_and(|axis| components(&axis) >> self.fastest() & 1 == 1)
        };
        self.accesses.iter().filter(is_adjacent).map(|accesses| accesses.size).min()
    }
}

impl Accesses {
    /// About how many elements, or lines, a box of items touches through the footprint.
    fn touched(&self, items: &[usize; 6], in_lines: bool) -> f64 {
        let share = (self.size as f64 / LINE).min(1.0);
        let mut counted = 0;
        let mut touched = self.footprint.rounds;
        for (dimension, axis) in self.footprint.axes.iter().enumerate() {
            // Two indices that follow the same component, as on a diagonal, do not multiply.
            let fresh = components(axis) & !counted;
            counted |= fresh;
            let spread: usize = (0..6)
                .filter(|component| fresh >> component & 1 == 1)
                .map(|component| items[component])
                .product();
            let halo = match axis {
                Axis::Shifted { low, high, .. } => *high as f64 - *low as f64,
                _ => 0.0,
            };
            touched *= match axis {
                _ if !in_lines || self.unit_stride != Some(dimension) => spread as f64 + halo,
                // The rounds of a loop, or the other constants, use up the rest of each line.
                Axis::Fixed(_) | Axis::Other { components: 0, .. } => share,
                _ => (spread as f64 * share).ceil() + 2.0 * (halo / 2.0 * share).ceil(),
            };
        }
        touched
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

/// A bit for each component of the item's index that an axis depends on.
fn components(axis: &Axis) -> u8 {
    match *axis {
        Axis::Shifted { component, .. } => 1 << component,
        Axis::Fixed(_) => 0,
        Axis::Other { components, .. } => components,
    }
}

#[cfg(test)]
pub(crate) mod tests;
