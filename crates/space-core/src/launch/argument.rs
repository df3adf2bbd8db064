//! A captured View as a backend sees it.

use std::ops::Range;

use granum_ir::{Access, Mode, ScalarType};

use crate::array::{Elements, Footprint};

/// A View that a kernel captured.
#[derive(Clone, Copy, Debug)]
pub struct ViewArgument<'a> {
    pub(crate) elements: Elements<'a>,
    /// The first index of each dimension of an offset View. It is empty for other Views.
    pub(crate) origins: &'a [isize],
    pub(crate) mode: Mode,
    /// Whether the kernel uses the View only at each work item's own index.
    pub(crate) only_at_item: bool,
    pub(crate) coverage: Coverage,
    /// The type of an element's first scalar.
    pub(crate) scalar: ScalarType,
    /// The scratch level, if the View is a team's scratch.
    pub(crate) scratch: Option<u8>,
    pub(crate) local: Option<usize>,
}

impl ViewArgument<'_> {
    /// Returns the View's label.
    pub fn label(&self) -> &str {
        self.elements.label
    }

    /// Returns the address of the first element.
    pub fn data(&self) -> *mut u8 {
        self.elements.data
    }

    /// Returns the byte offset of a scratch array or a private copy, within the memory that each
    /// work-group has at that scratch level. Other Views have none.
    pub fn local_offset(&self) -> Option<usize> {
        self.local
    }

    /// Returns the extent of each dimension.
    pub fn extents(&self) -> &[usize] {
        self.elements.extents
    }

    /// Returns the stride of each dimension, in elements.
    pub fn strides(&self) -> &[usize] {
        self.elements.strides
    }

    /// Returns the first index of each dimension of an offset View. The slice is empty for other
    /// Views.
    pub fn origins(&self) -> &[isize] {
        self.origins
    }

    /// Returns whether the two Views share any memory.
    pub fn overlaps(&self, other: &ViewArgument<'_>) -> bool {
        self.elements.overlaps(&other.elements)
    }

    /// Returns whether the View covers a byte at any of these addresses.
    pub fn overlaps_bytes(&self, addresses: Range<usize>) -> bool {
        self.elements.footprint().overlaps(&Footprint::of_bytes(addresses))
    }

    /// Returns whether both Views have the same indices, and each index refers to the same element
    /// in both.
    pub fn is_identical_to(&self, other: &ViewArgument<'_>) -> bool {
        self.elements.is_identical_to(&other.elements) && self.origins == other.origins
    }
}

/// Whether a kernel's body accesses a View at the work item's own index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// No item does.
    Never,
    /// Some items may, for example under a condition.
    Sometimes,
    /// Every item does, so a range that extends beyond the View is rejected at launch. The number
    /// is the source line of the access.
    Always(u32),
}

impl ViewArgument<'_> {
    /// Returns the access that orders the launch. Every mode other than read counts as a write.
    pub(crate) fn access(&self) -> Access {
        if self.mode == Mode::Read { Access::Read } else { Access::Write }
    }
}
