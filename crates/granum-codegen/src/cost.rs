//! The cost model, which estimates data reuse between work items from the elements that they
//! access. It picks a kernel's first schedule, and ranks the tuner's candidates.
//!
//! - A group runs one tile, and its threads share a cache. So a good tile shape is one whose items
//!   together touch few cache lines.
//! - With thread coarsening, one thread runs a small multidimensional block of items, which share
//!   its registers. So a good block is one that makes few loads per item.
//!
//! Throughout, `shape` is the number of threads of a tile along each dimension, and `items` is the
//! number of items of a thread along each dimension. A *row* runs along the fastest dimension. A
//! *footprint* is a set of accesses to one View whose indices differ only by constant offsets, such
//! as the points of a stencil.

use granum_ir::{Kernel, Traversal, Variant};
use granum_passes::{Axis, Footprint, footprints};

use crate::Tiling;

/// The bytes in a line of a GPU's L1 cache.
const LINE: f64 = 128.0;
/// The fewest threads in a row of the first schedule's tile, which is one warp.
pub(crate) const SHORTEST_ROW: usize = 32;
/// A tile with shorter rows is preferred only if it touches less than this fraction of the cache
/// lines that a tile with longer rows does. Memory delivers long contiguous runs faster.
const SHORTER_ROWS: f64 = 0.95;
/// Tiling is worthwhile only if a tile touches at most this fraction of the cache lines that a
/// plain row of items does, because locating an item in a tile takes more instructions.
pub(crate) const WORTHWHILE: f64 = 0.8;
/// The most items along the slowest dimension that one thread of a stencil runs in the first
/// schedule. The thread keeps the neighbours that its items share in registers.
pub(crate) const MOST_COARSENING: usize = 6;
/// The most operations in all the items of one such stencil thread. On an H100, a longer thread
/// loses more by waiting for one item after another than it saves in loads.
const COARSENED_LENGTH: usize = 200;
/// The most items that a thread runs in the first schedule if they share the loads of a loop, as in a
/// matrix product.
const SHARING_ITEMS: usize = 4;
/// Items count as sharing a loop's loads if together they make at most this fraction of the loads
/// that they would make in separate threads.
const SHARED: f64 = 0.65;
/// A block of items is preferred to a smaller one only if it makes less than this fraction of the
/// smaller block's loads per item. Blocks that are closer count as equally good.
const FEWER_LOADS: f64 = 0.98;

/// The access pattern of a kernel's items, from which their data reuse is estimated.
#[derive(Clone, Debug)]
pub(crate) struct Reuse {
    traversal: Traversal,
    accesses: Vec<Accesses>,
}

/// One footprint, with the layout of its View.
#[derive(Clone, Debug)]
struct Accesses {
    footprint: Footprint,
    /// The dimension of the View whose stride is one, if there is one.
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

    /// Returns the first schedule's tiling for groups of `threads` threads, for a kernel whose item
    /// has `length` operations. Returns `None` if no tile shape saves enough, and the items then
    /// run in the order of their linear indices.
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

    /// Returns the first schedule's items per thread.
    ///
    /// A short stencil is coarsened along the slowest dimension, to keep neighbours in registers. A
    /// kernel that loops over Views which ignore some of the item's indices, as a matrix product
    /// does, is coarsened so that the items share the loop's loads.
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

    /// Returns the order in which the first schedule numbers its tiles.
    ///
    /// They are numbered first along the dimension that the largest View ignores, so that tiles
    /// which read the same part of that View run together. A View is assumed to be larger if its
    /// accesses depend on more of the item's indices.
    fn first_order(&self) -> [u8; 6] {
        let largest_ignoring = |dimension: &usize| {
            let followed = self.accesses.iter().map(|accesses| {
                accesses.footprint.axes.iter().map(components).fold(0, |all, own| all | own)
            });
            followed.filter(|followed| followed >> dimension & 1 == 0).map(u8::count_ones).max()
        };
        // In a tie `max_by_key` returns the last dimension, which after `rev` is the fastest.
        self.led_by(self.order().rev().max_by_key(largest_ignoring).unwrap_or(0))
    }

    /// Returns the order of the dimensions with `dimension` moved to the front.
    pub(crate) fn led_by(&self, dimension: usize) -> [u8; 6] {
        let mut order = self.traversal.order;
        order[..self.traversal.rank.into()].sort_by_key(|other| usize::from(*other) != dimension);
        order
    }

    /// Returns the block of at most `most` items that makes the fewest loads per item. `counts`
    /// returns the lengths that are allowed along a dimension.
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
        // Among blocks that are about equally good, the smaller one wins, and then the one that is
        // longer in a slower dimension.
        boxes.sort_by_key(|items| (items.iter().product::<usize>(), items[self.fastest()]));
        let is_cheaper = |other, best| self.loads(other) < FEWER_LOADS * self.loads(best);
        boxes.into_iter().reduce(|best, other| if is_cheaper(other, best) { other } else { best })
    }

    /// Returns the tile shape that is a single row of threads.
    pub(crate) fn row(&self, threads: usize) -> [usize; 6] {
        let mut row = [1; 6];
        row[self.fastest()] = threads;
        row
    }

    /// Returns the allowed tile shape that touches the fewest cache lines. `threads` must be a
    /// power of two.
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

    /// Estimates the cache lines that a tile touches, divided by the number of items per thread.
    pub(crate) fn lines(&self, shape: [usize; 6], items: [usize; 6]) -> f64 {
        let tile = std::array::from_fn(|dimension| shape[dimension] * items[dimension]);
        let lines = self.accesses.iter().map(|accesses| accesses.touched(&tile, true));
        lines.sum::<f64>() / items.iter().product::<usize>() as f64
    }

    /// Estimates the loads that a thread makes per item.
    pub(crate) fn loads(&self, items: [usize; 6]) -> f64 {
        let loads = self.accesses.iter().map(|accesses| accesses.touched(&items, false));
        loads.sum::<f64>() / items.iter().product::<usize>() as f64
    }

    /// Whether an item accesses elements that its neighbours along `dimension` also access, as in a
    /// stencil.
    pub(crate) fn has_neighbours(&self, dimension: usize) -> bool {
        let mut axes = self.accesses.iter().flat_map(|accesses| &accesses.footprint.axes);
        axes.any(|axis| {
            matches!(*axis, Axis::Shifted { component, low, high } if component == dimension && high > low)
        })
    }

    /// The smallest element size, in bytes, among the accesses that are contiguous in memory from
    /// one item to the next along the fastest dimension.
    pub(crate) fn smallest_adjacent(&self) -> Option<usize> {
        let is_adjacent = |accesses: &&Accesses| {
            let axis = accesses.unit_stride.map(|dimension| accesses.footprint.axes[dimension]);
            axis.is_some_and(|axis| components(&axis) >> self.fastest() & 1 == 1)
        };
        self.accesses.iter().filter(is_adjacent).map(|accesses| accesses.size).min()
    }
}

impl Accesses {
    /// Estimates how many elements a block of items touches through this footprint, or with
    /// `in_lines` how many cache lines.
    fn touched(&self, items: &[usize; 6], in_lines: bool) -> f64 {
        let lines_per_element = (self.size as f64 / LINE).min(1.0);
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
                // The iterations of a loop, or other constant indices, use the rest of each line.
                Axis::Fixed(_) | Axis::Other { components: 0, .. } => lines_per_element,
                // The block's own lines, and those of the halo on each side.
                _ => {
                    (spread as f64 * lines_per_element).ceil()
                        + 2.0 * (halo / 2.0 * lines_per_element).ceil()
                }
            };
        }
        touched
    }
}

/// Visits every tile shape of `threads` threads over `dimensions`, with longer rows first.
/// `threads` must be a power of two.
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

/// Returns a bit mask of the components of the item's index that an axis depends on.
fn components(axis: &Axis) -> u8 {
    match *axis {
        Axis::Shifted { component, .. } => 1 << component,
        Axis::Fixed(_) => 0,
        Axis::Other { components, .. } => components,
    }
}

#[cfg(test)]
pub(crate) mod tests;
