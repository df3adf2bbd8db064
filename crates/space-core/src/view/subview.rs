//! Views made of other Views: subviews, mirrors, and the same View at another size.

use std::marker::PhantomData;
use std::sync::Arc;

use granum_ir::{Cut, Rank, Subscripts};

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Mapping};
use crate::error::{Error, Result};
use crate::space::MemorySpace;

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Some of the elements, without a copy; see [`View::subview`].
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>>,
    ) -> Result<ConstView<T, N, M>> {
        self.cut([0; R], subscripts.cuts())
    }

    /// The elements before `index` in one dimension, and the rest.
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

    pub(crate) fn cut<const N: usize>(
        &self,
        origins: [isize; R],
        cuts: [Cut; R],
    ) -> Result<ConstView<T, N, M>> {
        let (offset, mapping) = self.mapping.cut(self.label(), origins, cuts)?;
        // SAFETY: the offset is that of an element, or zero.
        let data = unsafe { self.data.add(offset) };
        Ok(ConstView { data, ..self.remapped(mapping) })
    }

    /// Another handle with the same first element. `mapping` must reach only elements of this one.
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
    /// Some of the elements, without a copy. Work on subviews that share no element is independent.
    ///
    /// ```
    /// # use space_core::*;
    /// let a = View::<u8, 2, HostSpace>::builder("a", [2, 4]).copied_from(&[0, 1, 2, 3, 4, 5, 6, 7])?;
    /// assert_eq!(a.subview((1, ..))?.to_vec()?, [4, 5, 6, 7]);
    /// assert_eq!(a.subview((.., (1..4).step_by(2)))?.to_vec()?, [1, 3, 5, 7]);
    /// assert_eq!(a.subview((1, 2))?.value()?, 6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>>,
    ) -> Result<View<T, N, M>> {
        self.0.subview(subscripts).map(View)
    }

    /// The elements before `index` in one dimension, and the rest.
    pub fn split_at(&self, dimension: usize, index: usize) -> Result<(Self, Self)> {
        self.0.split_at(dimension, index).map(|(before, rest)| (Self(before), Self(rest)))
    }
}
