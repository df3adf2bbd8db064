//! Variants: the facts about a launch's policy and Views that device code is specialised for.

use smallvec::SmallVec;

use crate::ViewId;

/// The facts that device code is specialised for. A kernel is compiled once for each variant that
/// it is launched with, so no field may change with an ordinary change of a captured value or an
/// extent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Whether the number of items, every extent and every element offset are below 2^31, so that
    /// 32-bit arithmetic is enough.
    pub narrow: bool,
    /// How an item's linear index maps to its multidimensional index.
    pub traversal: Traversal,
    /// The limits on a team, if each item is a team.
    pub team: Option<TeamShape>,
    /// The bytes of group-local memory that hold level-0 scratch and the private copies of scatter
    /// Views. The number is rounded up unless `shapes` is filled in.
    pub local_bytes: usize,
    /// For each View, its offset and extents if it is level-0 scratch whose shape is compiled into
    /// the code. A launch leaves this field empty, and the device backend fills it in.
    pub shapes: Vec<Option<(usize, Vec<usize>)>>,
    /// The launch bounds, if the policy sets them: the maximum number of threads in a group, and
    /// the minimum number of groups on a multiprocessor.
    pub bounds: Option<(u16, u16)>,
    /// Whether the compiler is forbidden to fuse a multiplication and an addition.
    pub strict: bool,
    /// The facts about each View, in the order of [`Kernel::views`](crate::Kernel::views).
    pub views: SmallVec<[ViewFacts; 16]>,
}

/// How an item's linear index maps to its multidimensional index.
///
/// The linear index is read as a mixed-radix number: repeated division by the extents splits it
/// into *digits*, and each digit advances the index of one dimension. Without tiles there is one
/// digit for each dimension. With tiles there are two: the position within the tile, and the
/// position of the tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traversal {
    /// The number of dimensions.
    pub rank: u8,
    /// The dimensions, fastest-varying first. The digits within a tile come in this order, and the
    /// digits of the tiles follow in the same order.
    pub order: [u8; 6],
    /// Whether the range is tiled. A tile at the edge may contain items beyond the extents.
    pub tiled: bool,
    /// Whether the indices of neighbouring items may differ by more than one.
    pub stepped: bool,
    /// Whether neither the policy nor a View has fixed the order, so that a device may choose
    /// another.
    pub may_reorder: bool,
}

impl Traversal {
    /// Returns whether an item's index is simply the start of the range plus its linear index.
    pub fn is_simple(self) -> bool {
        self.rank == 1 && !self.tiled && !self.stepped
    }

    /// Returns the dimension of each digit, fastest-varying first.
    pub fn digits(self) -> impl Iterator<Item = usize> {
        let rank = usize::from(self.rank);
        (0..rank << u8::from(self.tiled)).map(move |digit| self.order[digit % rank].into())
    }
}

/// The upper limits that a policy sets for a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TeamShape {
    /// The maximum number of threads in a team.
    pub size: u16,
    /// The maximum number of lanes in a thread, which is a power of two.
    pub lanes: u8,
}

/// What a launch knows about one View.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewFacts {
    /// The dimension whose stride is one, if there is one.
    pub unit_stride: Option<u8>,
    /// Whether the index of every item is within the bounds of the View's leading dimensions.
    pub covered: bool,
    /// How the View overlaps the kernel's other Views.
    pub aliasing: Aliasing,
    /// The scratch level, if the View is a team's scratch memory.
    pub scratch: Option<u8>,
    /// Whether each group adds into a private copy, which is added to the View when the group ends.
    pub private: bool,
}

/// How a View overlaps the other Views of its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aliasing {
    /// No other View writes this View's memory, and no other View reads what this View writes.
    None,
    /// Another View has exactly the same elements, and each item accesses only its own elements.
    Pointwise,
    /// Other items may write the View's memory concurrently, so every access must be a relaxed
    /// atomic.
    Racing,
}

/// A quantity that is unknown when a kernel is compiled, but constant throughout a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// The lowest value that the given component of an item's index takes.
    First(usize),
    /// The highest value that the given component of an item's index takes.
    Last(usize),
    /// The captured scalar at this position, as a 64-bit word.
    Scalar(usize),
    /// The extent of a View's dimension.
    Extent(ViewId, usize),
    /// The first index of a View's dimension.
    Origin(ViewId, usize),
}
