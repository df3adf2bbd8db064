//! Offset Views, whose indices need not start at zero.

use std::fmt;
use std::ops::{Deref, Range};

use granum_ir::Subscripts;

use super::constant::ConstView;
use super::guard::{ReadGuard, WriteGuard};
use super::mutable::View;
use crate::array::Element;
use crate::error::{Error, Result};
use crate::space::{HostAccessible, MemorySpace};

/// A [`View`] whose indices start at any integer in each dimension, such as a grid with ghost
/// points.
///
/// Kernels and guards use these shifted indices. [`deep_copy`](crate::deep_copy) accepts an offset
/// View in place of a View, and matches elements by their position, not by their index. An
/// `OffsetView` dereferences to a [`ConstOffsetView`], which has all the methods that only read.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let mut u = OffsetView::<i32, 1, HostSpace>::new("u", [-1..3])?;
/// exec.parallel_for("ramp", -1..3, kernel!(|i| u[i] = 10 * i))?;
/// assert_eq!(u.read()?[-1], -10);
/// assert_eq!(u.view().to_vec()?, [-10, 0, 10, 20]);
/// # Ok::<(), Error>(())
/// ```
pub struct OffsetView<T, const R: usize, M>(ConstOffsetView<T, R, M>);

/// A read-only [`OffsetView`].
///
/// ```
/// # use space_core::*;
/// let x = ConstOffsetView::over(ConstView::borrowed("x", &[5, 6, 7])?, [1])?;
/// assert_eq!(x.ranges(), [1..4]);
/// assert_eq!(x.read()?[3], 7);
/// # Ok::<(), Error>(())
/// ```
pub struct ConstOffsetView<T, const R: usize, M> {
    /// The elements. Only an `OffsetView` that wraps this value may write through this View.
    pub(crate) view: View<T, R, M>,
    pub(crate) origins: [isize; R],
}

impl<T: Element, const R: usize, M: MemorySpace> ConstOffsetView<T, R, M> {
    /// Creates an offset View of the elements of `view`, whose first element has the index
    /// `begins`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the end of an index range overflows an `isize`.
    pub fn over(view: ConstView<T, R, M>, begins: [isize; R]) -> Result<Self> {
        if (0..R).any(|d| begins[d].checked_add_unsigned(view.extent(d)).is_none()) {
            let problem = format_args!(
                "the extents {:?} overflow from the indices {begins:?}",
                view.extents()
            );
            return Err(Error::shape(view.label(), problem));
        }
        Ok(Self { view: View(view), origins: begins })
    }

    /// Returns a View of the same elements whose indices start at zero.
    pub fn view(&self) -> &ConstView<T, R, M> {
        &self.view
    }

    /// Returns the label of the allocation.
    pub fn label(&self) -> &str {
        self.view.label()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Returns whether the View has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the first index of one dimension, or 0 if `dimension >= R`.
    pub fn begin(&self, dimension: usize) -> isize {
        self.origins.get(dimension).copied().unwrap_or(0)
    }

    /// Returns the index that follows the last index of one dimension.
    pub fn end(&self, dimension: usize) -> isize {
        self.begin(dimension).saturating_add_unsigned(self.extent(dimension))
    }

    /// Returns the extent of one dimension, or 1 if `dimension >= R`.
    pub fn extent(&self, dimension: usize) -> usize {
        self.view.extent(dimension)
    }

    /// Returns the range of indices of each dimension.
    pub fn ranges(&self) -> [Range<isize>; R] {
        std::array::from_fn(|dimension| self.begin(dimension)..self.end(dimension))
    }

    /// Returns the elements within `ranges`, without a copy. The elements keep their indices.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a range is reversed or exceeds this View's indices.
    pub fn subview(&self, ranges: [Range<isize>; R]) -> Result<Self> {
        let origins = ranges.each_ref().map(|range| range.start);
        Ok(Self { view: View(self.view.cut(self.origins, ranges.cuts())?), origins })
    }

    /// Returns a guard for reading, as [`ConstView::read`] does. The guard uses this View's
    /// indices.
    ///
    /// # Errors
    ///
    /// The errors of [`ConstView::read`].
    pub fn read(&self) -> Result<ReadGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        ReadGuard::new(&self.view, self.origins)
    }

    fn describe(&self, name: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.describe(name, ("ranges", &self.ranges()), formatter)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Creates an offset View of the elements of `view`, whose first element has the index
    /// `begins`. The View may be borrowed or unmanaged.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the end of an index range overflows an `isize`.
    pub fn over(view: View<T, R, M>, begins: [isize; R]) -> Result<Self> {
        ConstOffsetView::over(view.0, begins).map(Self)
    }

    /// Returns a View of the same elements whose indices start at zero.
    pub fn view(&self) -> &View<T, R, M> {
        &self.0.view
    }

    /// Returns the elements within `ranges`, without a copy. The elements keep their indices.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a range is reversed or exceeds this View's indices.
    pub fn subview(&self, ranges: [Range<isize>; R]) -> Result<Self> {
        self.0.subview(ranges).map(Self)
    }

    /// Returns a guard for reading and writing, as [`View::write`] does. The guard uses this View's
    /// indices.
    ///
    /// # Errors
    ///
    /// The errors of [`View::write`].
    pub fn write(&mut self) -> Result<WriteGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        WriteGuard::new(&self.0.view, self.origins)
    }
}

impl<T, const R: usize, M> Deref for OffsetView<T, R, M> {
    type Target = ConstOffsetView<T, R, M>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, const R: usize, M> From<OffsetView<T, R, M>> for ConstOffsetView<T, R, M> {
    fn from(view: OffsetView<T, R, M>) -> Self {
        view.0
    }
}

impl<T, const R: usize, M> AsRef<ConstView<T, R, M>> for ConstOffsetView<T, R, M> {
    fn as_ref(&self) -> &ConstView<T, R, M> {
        &self.view
    }
}

impl<T, const R: usize, M> AsRef<ConstView<T, R, M>> for OffsetView<T, R, M> {
    fn as_ref(&self) -> &ConstView<T, R, M> {
        &self.0.view
    }
}

impl<T, const R: usize, M> AsMut<View<T, R, M>> for OffsetView<T, R, M> {
    fn as_mut(&mut self) -> &mut View<T, R, M> {
        &mut self.0.view
    }
}

impl<T, const R: usize, M> Clone for ConstOffsetView<T, R, M> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), origins: self.origins }
    }
}

impl<T, const R: usize, M> Clone for OffsetView<T, R, M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for ConstOffsetView<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("ConstOffsetView", formatter)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for OffsetView<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("OffsetView", formatter)
    }
}
