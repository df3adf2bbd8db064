//! Views of one allocation with elements of different types, as a hash table interleaves them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Mapping};
use crate::error::{Error, Result};
use crate::space::MemorySpace;

impl<T: Element, M: MemorySpace> View<T, 1, M> {
    /// Some of the same bytes as elements of `U`, in which `first` and `strides` count. A kernel
    /// that writes the result must not use those bytes through a View of another type.
    ///
    /// # Errors
    ///
    /// This View has gaps, or the result would be misaligned or would not lie within it.
    #[doc(hidden)]
    pub fn reinterpreted<U: Element, const R: usize>(
        &self,
        first: usize,
        extents: [usize; R],
        strides: [usize; R],
    ) -> Result<View<U, R, M>> {
        let mapping = Mapping::strided(self.label(), extents, strides, size_of::<U>())?;
        let bytes = first.saturating_add(mapping.span()).saturating_mul(size_of::<U>());
        let start = self.data.cast::<U>();
        if !self.is_contiguous() || !start.is_aligned() || bytes > self.part().bytes() {
            return Err(Error::shape(self.label(), "its bytes do not hold such elements"));
        }
        Ok(View(ConstView {
            record: Arc::clone(&self.record),
            // SAFETY: the offset lies within this View, or just behind it.
            data: unsafe { start.add(first) },
            mapping,
            space: PhantomData,
            role: self.role.clone(),
        }))
    }
}
