//! What the error of an index out of bounds says about the access, packed into one word.
//!
//! That word is a constant nearly always. So the cold path behind each check is a few instructions,
//! and keeps no register from the loop.

use granum_ir::{Access, Fault, ScalarType, ViewId};

/// One dimension of a View, and how it is indexed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site(usize);

/// The dimension is in the bits below the flags, and the View's position in those above.
const DIMENSION: usize = 0b111;
const IN_SUBVIEW: usize = 1 << 3;
const SIGNED: usize = 1 << 4;
const WRITES: usize = 1 << 5;
const DETACHED: usize = 1 << 6;
const HAS_ORIGIN: usize = 1 << 7;
const SLOT_SHIFT: u32 = 8;

impl Site {
    /// That of a handle which belongs to no launch.
    pub(crate) const NOWHERE: Self = Self(DETACHED);

    /// `slot` is the View's position among the kernel's.
    #[inline(always)]
    pub(crate) fn new(slot: usize, dimension: usize, has_origin: bool) -> Self {
        Self(slot << SLOT_SHIFT | dimension | if has_origin { HAS_ORIGIN } else { 0 })
    }

    /// Whether the indices may start elsewhere than at zero. It is kept here so that an access
    /// reads the word before its check. If only the cold path read it, that would need the address
    /// of the handle, which would keep an array of handles in memory.
    #[inline(always)]
    pub(super) fn has_origin(self) -> bool {
        self.0 & HAS_ORIGIN != 0
    }

    /// The same dimension, in a subview, whose indices start at zero.
    #[inline(always)]
    pub(super) fn narrowed(self) -> Self {
        Self(self.0 & !HAS_ORIGIN | IN_SUBVIEW)
    }

    /// The same dimension, at one access.
    #[inline(always)]
    pub(super) fn accessed(self, signed: bool, access: Access) -> Self {
        let signed = if signed { SIGNED } else { 0 };
        let writes = if matches!(access, Access::Write) { WRITES } else { 0 };
        Self(self.0 | signed | writes)
    }

    /// The type that the index is reported as.
    pub(crate) fn index_type(self) -> ScalarType {
        if self.0 & SIGNED != 0 { ScalarType::I64 } else { ScalarType::U64 }
    }

    /// The fault of an index out of bounds here, if this is in a launch.
    pub(crate) fn fault(self) -> Option<Fault> {
        (self.0 & DETACHED == 0).then(|| Fault::OutOfBounds {
            view: ViewId(self.0 >> SLOT_SHIFT),
            dimension: self.0 & DIMENSION,
            index: self.index_type(),
            access: if self.0 & WRITES != 0 { Access::Write } else { Access::Read },
            in_subview: self.0 & IN_SUBVIEW != 0,
        })
    }
}
