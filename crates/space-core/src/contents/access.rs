//! The short constructors of Views, and the methods that fill a View or copy it to the host.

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
    /// Allocates a View of zeros on the default device, with the default layout of the memory
    /// space. The label names the View in errors and tools.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the size in bytes overflows an `isize`, [`Error::Unavailable`] if the
    /// backend cannot start, [`Error::Allocation`] if the memory is not available, or any of the
    /// [common errors](crate::Error#errors-common-to-all-operations).
    pub fn new(label: &str, extents: impl Extents<R>) -> Result<Self> {
        Self::builder(label, extents).zeroed()
    }

    /// Returns a builder for a View whose layout, device or content is not the default.
    pub fn builder(label: &str, extents: impl Extents<R>) -> ViewBuilder<'_, T, R, M> {
        ViewBuilder::new(label, extents.extents())
    }

    /// Sets every element to `value`, and waits until the fill has finished.
    ///
    /// # Errors
    ///
    /// - [`Error::Allocation`] if the fill needs a staging buffer that cannot be allocated.
    /// - [`Error::BothModified`] if the View belongs to a `DualView` whose two sides are both
    ///   modified.
    /// - [`Error::Unrecordable`] if the fill conflicts with a step of a graph that this thread is
    ///   [recording](crate::ExecutionSpace::record).
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn fill(&mut self, value: T) -> Result<()> {
        copy::fill(None, self.part(), bytemuck::bytes_of(&value))
    }
}

impl<T: Element, M: MemorySpace> View<T, 1, M> {
    /// Allocates a View on the default device, and copies `values` into it.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if the backend cannot start, [`Error::Allocation`] if the memory is
    /// not available, or any of the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn from_slice(label: &str, values: &[T]) -> Result<Self> {
        Self::builder(label, values.len()).copied_from(values)
    }
}

impl<T: Element> View<T, 1, HostSpace> {
    /// Creates a View that takes over the memory of `values`, without a copy.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the vector has more than `isize::MAX` zero-sized elements, or any of
    /// the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn from_vec(label: &str, values: Vec<T>) -> Result<Self> {
        Self::builder(label, values.len()).adopting(values)
    }
}

impl<'a, T: Element> View<T, 1, Borrowed<'a>> {
    /// Creates a View that borrows `values`, without a copy.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the slice has more than `isize::MAX` zero-sized elements.
    pub fn borrowed(label: &str, values: &'a mut [T]) -> Result<Self> {
        Self::builder(label, values.len()).over_mut(values)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Copies the elements from any memory space into a vector, in row-major order (the last index
    /// varies fastest). The call waits for all work that writes the elements.
    ///
    /// # Errors
    ///
    /// - [`Error::Allocation`] if the vector or a staging buffer cannot be allocated.
    /// - [`Error::BothModified`] if the View belongs to a `DualView` whose two sides are both
    ///   modified.
    /// - [`Error::Unrecordable`] if the elements are written by a step of a graph that this thread
    ///   is [recording](crate::ExecutionSpace::record).
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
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

    /// Calls `action` with `values` as a row-major host array that has this View's extents.
    /// `values` must have as many elements as this View.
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
    /// Copies the only element of a View of rank 0 from any memory space, and returns it.
    ///
    /// # Errors
    ///
    /// The errors of [`to_vec`](Self::to_vec).
    pub fn value(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}

impl<'a, T: Element> ConstView<T, 1, Borrowed<'a>> {
    /// Creates a read-only View that borrows `values`, without a copy.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the slice has more than `isize::MAX` zero-sized elements.
    pub fn borrowed(label: &str, values: &'a [T]) -> Result<Self> {
        View::builder(label, values.len()).over(values)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Allocates an offset View of zeros, with one range of indices for each dimension.
    ///
    /// The layout is [`Layout::Right`] in every memory space, as grid codes expect. For another
    /// layout or another device, create a View and wrap it with [`over`](Self::over).
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a range is reversed or does not fit in an `isize`, and the errors of
    /// [`View::new`].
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

    /// Sets every element to `value`, and waits until the fill has finished.
    ///
    /// # Errors
    ///
    /// The errors of [`View::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.as_mut().fill(value)
    }
}
