//! Creates Views, either of newly allocated memory or of memory that comes from elsewhere.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::array::{Element, Layout, Mapping};
use crate::error::{Error, Operation, Result};
use crate::instance::Instance;
use crate::pairing::Role;
use crate::record::{Home, Part, Record, Request};
use crate::recording::Recording;
use crate::runtime::{Block, Release};
use crate::space::{Borrowed, HostSpace, MemorySpace};
use crate::view::{ConstView, View};
use crate::{copy, lifecycle};

/// A builder for a View whose layout, device or content is not the default; see [`View::builder`].
///
/// Set any options, and then call a method that supplies the content, such as
/// [`zeroed`](Self::zeroed) or [`copied_from`](Self::copied_from).
///
/// ```
/// # use space_core::*;
/// let builder = View::<u8, 2, HostSpace>::builder("a", [2, 2]).layout(Layout::Left);
/// assert_eq!(*builder.copied_from(&[1, 2, 3, 4])?.read()?, [1, 3, 2, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a builder makes nothing until it is given the content"]
pub struct ViewBuilder<'a, T, const R: usize, M> {
    label: &'a str,
    extents: [usize; R],
    layout: Layout,
    strides: Option<[usize; R]>,
    instance: Option<&'a Instance>,
    pooled: bool,
    view: PhantomData<(T, M)>,
}

impl<'a, T: Element, const R: usize, M: MemorySpace> ViewBuilder<'a, T, R, M> {
    pub(super) fn new(label: &'a str, extents: [usize; R]) -> Self {
        Self {
            label,
            extents,
            layout: M::LAYOUT,
            strides: None,
            instance: None,
            pooled: true,
            view: PhantomData,
        }
    }

    /// Sets the layout. Without this option, or with [`Layout::Strided`], the View has the default
    /// layout of its memory space.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: if layout == Layout::Strided { M::LAYOUT } else { layout }, ..self }
    }

    /// Sets the stride of each dimension, in elements. Strides take precedence over a layout.
    ///
    /// Each stride must be at least the span of the dimensions with smaller strides, so that no two
    /// indices have the same address.
    pub fn strides(self, strides: [usize; R]) -> Self {
        Self { strides: Some(strides), ..self }
    }

    pub(crate) fn on_instance(self, instance: &'a Instance) -> Self {
        Self { instance: Some(instance), ..self }
    }

    /// Bypasses Granum's memory pool, so that the memory is allocated and freed by the runtime's
    /// plain allocator. Memory that MPI or another process maps needs this option.
    pub fn unpooled(self) -> Self {
        Self { pooled: false, ..self }
    }

    /// Allocates a View of zeros. On a device the zeroing is queued, and the call does not wait for
    /// it. The allocation itself waits if memory must first be returned to the device's runtime.
    ///
    /// # Errors
    ///
    /// - [`Error::TooLarge`] if the size in bytes overflows an `isize`.
    /// - [`Error::Shape`] if the [strides](Self::strides) are invalid or overflow.
    /// - [`Error::Unavailable`] if the backend of the memory space cannot start.
    /// - [`Error::Allocation`] if the memory is not available.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn zeroed(self) -> Result<View<T, R, M>> {
        View::allocate(self.request()?, self.mapping()?)?.zeroed(self.instance)
    }

    /// Allocates a View and copies `values` into it. The values are in row-major order (the last
    /// index varies fastest), whatever the View's layout is.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] if the number of values differs from the number of elements,
    /// [`Error::Unrecordable`] if the instance is recording a graph, and the errors of
    /// [`zeroed`](Self::zeroed).
    pub fn copied_from(self, values: &[T]) -> Result<View<T, R, M>> {
        let mapping = self.mapping()?;
        if mapping.len() != values.len() {
            return Err(Error::ShapeMismatch {
                to: self.label.to_owned(),
                to_extents: self.extents.to_vec(),
                from: "a slice".to_owned(),
                from_extents: vec![values.len()],
            });
        }
        let view = View::allocate(self.request()?, mapping)?;
        view.with_slice(NonNull::from(values), |slice| {
            copy::copy(self.instance, view.part(), slice)
        })?;
        Ok(view)
    }

    /// Allocates a View without initialising its elements.
    ///
    /// # Errors
    ///
    /// The errors of [`zeroed`](Self::zeroed).
    ///
    /// # Safety
    ///
    /// An element must be written before it is read, copied or covered by a guard.
    pub unsafe fn uninitialized(self) -> Result<View<T, R, M>> {
        View::allocate(self.request()?, self.mapping()?)
    }

    /// Creates a View of memory that the caller owns, like an unmanaged View in Kokkos.
    ///
    /// Operations on Views that share memory are ordered with each other. That includes other
    /// unmanaged Views, and the Views of a Granum allocation that `data` points into.
    ///
    /// # Errors
    ///
    /// - [`Error::Shape`] if `data` is misaligned, or the [strides](Self::strides) are invalid.
    /// - [`Error::TooLarge`] if the size in bytes overflows an `isize`.
    /// - [`Error::Unavailable`] if the backend of the memory space cannot start.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    ///
    /// # Safety
    ///
    /// - `data` must point to initialised memory of this memory space and device, for the whole
    ///   span of the View.
    /// - The memory must stay valid until the last handle has been dropped and all work on the View
    ///   has finished.
    /// - Until then, every other use of the memory must go through a lease, or be separated from
    ///   the View's work by a fence.
    pub unsafe fn unmanaged(self, data: NonNull<T>) -> Result<View<T, R, M>> {
        self.import(data, None, false)
    }

    /// Creates a View that takes ownership of foreign memory. Granum calls `deallocate` after the
    /// last handle has been dropped and all work on the View has finished.
    ///
    /// # Errors
    ///
    /// The errors of [`unmanaged`](Self::unmanaged). After an error `deallocate` is not called, and
    /// the caller still owns the memory.
    ///
    /// # Safety
    ///
    /// The caller must meet the requirements of [`unmanaged`](Self::unmanaged) until `deallocate`
    /// is called.
    pub unsafe fn foreign(
        self,
        data: NonNull<T>,
        deallocate: impl FnOnce() + Send + 'static,
    ) -> Result<View<T, R, M>> {
        self.import(data, Some(Box::new(deallocate)), false)
    }

    fn import(
        self,
        data: NonNull<T>,
        release: Option<Release>,
        exclusive: bool,
    ) -> Result<View<T, R, M>> {
        lifecycle::admit(Operation("importing", self.label))?;
        if !data.is_aligned() {
            return Err(Error::shape(
                self.label,
                format_args!("the address {data:p} is not aligned to {} bytes", align_of::<T>()),
            ));
        }
        Ok(View::whole(
            Record::import(self.request()?, data.cast(), release, exclusive),
            self.mapping()?,
        ))
    }

    fn mapping(&self) -> Result<Mapping<R>> {
        match self.strides {
            Some(strides) => Mapping::strided(self.label, self.extents, strides, size_of::<T>()),
            None => Mapping::new(self.label, self.extents, self.layout, size_of::<T>()),
        }
    }

    /// Returns the mapping, after checking that a slice of `length` elements matches its span. With
    /// explicit strides, the slice may be longer than the span.
    fn mapping_over(&self, length: usize) -> Result<Mapping<R>> {
        let mapping = self.mapping()?;
        let span = mapping.span();
        if length < span || length > span && self.strides.is_none() {
            let problem = format_args!(
                "the extents {:?} need {span} elements, but {length} were given",
                self.extents
            );
            return Err(Error::shape(self.label, problem));
        }
        Ok(mapping)
    }

    fn request(&self) -> Result<Request<'a>> {
        let bytes = self.mapping()?.span() * size_of::<T>();
        Ok(Request {
            pooled: self.pooled,
            ..Request::new(self.label, Home::of::<M>(self.instance)?, bytes)
        })
    }
}

impl<T: Element, const R: usize> ViewBuilder<'_, T, R, HostSpace> {
    /// Creates a View that takes over the memory of `values`, without a copy. The values must be in
    /// the order of the View's layout.
    ///
    /// # Errors
    ///
    /// The errors of [`over_mut`](ViewBuilder::over_mut), or any of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    pub fn adopting(self, mut values: Vec<T>) -> Result<View<T, R, HostSpace>> {
        self.mapping_over(values.len())?;
        let data = NonNull::new(values.as_mut_ptr()).expect("a vector has an address");
        self.import(data, Some(Box::new(move || drop(values))), true)
    }
}

impl<'s, T: Element, const R: usize> ViewBuilder<'_, T, R, Borrowed<'s>> {
    /// Creates a View that borrows `values`, without a copy. The values must be in the order of the
    /// View's layout.
    ///
    /// # Errors
    ///
    /// - [`Error::Shape`] if the number of values differs from the View's span. With explicit
    ///   [strides](Self::strides), surplus values are allowed.
    /// - [`Error::Shape`] if the strides are invalid.
    /// - [`Error::TooLarge`] if the size in bytes overflows an `isize`.
    pub fn over_mut(self, values: &'s mut [T]) -> Result<View<T, R, Borrowed<'s>>> {
        self.borrowing(NonNull::from(values))
    }

    /// Creates a read-only View that borrows `values`, as [`over_mut`](Self::over_mut) does.
    ///
    /// # Errors
    ///
    /// The errors of [`over_mut`](Self::over_mut).
    pub fn over(self, values: &'s [T]) -> Result<ConstView<T, R, Borrowed<'s>>> {
        self.borrowing(NonNull::from(values)).map(ConstView::from)
    }

    /// Creates a View that borrows elements with gaps between them, which a slice cannot describe.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the [strides](Self::strides) are invalid, and [`Error::TooLarge`] if the
    /// size in bytes overflows an `isize`.
    ///
    /// # Safety
    ///
    /// The elements must be initialised, aligned and valid for `'s`. During `'s`, no other code may
    /// write them. Other code may read them only if the View is never written.
    pub unsafe fn over_raw(self, data: NonNull<T>) -> Result<View<T, R, Borrowed<'s>>> {
        let span = self.mapping()?.span();
        self.borrowing(NonNull::slice_from_raw_parts(data, span))
    }

    fn borrowing(self, values: NonNull<[T]>) -> Result<View<T, R, Borrowed<'s>>> {
        let mapping = self.mapping_over(values.len())?;
        Ok(View::whole(
            Record::borrow(self.label, values.cast(), values.len() * size_of::<T>()),
            mapping,
        ))
    }
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Allocates an uninitialised View. The caller must write it before safe code can read it.
    pub(super) fn allocate(request: Request<'_>, mapping: Mapping<R>) -> Result<Self> {
        const { assert!(align_of::<T>() <= Block::ALIGNMENT, "an element's alignment is at most 64") };
        Ok(Self::whole(Record::allocate(request)?, mapping))
    }

    /// Zeroes a new View, including its gaps, so that one memset suffices.
    pub(super) fn zeroed(self, instance: Option<&Instance>) -> Result<Self> {
        let whole = Part { extents: &[self.span()], strides: &[1], ..self.part() };
        // A graph zeroes the View in each replay. The View may be read before the first replay, so
        // it is also zeroed immediately.
        if let Some(recorder) = instance.filter(|instance| instance.is_recording()) {
            copy::zero(Some(&recorder.unrecorded()), whole)?;
        }
        copy::zero(instance, whole)?;
        if let Some(recording) = instance.and_then(Recording::of) {
            recording.allow_reads(whole.record);
        }
        Ok(self)
    }

    fn whole(record: Arc<Record>, mapping: Mapping<R>) -> Self {
        Self(ConstView {
            data: record.data.cast(),
            record,
            mapping,
            space: PhantomData,
            role: Role::Plain,
        })
    }
}
