//! The memory layout of a launch's Views, and conversions between byte offsets and indices.

use std::cmp::Reverse;
use std::ops::Range;

use space_core::backend::ViewArgument;

/// The dimensions of one View, with their strides in bytes.
pub(crate) struct Layout {
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) element_size: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Dimension {
    pub(crate) origin: isize,
    pub(crate) extent: usize,
    pub(crate) stride: usize,
}

impl Layout {
    pub(crate) fn new(view: &ViewArgument<'_>, element_size: usize) -> Self {
        let dimension = |d: usize| Dimension {
            origin: view.origins().get(d).copied().unwrap_or(0),
            extent: view.extents()[d],
            // A dimension of extent one may have an arbitrary stride, so it is ignored.
            stride: if view.extents()[d] > 1 {
                view.strides()[d].wrapping_mul(element_size)
            } else {
                0
            },
        };
        Self { dimensions: (0..view.extents().len()).map(dimension).collect(), element_size }
    }

    /// Returns the number of bytes from the start of the first element to the end of the last.
    pub(crate) fn span(&self) -> usize {
        if self.dimensions.iter().any(|dimension| dimension.extent == 0) {
            return 0;
        }
        let reaches =
            self.dimensions.iter().map(|dimension| (dimension.extent - 1) * dimension.stride);
        reaches.sum::<usize>() + self.element_size
    }

    /// Returns the range of byte offsets of each contiguous run of elements.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut outer = self.dimensions.clone();
        outer.retain(|dimension| dimension.extent != 1);
        outer.sort_by_key(|dimension| Reverse(dimension.stride));
        let mut length = self.element_size;
        while let Some(inner) = outer.pop_if(|dimension| dimension.stride == length) {
            length = length.wrapping_mul(inner.extent);
        }
        let count = if self.span() == 0 {
            0
        } else {
            outer.iter().map(|dimension| dimension.extent).product()
        };
        (0..count).map(move |mut number: usize| {
            let mut start = 0;
            for dimension in outer.iter().rev() {
                start += number % dimension.extent * dimension.stride;
                number /= dimension.extent;
            }
            start..start + length
        })
    }

    /// Returns the index of the element that contains the byte at `offset`.
    pub(crate) fn index_at(&self, mut offset: usize) -> Vec<i128> {
        let mut index: Vec<_> =
            self.dimensions.iter().map(|dimension| dimension.origin as i128).collect();
        let mut order: Vec<_> = self.dimensions.iter().enumerate().collect();
        order.sort_by_key(|(_, dimension)| Reverse(dimension.stride));
        for (position, dimension) in order.into_iter().filter(|(_, dimension)| dimension.stride > 0)
        {
            index[position] += (offset / dimension.stride) as i128;
            offset %= dimension.stride;
        }
        index
    }
}

/// Merges overlapping address ranges. Returns the merged ranges in ascending order, without empty
/// ones.
pub(crate) fn regions(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.filter(|range| !range.is_empty()).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, joined| {
        let overlaps = next.start < joined.end;
        if overlaps {
            joined.end = joined.end.max(next.end);
        }
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_matrix_has_a_run_for_each_column() {
        let rows = Dimension { origin: -1, extent: 2, stride: 8 };
        let columns = Dimension { origin: 0, extent: 3, stride: 40 };
        let layout = Layout { dimensions: vec![rows, columns], element_size: 8 };
        assert_eq!(layout.runs().collect::<Vec<_>>(), [0..16, 40..56, 80..96]);
        assert_eq!(layout.span(), 96);
        assert_eq!(layout.index_at(43), [-1, 1]);
        assert_eq!(layout.index_at(88), [0, 2]);
    }

    #[test]
    fn only_ranges_that_overlap_are_joined() {
        assert_eq!(regions([8..12, 0..5, 4..8, 1..2, 20..20].into_iter()), [0..8, 8..12]);
    }
}
