//! `View`, the handle to an array that can both read and write the elements.

use std::fmt;
use std::ops::Deref;

use super::constant::ConstView;
use super::guard::WriteGuard;
use crate::array::Element;
use crate::error::Result;
use crate::pairing::Role;
use crate::space::{AssignableTo, HostAccessible, MemorySpace};

/// A labelled array of `T` with `R` dimensions (its rank, from 0 to 8), in the memory space `M`.
///
/// A View is a reference-counted handle: cloning a View does not copy the elements. The memory is
/// freed after the last handle has been dropped and all work on the elements has finished. Dropping
/// a View never waits for that work.
///
/// A [kernel](crate::kernel!) indexes a View directly. Host code accesses the elements through the
/// guards that [`read`](ConstView::read) and [`write`](Self::write) return, or copies them with
/// [`to_vec`](ConstView::to_vec). A View dereferences to a [`ConstView`], which has all the methods
/// that only read.
///
/// ```
/// # use space_core::*;
/// let mut a = View::<f64, 2, HostSpace>::new("a", [2, 3])?;
/// a.write()?[[1, 2]] = 5.0;
/// a.subview((0, ..))?.fill(1.0)?;
/// assert_eq!(a.to_vec()?, [1.0, 1.0, 1.0, 0.0, 0.0, 5.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct View<T, const R: usize, M>(pub(crate) ConstView<T, R, M>);

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Waits for all work that uses the elements, and returns a guard through which the host can
    /// read and write them.
    ///
    /// While the guard lives, every other operation on these elements fails with
    /// [`Error::Guarded`](crate::Error::Guarded).
    ///
    /// # Errors
    ///
    /// The errors of [`read`](ConstView::read), except that any live guard or lease of the elements
    /// causes `Error::Guarded`, even one that only reads.
    pub fn write(&mut self) -> Result<WriteGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        WriteGuard::new(self, [0; R])
    }

    /// Converts this View to a View of the same elements in the memory space `N`, without a copy.
    pub fn into_space<N: MemorySpace>(self) -> View<T, R, N>
    where
        M: AssignableTo<N>,
    {
        View(self.0.into_space())
    }
}

impl<T, const R: usize, M> View<T, R, M> {
    pub(crate) fn with_role(mut self, role: Role) -> Self {
        self.0.role = role;
        self
    }
}

impl<T, const R: usize, M> AsMut<Self> for View<T, R, M> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T, const R: usize, M> Deref for View<T, R, M> {
    type Target = ConstView<T, R, M>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, const R: usize, M> AsRef<ConstView<T, R, M>> for View<T, R, M> {
    fn as_ref(&self) -> &ConstView<T, R, M> {
        self
    }
}

impl<T, const R: usize, M> From<View<T, R, M>> for ConstView<T, R, M> {
    fn from(view: View<T, R, M>) -> Self {
        view.0
    }
}

impl<T, const R: usize, M> Clone for View<T, R, M> {
    /// Returns another handle to the same elements.
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for View<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", ("extents", &self.extents()), formatter)
    }
}
