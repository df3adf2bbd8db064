//! Windows, which convert indices to addresses for every handle in a native body.
//!
//! A debug build runs this code without optimising it, so it is written such that an access copies
//! no window and makes no call.

use std::marker::PhantomData;

use granum_ir::__private::failing_here;
use granum_ir::trace::view::OUTSIDE_VIEW;
use granum_ir::{Access, Cut, Position, for_each_dimension};

use super::Site;
use super::miss::out_of_bounds;
use crate::array::Element;

/// A View's pointer, extents and strides, stored by value so that they stay in registers. In the
/// fast version of a loop the flags are constants, so the compiler removes their tests.
///
/// A window onto a View exists only inside a launch that holds the View. The raw pointer prevents
/// it from being sent to another thread.
#[derive(Clone, Copy, Debug)]
pub struct Window<'k, T, const R: usize> {
    pub(crate) data: *mut T,
    pub(crate) extents: [usize; R],
    pub(crate) strides: [usize; R],
    /// The first index of each dimension. Except in an offset View, these are constant zeros.
    pub(crate) origins: [isize; R],
    /// The information about each dimension that an out-of-bounds error needs.
    pub(crate) sites: [Site; R],
    /// Whether the launch has checked every item's index against the leading extents.
    pub(crate) covered: bool,
    /// Whether other items may write these elements concurrently.
    pub(crate) racing: bool,
    /// Whether another thread may update these elements concurrently, so that an addition must be
    /// an atomic read-modify-write operation.
    pub(crate) contended: bool,
    /// Whether the window is known to be neither racing nor offset.
    pub(crate) plain: bool,
    pub(crate) launch: PhantomData<&'k ()>,
}

impl<'k, T: Element, const R: usize> Window<'k, T, R> {
    /// Returns a placeholder window that belongs to no launch. At rank 0 it points to a leaked
    /// element, and at any other rank it is empty.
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

    /// Returns the number of elements.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        let mut product = 1;
        for_each_dimension!(D < R => { product *= self.extents[D] });
        product
    }

    /// Returns the address of an element. An out-of-bounds index ends the item by unwinding.
    #[inline(always)]
    #[track_caller]
    pub(super) fn checked(&self, position: &Position<R>, access: Access) -> *mut T {
        // SAFETY: every component has been checked, by `checked_offset` or by the launch, so the
        // offset is that of an element and stays within the allocation.
        unsafe { self.data.add(self.checked_offset(position, access)) }
    }

    /// Checks the first `N` components of an index, and returns their offset in elements.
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

    /// Returns the address of an element without a bounds check.
    ///
    /// # Safety
    ///
    /// Every component of the index must be within the bounds of its dimension.
    #[inline(always)]
    pub(super) unsafe fn unchecked(&self, position: &Position<R>) -> *mut T {
        let mut offset = 0;
        for_each_dimension!(D < R => {
            offset += position.components[D].wrapping_sub(self.origins[D] as usize) * self.strides[D];
        });
        // SAFETY: the caller guarantees that the index is in bounds, so the offset is that of an
        // element and stays within the allocation.
        unsafe { self.data.add(offset) }
    }

    /// Returns the window of the elements whose leading indices are `position`. `REST` must be
    /// `R - N`.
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

    /// Returns the window that `cuts` selects. Exactly `KEPT` of the cuts must be ranges.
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

    /// Checks the cut of one dimension. Returns the cut's distance from the first index, and its
    /// extent if it is a range.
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

    /// Sets dimension `kept`, and increments `kept`. The arrays are indexed only by constants, so
    /// that the window stays in registers.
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

    /// Returns a window at `offset` whose dimensions the caller must set. The pointer arithmetic
    /// wraps, because an empty window may start beyond the allocation.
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
