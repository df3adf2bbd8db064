//! The same elements under other indices: reshapes, transposes and permuted dimensions.

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Extents, Layout};
use crate::error::Result;
use crate::space::MemorySpace;

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// The same elements with the dimensions reversed; see [`View::transpose`].
    pub fn transpose(&self) -> Self {
        self.remapped(self.mapping.transposed())
    }

    /// The same elements with the dimensions in another order.
    ///
    /// # Errors
    ///
    /// As for [`View::permute_dimensions`].
    pub fn permute_dimensions(&self, dimensions: [usize; R]) -> Result<Self> {
        Ok(self.remapped(self.mapping.permuted(self.label(), dimensions)?))
    }

    /// The same elements with other extents, counted with the last index fastest.
    ///
    /// # Errors
    ///
    /// As for [`View::reshape`].
    pub fn reshape<const N: usize>(&self, extents: impl Extents<N>) -> Result<ConstView<T, N, M>> {
        self.reshape_in_order(extents, Layout::Right)
    }

    /// The same elements with other extents, counted in `order`.
    ///
    /// # Errors
    ///
    /// As for [`View::reshape_in_order`].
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
    /// The same elements with the dimensions reversed, without a copy. Its `[j, i]` is this View's
    /// `[i, j]`, and the layouts `Left` and `Right` become each other.
    pub fn transpose(&self) -> Self {
        Self(self.0.transpose())
    }

    /// The same elements, without a copy, where dimension `d` is this View's `dimensions[d]`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`](crate::Error::Shape) unless each dimension is named once.
    pub fn permute_dimensions(&self, dimensions: [usize; R]) -> Result<Self> {
        self.0.permute_dimensions(dimensions).map(Self)
    }

    /// The same elements with other extents, without a copy. They are counted with the last index
    /// fastest, whatever the layout or the space, so [`to_vec`](ConstView::to_vec) gives the same
    /// values for both Views.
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
    /// [`Error::Shape`](crate::Error::Shape) if the number of elements differs, or if no strides
    /// give them in that order. A dimension can always be split, but dimensions can be merged only
    /// if they lie in memory as in [`Layout::Right`], which is not the default on devices.
    /// [`Error::TooLarge`](crate::Error::TooLarge) if the extents overflow.
    pub fn reshape<const N: usize>(&self, extents: impl Extents<N>) -> Result<View<T, N, M>> {
        self.0.reshape(extents).map(View)
    }

    /// Like [`reshape`](Self::reshape), but [`Layout::Left`] counts the elements with the first index
    /// fastest, as Fortran does. With the View's own layout as `order`, any extents are possible.
    ///
    /// # Errors
    ///
    /// As for `reshape`, or `order` is [`Layout::Strided`].
    pub fn reshape_in_order<const N: usize>(
        &self,
        extents: impl Extents<N>,
        order: Layout,
    ) -> Result<View<T, N, M>> {
        self.0.reshape_in_order(extents, order).map(View)
    }
}
