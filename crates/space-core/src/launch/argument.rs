//! A captured View as a backend sees it.

use std::ops::Range;

use granum_ir::{Access, Mode, ScalarType};

use crate::array::{Elements, Footprint};

/// A View that a kernel captured.
#[derive(Clone, Copy, Debug)]
pub struct ViewArgument<'a> {
    pub(crate) elements: Elements<'a>,
    pub(crate) origins: &'a [isize],
    pub(crate) mode: Mode,
    pub(crate) only_at_item: bool,
    pub(crate) coverage: Coverage,
    /// The type of an element's first scalar.
    pub(crate) scalar: ScalarType,
    /// Its level, if it is a team's scratch.
    pub(crate) scratch: Option<u8>,
    pub(crate) local: Option<usize>,
}

impl ViewArgument<'_> {
    /// The View's label.
    pub fn label(&self) -> &str {
        self.elements.label
    }

    /// The first element.
    pub fn data(&self) -> *mut u8 {
        self.elements.data
    }

    /// Where scratch or a private copy starts in a group's own memory of its level.
    pub fn local_offset(&self) -> Option<usize> {
        self.local
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> &[usize] {
        self.elements.extents
    }

    /// The stride of each dimension, in elements.
    pub fn strides(&self) -> &[usize] {
        self.elements.strides
    }

    /// The first index of each dimension of an offset View. Other Views have none.
    pub fn origins(&self) -> &[isize] {
        self.origins
    }

    /// Whether the two share any memory.
    pub fn overlaps(&self, other: &ViewArgument<'_>) -> bool {
        self.elements.overlaps(&other.elements)
    }

    /// Whether it has a byte at any of these addresses.
    pub fn overlaps_bytes(&self, addresses: Range<usize>) -> bool {
        self.elements.footprint().overlaps(&Footprint::of_bytes(addresses))
    }

    /// Whether both have the same indices, and each index is the same element in both.
    pub fn is_identical_to(&self, other: &ViewArgument<'_>) -> bool {
        self.elements.is_identical_to(&other.elements) && self.origins == other.origins
    }
}

/// Whether a body uses a View at the item's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// No.
    Never,
    /// Some items may.
    Sometimes,
    /// Every item does, so a range beyond the View is refused at launch. This is the line of that use.
    Always(u32),
}

impl ViewArgument<'_> {
    pub(crate) fn access(&self) -> Access {
        if self.mode == Mode::Read { Access::Read } else { Access::Write }
    }
}
