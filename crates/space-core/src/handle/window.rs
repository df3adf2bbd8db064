//! From indices to addresses, behind every handle in a native body.
//!
//! A debug build runs this code as it is written, so an access copies no window and calls nothing.

use std::marker::PhantomData;

use granum_ir::__private::failing_here;
use granum_ir::trace::view::OUTSIDE_VIEW;
use granum_ir::{Access, Cut, Position, for_each_dimension};

use super::Site;
use super::miss::out_of_bounds;
use crate::array::Element;

/// A View's pointer, extents and strides, by value so that they stay in registers. The flags are
/// constants in the fast loop, where their tests fold away.
///
/// One exists only inside a launch that holds the View, and its pointer keeps it on its thread.
#[derive(Clone, Copy, Debug)]
pub struct Window<'k, T, const R: usize> {
    pub(crate) data: *mut T,
    pub(crate) extents: [usize; R],
    pub(crate) strides: [usize; R],
    /// The first index of each dimension. They are constant zeros but for an offset View.
    pub(crate) origins: [isize; R],
    /// What an error says of each dimension.
    pub(crate) sites: [Site; R],
    /// Whether the launch has checked every item's index against the first extents.
    pub(crate) covered: bool,
    /// Whether other items may write these elements meanwhile.
    pub(crate) racing: bool,
    /// Whether another thread may update them meanwhile, so that an addition must be indivisible.
    pub(crate) contended: bool,
    /// Whether it is known to be neither racing nor offset.
    pub(crate) plain: bool,
    pub(crate) launch: PhantomData<&'k ()>,
}

impl<'k, T: Element, const R: usize> Window<'k, T, R> {
    /// A window of no launch. At rank 0 it has an element of its own, and otherwise none.
    pub(super) fn detached() -> Self {
        let data = if R == 0 { Box::leak(Box::new(T::zeroed())) } else { std::ptr::dangling_mut() };
        Self {
            data,
            extents: [0; R],
            strides: [0; R],
            origins: [0; R],
            sites: [Site::NOWHERE; R],
            covered: false,
            racing: true,
            contended: true,
            plain: false,
            launch: PhantomData,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        let mut product = 1;
        for_each_dimension!(D < R => { product *= self.extents[D] });
        product
    }

    /// The address of an element. An index out of bounds ends the item.
    #[inline(always)]
    #[track_caller]
    pub(super) fn checked(&self, position: &Position<R>, access: Access) -> *mut T {
        // SAFETY: every index is checked, and the offset of an element lies within the allocation.
        unsafe { self.data.add(self.checked_offset(position, access)) }
    }

    /// Checks the first `N` indices, and gives the offset that they make.
    #[inline(always)]
    #[track_caller]
    fn checked_offset<const N: usize>(&self, position: &Position<N>, access: Access) -> usize {
        let mut offset = 0;
        for_each_dimension!(D < N => {
            let site = self.sites[D];
            let steps = if site.has_origin() {
                position.steps_from(self.origins[D], D)
            } else {
                position.components[D]
            };
            if steps >= self.extents[D] && !(self.covered && D < position.at_item) {
                out_of_bounds(position.components[D], self.extents[D], site.accessed(position.signed, access));
            }
            offset += steps * self.strides[D];
        });
        offset
    }

    /// # Safety
    ///
    /// Every index lies within its extent.
    #[inline(always)]
    pub(super) unsafe fn unchecked(&self, position: &Position<R>) -> *mut T {
        let mut offset = 0;
        for_each_dimension!(D < R => {
            offset += position.components[D].wrapping_sub(self.origins[D] as usize) * self.strides[D];
        });
        // SAFETY: the offset of an element lies within the allocation.
        unsafe { self.data.add(offset) }
    }

    /// The elements whose first indices are `position`. `REST` is `R - N`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn row<const N: usize, const REST: usize>(
        &self,
        position: &Position<N>,
        access: Access,
    ) -> Window<'k, T, REST> {
        let mut row = self.part(self.checked_offset(position, access));
        for_each_dimension!(D < REST => {
            row.extents[D] = self.extents[N + D];
            row.strides[D] = self.strides[N + D];
            row.origins[D] = self.origins[N + D];
            row.sites[D] = self.sites[N + D];
        });
        row
    }

    /// `KEPT` of the cuts are ranges.
    #[inline(always)]
    #[track_caller]
    pub(super) fn subview<const KEPT: usize>(&self, cuts: [Cut; R]) -> Window<'k, T, KEPT> {
        let mut part = self.part(0);
        let mut kept = 0;
        for_each_dimension!(D < R => {
            let (start, extent) = self.cut(D, cuts[D]);
            part.data = part.data.wrapping_add(start.wrapping_mul(self.strides[D]));
            if let Some(extent) = extent {
                part.keep(&mut kept, extent, self.strides[D], self.sites[D].narrowed());
            }
        });
        part
    }

    /// Checks a cut. Gives its distance from the first index, and its extent if it is a range.
    #[inline(always)]
    #[track_caller]
    fn cut(&self, dimension: usize, cut: Cut) -> (usize, Option<usize>) {
        let extent = self.extents[dimension];
        let first = self.origins[dimension] as i128;
        let last = first + extent as i128;
        match cut {
            Cut::At(index) if first <= index && index < last => ((index - first) as usize, None),
            Cut::At(index) => {
                let site = self.sites[dimension].accessed(index < 0, Access::Read);
                out_of_bounds(index as usize, extent, site)
            }
            Cut::Range { start, end, step } => {
                let start = start.unwrap_or(first);
                let end = end.unwrap_or(last);
                assert!(
                    first <= start && start <= end && end <= last && step == 1,
                    "{}",
                    failing_here(OUTSIDE_VIEW)
                );
                ((start - first) as usize, Some((end - start) as usize))
            }
        }
    }

    /// Sets the dimension after the `kept` ones. It indexes only by constants, which keeps the
    /// window in registers.
    #[inline(always)]
    fn keep(&mut self, kept: &mut usize, extent: usize, stride: usize, site: Site) {
        for_each_dimension!(D < R => {
            if *kept == D {
                self.extents[D] = extent;
                self.strides[D] = stride;
                self.sites[D] = site;
            }
        });
        *kept += 1;
    }

    /// A window at this offset whose dimensions are yet to be set. One with no elements may start
    /// beyond the allocation.
    #[inline(always)]
    fn part<const N: usize>(&self, offset: usize) -> Window<'k, T, N> {
        Window {
            data: self.data.wrapping_add(offset),
            extents: [0; N],
            strides: [0; N],
            origins: [0; N],
            sites: const { [Site::NOWHERE; N] },
            covered: false,
            racing: self.racing,
            contended: self.contended,
            plain: self.plain,
            launch: PhantomData,
        }
    }
}
