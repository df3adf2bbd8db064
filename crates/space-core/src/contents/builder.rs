//! Makes Views: of new memory, or over memory from elsewhere.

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

/// The options of a new View; see [`View::builder`].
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

    /// Orders the elements so, rather than as the memory space prefers.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: if layout == Layout::Strided { M::LAYOUT } else { layout }, ..self }
    }

    /// Puts neighbours this many elements apart in each dimension, whatever the layout. Each
    /// stride must step over all that the smaller ones reach.
    pub fn strides(self, strides: [usize; R]) -> Self {
        Self { strides: Some(strides), ..self }
    }

    pub(crate) fn on_instance(self, instance: &'a Instance) -> Self {
        Self { instance: Some(instance), ..self }
    }

    /// Takes the memory from the runtime's plain allocator and returns it there, as memory that
    /// MPI or another process maps must be.
    pub fn unpooled(self) -> Self {
        Self { pooled: false, ..self }
    }

    /// Makes a View of zeros. A device writes them later, in order, so this does not wait.
    pub fn zeroed(self) -> Result<View<T, R, M>> {
        View::allocate(self.request()?, self.mapping()?)?.zeroed(self.instance)
    }

    /// Makes a View that holds a copy of `values`, in which the last index varies fastest.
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

    /// Makes a View without writing its elements.
    ///
    /// # Safety
    ///
    /// No element may be read, copied or put under a guard before it is written.
    pub unsafe fn uninitialized(self) -> Result<View<T, R, M>> {
        View::allocate(self.request()?, self.mapping()?)
    }

    /// Makes a View of memory that someone else owns. Views that share memory are ordered
    /// together, be they made here or the allocation that `data` points into.
    ///
    /// # Safety
    ///
    /// `data` is initialized memory of this space and device, for the whole span of the View. It
    /// stays valid until the last handle is dropped and the work on it is over, and all other use
    /// of it meanwhile goes through a lease or is fenced off from the View's.
    pub unsafe fn unmanaged(self, data: NonNull<T>) -> Result<View<T, R, M>> {
        self.import(data, None, false)
    }

    /// Like [`unmanaged`](Self::unmanaged), but calls `deallocate` once the last handle is dropped
    /// and the work on it is over. If this fails, the memory stays the caller's.
    ///
    /// # Safety
    ///
    /// As for `unmanaged`, until `deallocate` is called.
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

    /// The mapping, if `length` elements are what it needs. With strides there may be more.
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
    /// Makes a View of the memory of `values`, which are in the order of the layout, without a copy.
    pub fn adopting(self, mut values: Vec<T>) -> Result<View<T, R, HostSpace>> {
        self.mapping_over(values.len())?;
        let data = NonNull::new(values.as_mut_ptr()).expect("a vector has an address");
        self.import(data, Some(Box::new(move || drop(values))), true)
    }
}

impl<'s, T: Element, const R: usize> ViewBuilder<'_, T, R, Borrowed<'s>> {
    /// Makes a View of `values`, which are in the order of the layout, without a copy.
    pub fn over_mut(self, values: &'s mut [T]) -> Result<View<T, R, Borrowed<'s>>> {
        self.borrowing(NonNull::from(values))
    }

    /// Like [`over_mut`](Self::over_mut), for a View that can never write.
    pub fn over(self, values: &'s [T]) -> Result<ConstView<T, R, Borrowed<'s>>> {
        self.borrowing(NonNull::from(values)).map(ConstView::from)
    }

    /// Makes a View of borrowed elements that have gaps between them, and so are no slice.
    ///
    /// # Safety
    ///
    /// The elements are initialized and aligned, and valid for `'s`. Meanwhile nobody else writes
    /// them, nor reads them unless the View is only read.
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
    /// A View with any content, which must be written before it is handed out.
    pub(super) fn allocate(request: Request<'_>, mapping: Mapping<R>) -> Result<Self> {
        const { assert!(align_of::<T>() <= Block::ALIGNMENT, "an element's alignment is at most 64") };
        Ok(Self::whole(Record::allocate(request)?, mapping))
    }

    /// Zeroes a new View, gaps and all, which is one memset.
    pub(super) fn zeroed(self, instance: Option<&Instance>) -> Result<Self> {
        let whole = Part { extents: &[self.span()], strides: &[1], ..self.part() };
        // A graph zeroes it in each replay, but it may be read before the first.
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
