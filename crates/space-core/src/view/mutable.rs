//! The handle that may write.

use std::fmt;
use std::ops::Deref;

use super::constant::ConstView;
use super::guard::WriteGuard;
use crate::array::Element;
use crate::error::Result;
use crate::pairing::Role;
use crate::space::{AssignableTo, HostAccessible, MemorySpace};

/// A handle to an array of `T` with `R` dimensions, in memory space `M`.
///
/// Clones share the elements, which live until the last handle is dropped and the last work on
/// them is over. Dropping waits for nothing. The methods that only read are those of
/// [`ConstView`], to which a View dereferences.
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
    /// Gives the host the elements to read and write, once the work that uses them is over.
    ///
    /// While the guard lives, any other operation on them is an error.
    pub fn write(&mut self) -> Result<WriteGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        WriteGuard::new(self, [0; R])
    }

    /// The same elements as a View in another space, without a copy.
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
    /// Another handle to the same elements.
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for View<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", ("extents", &self.extents()), formatter)
    }
}
