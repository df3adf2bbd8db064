//! Makes Views, fills them and reads them back, in any space.

use std::ops::Range;
use std::ptr::NonNull;

use granum_ir::Integer;

use super::builder::ViewBuilder;
use crate::array::{Element, Extents, Layout, Mapping};
use crate::copy;
use crate::error::{Error, Result, RuntimeError};
use crate::record::{Part, Record};
use crate::space::{Borrowed, HostSpace, MemorySpace};
use crate::view::{ConstView, OffsetView, View};

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// A View of zeros, in the space's default layout. The label names it in errors.
    pub fn new(label: &str, extents: impl Extents<R>) -> Result<Self> {
        Self::builder(label, extents).zeroed()
    }

    /// Starts a View whose layout, instance or content is not the default.
    pub fn builder(label: &str, extents: impl Extents<R>) -> ViewBuilder<'_, T, R, M> {
        ViewBuilder::new(label, extents.extents())
    }

    /// Sets every element to `value`, and waits for that.
    pub fn fill(&mut self, value: T) -> Result<()> {
        copy::fill(None, self.part(), bytemuck::bytes_of(&value))
    }
}

impl<T: Element, M: MemorySpace> View<T, 1, M> {
    /// A View that holds a copy of `values`.
    pub fn from_slice(label: &str, values: &[T]) -> Result<Self> {
        Self::builder(label, values.len()).copied_from(values)
    }
}

impl<T: Element> View<T, 1, HostSpace> {
    /// A View of the memory of `values`, without a copy.
    pub fn from_vec(label: &str, values: Vec<T>) -> Result<Self> {
        Self::builder(label, values.len()).adopting(values)
    }
}

impl<'a, T: Element> View<T, 1, Borrowed<'a>> {
    /// A View of `values`, without a copy.
    pub fn borrowed(label: &str, values: &'a mut [T]) -> Result<Self> {
        Self::builder(label, values.len()).over_mut(values)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// A copy of the elements from any space, with the last index varying fastest.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = bytemuck::try_zeroed_vec(self.len()).map_err(|()| Error::Allocation {
            label: self.label().to_owned(),
            bytes: self.part().bytes(),
            alignment: align_of::<T>(),
            space: HostSpace::NAME,
            mechanism: "Vec",
            cause: RuntimeError::new("out of memory"),
        })?;
        self.with_slice(NonNull::from(&mut values[..]), |slice| {
            copy::copy(None, slice, self.part())
        })?;
        Ok(values)
    }

    /// Lends `action` a host slice of this View's length, as an array of this View's extents.
    pub(super) fn with_slice(
        &self,
        values: NonNull<[T]>,
        action: impl FnOnce(Part<'_>) -> Result<()>,
    ) -> Result<()> {
        assert_eq!(values.len(), self.len());
        let mapping = Mapping::new(self.label(), self.extents(), Layout::Right, size_of::<T>())?;
        let record = Record::borrow(self.label(), values.cast(), values.len() * size_of::<T>());
        action(Part {
            record: &record,
            data: values.as_ptr().cast(),
            strides: &mapping.strides,
            ..self.part()
        })
    }
}

impl<T: Element, M: MemorySpace> ConstView<T, 0, M> {
    /// The one element, from any space.
    pub fn value(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}

impl<'a, T: Element> ConstView<T, 1, Borrowed<'a>> {
    /// A View of `values`, without a copy.
    pub fn borrowed(label: &str, values: &'a [T]) -> Result<Self> {
        View::builder(label, values.len()).over(values)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Zeros at these indices. The layout is the right one in every space, as grid codes expect;
    /// for another, or another device, make a View and put this [`over`](Self::over) it.
    pub fn new<I: Integer>(label: &str, ranges: [Range<I>; R]) -> Result<Self> {
        let mut begins = [0; R];
        let mut extents = [0; R];
        for (dimension, range) in ranges.into_iter().enumerate() {
            let [start, end] =
                [range.start, range.end].map(|index| I::TYPE.integer(index.to_word()));
            let checked = isize::try_from(start).ok().zip(usize::try_from(end - start).ok());
            (begins[dimension], extents[dimension]) = checked.ok_or_else(|| {
                Error::shape(label, format_args!("the range {start}..{end} is reversed or overflows, in dimension {dimension}"))
            })?;
        }
        Self::over(View::builder(label, extents).layout(Layout::Right).zeroed()?, begins)
    }

    /// As [`View::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.as_mut().fill(value)
    }
}
