//! Subviews: Views of some of the elements of another View.

use std::marker::PhantomData;
use std::sync::Arc;

use granum_ir::{Cut, Rank, Subscripts};

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Mapping};
use crate::error::{Error, Result};
use crate::space::MemorySpace;

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Returns a read-only View of some of the elements, without a copy; see [`View::subview`].
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if an index or a range is out of bounds, or a range is reversed.
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>>,
    ) -> Result<ConstView<T, N, M>> {
        self.cut([0; R], subscripts.cuts())
    }

    /// Splits the View in two along `dimension`, without a copy; see [`View::split_at`].
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `dimension >= R`, or if `index` exceeds the extent of that dimension.
    pub fn split_at(&self, dimension: usize, index: usize) -> Result<(Self, Self)> {
        if dimension >= R {
            return Err(Error::shape(
                self.label(),
                format_args!("there is no dimension {dimension} at rank {R}"),
            ));
        }
        let side = |start, end| {
            let mut cuts = [Cut::Range { start: None, end: None, step: 1 }; R];
            cuts[dimension] = Cut::Range { start, end, step: 1 };
            self.cut([0; R], cuts)
        };
        Ok((side(None, Some(index as i128))?, side(Some(index as i128), None)?))
    }

    /// Returns the subview that `cuts` selects, when this View's indices start at `origins`.
    pub(crate) fn cut<const N: usize>(
        &self,
        origins: [isize; R],
        cuts: [Cut; R],
    ) -> Result<ConstView<T, N, M>> {
        let (offset, mapping) = self.mapping.cut(self.label(), origins, cuts)?;
        // SAFETY: `Mapping::cut` returns the offset of one of this View's elements, or zero for an
        // empty subview, so the pointer stays within the allocation.
        let data = unsafe { self.data.add(offset) };
        Ok(ConstView { data, ..self.remapped(mapping) })
    }

    /// Returns a handle with the same first element and another mapping. `mapping` must address
    /// only elements of this View.
    pub(crate) fn remapped<const N: usize>(&self, mapping: Mapping<N>) -> ConstView<T, N, M> {
        ConstView {
            record: Arc::clone(&self.record),
            data: self.data,
            mapping,
            space: PhantomData,
            role: self.role.clone(),
        }
    }
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Returns a View of some of the elements, without a copy.
    ///
    /// `subscripts` is a tuple with one entry for each dimension, or a single entry at rank 1. An
    /// index removes its dimension. A range keeps its dimension, whose indices then start at zero.
    /// Operations on subviews that share no element do not wait for each other.
    ///
    /// ```
    /// # use space_core::*;
    /// let a = View::<u8, 2, HostSpace>::builder("a", [2, 4]).copied_from(&[0, 1, 2, 3, 4, 5, 6, 7])?;
    /// assert_eq!(a.subview((1, ..))?.to_vec()?, [4, 5, 6, 7]);
    /// assert_eq!(a.subview((.., (1..4).step_by(2)))?.to_vec()?, [1, 3, 5, 7]);
    /// assert_eq!(a.subview((1, 2))?.value()?, 6);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if an index or a range is out of bounds, or a range is reversed.
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>>,
    ) -> Result<View<T, N, M>> {
        self.0.subview(subscripts).map(View)
    }

    /// Splits the View in two along `dimension`, without a copy. The first View has the indices
    /// below `index`, and the second has the rest.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `dimension >= R`, or if `index` exceeds the extent of that dimension.
    pub fn split_at(&self, dimension: usize, index: usize) -> Result<(Self, Self)> {
        self.0.split_at(dimension, index).map(|(before, rest)| (Self(before), Self(rest)))
    }
}
