//! A multidimensional range of a link's indices. It names the same elements on both sides, whatever
//! their layouts.

use granum_ir::Access;
use smallvec::{SmallVec, smallvec};

use super::link::End;
use crate::record::{Claim, Part};

#[derive(Clone)]
pub(super) struct Region {
    starts: SmallVec<[usize; 8]>,
    extents: SmallVec<[usize; 8]>,
}

impl Region {
    pub(super) fn all_of(end: End<'_>) -> Self {
        let extents = end.part().extents;
        Self { starts: smallvec![0; extents.len()], extents: extents.into() }
    }

    /// Returns a claim on the region's memory on one side.
    pub(super) fn claim<'a>(&self, end: End<'a>, access: Access) -> Claim<'a> {
        let whole = end.part();
        let offset: usize =
            self.starts.iter().zip(whole.strides).map(|(start, stride)| start * stride).sum();
        let data = whole.data.wrapping_add(offset * whole.element_size);
        let footprint = Part { data, extents: &self.extents, ..whole }.footprint();
        Claim { record: whole.record, access, footprint, is_synced: true }
    }

    /// Splits the region across its longest dimension. Returns `None` for a single element.
    pub(super) fn halves(&self) -> Option<[Self; 2]> {
        let divisible = (0..self.extents.len()).filter(|d| self.extents[*d] > 1);
        let longest = divisible.max_by_key(|d| self.extents[*d])?;
        let half = self.extents[longest] / 2;
        let mut front = self.clone();
        front.extents[longest] = half;
        let mut back = self.clone();
        back.starts[longest] += half;
        back.extents[longest] -= half;
        Some([front, back])
    }
}
