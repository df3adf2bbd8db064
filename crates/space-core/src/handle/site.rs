//! The description of an access that an out-of-bounds error needs, packed into one `usize`.
//!
//! The value is nearly always a compile-time constant. The cold path behind each bounds check is
//! therefore a few instructions long, and takes no register from the loop.

use granum_ir::{Access, Fault, ScalarType, ViewId};

/// One dimension of one View, and the way in which it is indexed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site(usize);

/// The mask of the dimension, which is stored below the flags. The View's slot is stored above
/// them.
const DIMENSION: usize = 0b111;
const IN_SUBVIEW: usize = 1 << 3;
const SIGNED: usize = 1 << 4;
const WRITES: usize = 1 << 5;
const DETACHED: usize = 1 << 6;
const HAS_ORIGIN: usize = 1 << 7;
const SLOT_SHIFT: u32 = 8;

impl Site {
    /// The site of a handle that belongs to no launch.
    pub(crate) const NOWHERE: Self = Self(DETACHED);

    /// Creates the site of one dimension. `slot` is the View's position among the kernel's Views.
    #[inline(always)]
    pub(crate) fn new(slot: usize, dimension: usize, has_origin: bool) -> Self {
        Self(slot << SLOT_SHIFT | dimension | if has_origin { HAS_ORIGIN } else { 0 })
    }

    /// Returns whether the indices may start at a value other than zero.
    ///
    /// The flag is stored in the site so that every access reads the site before its bounds check.
    /// If only the cold path read the site, that path would need the handle's address, which would
    /// force an array of handles into memory.
    #[inline(always)]
    pub(super) fn has_origin(self) -> bool {
        self.0 & HAS_ORIGIN != 0
    }

    /// Returns the site of the same dimension in a subview, whose indices start at zero.
    #[inline(always)]
    pub(super) fn narrowed(self) -> Self {
        Self(self.0 & !HAS_ORIGIN | IN_SUBVIEW)
    }

    /// Returns this site with the details of one access added.
    #[inline(always)]
    pub(super) fn accessed(self, signed: bool, access: Access) -> Self {
        let signed = if signed { SIGNED } else { 0 };
        let writes = if matches!(access, Access::Write) { WRITES } else { 0 };
        Self(self.0 | signed | writes)
    }

    /// Returns the type in which the index is reported.
    pub(crate) fn index_type(self) -> ScalarType {
        if self.0 & SIGNED != 0 { ScalarType::I64 } else { ScalarType::U64 }
    }

    /// Returns the fault for an out-of-bounds index at this site, or `None` if the handle belongs
    /// to no launch.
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
