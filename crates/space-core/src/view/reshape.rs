//! Views of the same elements with different indices: reshapes, transposes and permuted dimensions.

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Extents, Layout};
use crate::error::Result;
use crate::space::MemorySpace;

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Returns a View of the same elements with the dimensions reversed; see [`View::transpose`].
    pub fn transpose(&self) -> Self {
        self.remapped(self.mapping.transposed())
    }

    /// Returns a View of the same elements with the dimensions in another order.
    ///
    /// # Errors
    ///
    /// The errors of [`View::permute_dimensions`].
    pub fn permute_dimensions(&self, dimensions: [usize; R]) -> Result<Self> {
        Ok(self.remapped(self.mapping.permuted(self.label(), dimensions)?))
    }

    /// Returns a View of the same elements with other extents, counted in row-major order.
    ///
    /// # Errors
    ///
    /// The errors of [`View::reshape`].
    pub fn reshape<const N: usize>(&self, extents: impl Extents<N>) -> Result<ConstView<T, N, M>> {
        self.reshape_in_order(extents, Layout::Right)
    }

    /// Returns a View of the same elements with other extents, counted in `order`.
    ///
    /// # Errors
    ///
    /// The errors of [`View::reshape_in_order`].
    pub fn reshape_in_order<const N: usize>(
        &self,
        extents: impl Extents<N>,
        order: Layout,
    ) -> Result<ConstView<T, N, M>> {
        let extents = extents.extents();
        Ok(self.remapped(self.mapping.reshaped(self.label(), extents, order, size_of::<T>())?))
    }
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Returns a View of the same elements with the dimensions reversed, without a copy.
    ///
    /// Element `[j, i]` of the result is element `[i, j]` of this View. Above rank 1, the layout
    /// `Left` becomes `Right`, and `Right` becomes `Left`.
    pub fn transpose(&self) -> Self {
        Self(self.0.transpose())
    }

    /// Returns a View of the same elements with the dimensions in another order, without a copy.
    /// Dimension `d` of the result is dimension `dimensions[d]` of this View.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`](crate::Error::Shape) unless `dimensions` names each dimension exactly once.
    pub fn permute_dimensions(&self, dimensions: [usize; R]) -> Result<Self> {
        self.0.permute_dimensions(dimensions).map(Self)
    }

    /// Returns a View of the same elements with other extents, without a copy.
    ///
    /// The elements are counted in row-major order (the last index varies fastest), whatever the
    /// layout or the memory space. So [`to_vec`](ConstView::to_vec) returns the same values for
    /// both Views.
    ///
    /// ```
    /// # use space_core::*;
    /// let a = View::<u8, 1, HostSpace>::from_slice("a", &[0, 1, 2, 3, 4, 5])?.reshape([2, 3])?;
    /// assert_eq!(a.subview((1, ..))?.to_vec()?, [3, 4, 5]);
    /// assert!(a.transpose().reshape(6).is_err());
    /// assert_eq!(a.transpose().reshape_in_order(6, Layout::Left)?.as_ptr(), a.as_ptr());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::Shape`](crate::Error::Shape) if the number of elements differs, or if no strides
    ///   can describe the result. A dimension can always be split. Dimensions can be merged only if
    ///   they are stored as in [`Layout::Right`], which is not the default on devices.
    /// - [`Error::TooLarge`](crate::Error::TooLarge) if the extents overflow.
    pub fn reshape<const N: usize>(&self, extents: impl Extents<N>) -> Result<View<T, N, M>> {
        self.0.reshape(extents).map(View)
    }

    /// Reshapes as [`reshape`](Self::reshape) does, but counts the elements in `order`.
    ///
    /// With [`Layout::Left`] the first index varies fastest, as in Fortran. If `order` is the
    /// View's own layout, any extents with the same number of elements are possible.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`](crate::Error::Shape) if `order` is [`Layout::Strided`], and the errors of
    /// [`reshape`](Self::reshape).
    pub fn reshape_in_order<const N: usize>(
        &self,
        extents: impl Extents<N>,
        order: Layout,
    ) -> Result<View<T, N, M>> {
        self.0.reshape_in_order(extents, order).map(View)
    }
}
