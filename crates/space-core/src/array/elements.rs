//! The elements of an array in memory, with their type erased.

use std::ptr;

use super::footprint::Footprint;
use super::mapping::span;

/// Where the elements of a View are. This does not keep their allocation alive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements<'a> {
    pub(crate) label: &'a str,
    /// A key of the allocation. Arrays with different keys never overlap.
    pub(crate) allocation: usize,
    pub(crate) data: *mut u8,
    pub(crate) element_size: usize,
    pub(crate) extents: &'a [usize],
    pub(crate) strides: &'a [usize],
}

impl Elements<'_> {
    pub(crate) fn len(&self) -> usize {
        self.extents.iter().product()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.element_size
    }

    /// The number of elements from the first to the last, gaps included.
    pub(crate) fn span(&self) -> usize {
        span(self.extents, self.strides)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// Whether equal indices have equal offsets in both.
    pub(crate) fn is_laid_out_as(&self, other: &Elements<'_>) -> bool {
        let strides = self.strides.iter().zip(other.strides);
        self.element_size == other.element_size
            && self.extents == other.extents
            && strides.zip(self.extents).all(|((one, other), extent)| one == other || *extent <= 1)
    }

    /// Whether equal indices are the same element in both.
    pub(crate) fn is_identical_to(&self, other: &Elements<'_>) -> bool {
        ptr::eq(self.data, other.data) && self.overlaps(other) && self.is_laid_out_as(other)
    }

    pub(crate) fn overlaps(&self, other: &Elements<'_>) -> bool {
        self.allocation == other.allocation && self.footprint().overlaps(&other.footprint())
    }

    pub(crate) fn footprint(&self) -> Footprint {
        Footprint::new(self.data.addr(), self.element_size, self.extents, self.strides)
    }
}
