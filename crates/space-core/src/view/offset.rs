//! Views whose indices start anywhere.

use std::fmt;
use std::ops::{Deref, Range};

use granum_ir::Subscripts;

use super::constant::ConstView;
use super::guard::{ReadGuard, WriteGuard};
use super::mutable::View;
use crate::array::Element;
use crate::error::{Error, Result};
use crate::space::{HostAccessible, MemorySpace};

/// A [`View`] with any first index in each dimension, such as a grid with its ghost points.
///
/// Kernels and guards index it by those indices. [`deep_copy`](crate::deep_copy) takes it as it
/// takes a View, and matches elements by their position. The methods that only read are those of
/// [`ConstOffsetView`], to which it dereferences.
pub struct OffsetView<T, const R: usize, M>(ConstOffsetView<T, R, M>);

/// An [`OffsetView`] that can never write.
pub struct ConstOffsetView<T, const R: usize, M> {
    /// Only an `OffsetView` writes through this.
    pub(crate) view: View<T, R, M>,
    pub(crate) origins: [isize; R],
}

impl<T: Element, const R: usize, M: MemorySpace> ConstOffsetView<T, R, M> {
    /// The elements of `view`, with `begins` as the index of the first.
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

    /// The same elements, indexed from zero.
    pub fn view(&self) -> &ConstView<T, R, M> {
        &self.view
    }

    /// Its label.
    pub fn label(&self) -> &str {
        self.view.label()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The first index of one dimension, which is 0 beyond the rank.
    pub fn begin(&self, dimension: usize) -> isize {
        self.origins.get(dimension).copied().unwrap_or(0)
    }

    /// The index after the last of one dimension.
    pub fn end(&self, dimension: usize) -> isize {
        self.begin(dimension).saturating_add_unsigned(self.extent(dimension))
    }

    /// The extent of one dimension, which is 1 beyond the rank.
    pub fn extent(&self, dimension: usize) -> usize {
        self.view.extent(dimension)
    }

    /// The indices of each dimension.
    pub fn ranges(&self) -> [Range<isize>; R] {
        std::array::from_fn(|dimension| self.begin(dimension)..self.end(dimension))
    }

    /// The elements of a smaller box, which keep their indices.
    pub fn subview(&self, ranges: [Range<isize>; R]) -> Result<Self> {
        let origins = ranges.each_ref().map(|range| range.start);
        Ok(Self { view: View(self.view.cut(self.origins, ranges.cuts())?), origins })
    }

    /// As [`ConstView::read`].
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
    /// The elements of `view`, which may be borrowed or unmanaged, with `begins` as the index of
    /// the first.
    pub fn over(view: View<T, R, M>, begins: [isize; R]) -> Result<Self> {
        ConstOffsetView::over(view.0, begins).map(Self)
    }

    /// The same elements, indexed from zero.
    pub fn view(&self) -> &View<T, R, M> {
        &self.0.view
    }

    /// The elements of a smaller box, which keep their indices.
    pub fn subview(&self, ranges: [Range<isize>; R]) -> Result<Self> {
        self.0.subview(ranges).map(Self)
    }

    /// As [`View::write`].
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
