//! The elements of an array in memory, with their type erased.

use std::ptr;

use super::footprint::Footprint;
use super::mapping::span;

/// The location of a View's elements. This value does not keep their allocation alive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements<'a> {
    pub(crate) label: &'a str,
    /// A key that identifies the allocation. Arrays with different keys never overlap.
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

    /// Returns the size of the range from the first element to the last, in elements and including
    /// gaps.
    pub(crate) fn span(&self) -> usize {
        span(self.extents, self.strides)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// Returns whether both arrays have the same extents, and each index has the same byte offset
    /// in both.
    pub(crate) fn is_laid_out_as(&self, other: &Elements<'_>) -> bool {
        let strides = self.strides.iter().zip(other.strides);
        self.element_size == other.element_size
            && self.extents == other.extents
            && strides.zip(self.extents).all(|((one, other), extent)| one == other || *extent <= 1)
    }

    /// Returns whether each index refers to the same element in both arrays.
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
