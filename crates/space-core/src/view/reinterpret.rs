//! Views of one allocation with different element types, which a hash table uses to interleave its
//! arrays.

use std::marker::PhantomData;
use std::sync::Arc;

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Mapping};
use crate::error::{Error, Result};
use crate::space::MemorySpace;

impl<T: Element, M: MemorySpace> View<T, 1, M> {
    /// Returns a View of some of the same bytes, with elements of type `U`. `first` and `strides`
    /// are counted in elements of `U`.
    ///
    /// A kernel that writes the result must not also use those bytes through a View of another
    /// type.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if this View has gaps, if the strides are invalid, or if the result would
    /// be misaligned or exceed this View. [`Error::TooLarge`] if the extents overflow.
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
            // SAFETY: the check above shows that `first` elements of `U` fit in this View's bytes,
            // so the pointer is within the View or one past its end.
            data: unsafe { start.add(first) },
            mapping,
            space: PhantomData,
            role: self.role.clone(),
        }))
    }
}
