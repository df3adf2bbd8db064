//! The handle that can never write, and all that a View can do without writing.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::guard::ReadGuard;
use crate::array::{Element, Layout, Mapping};
use crate::error::Result;
use crate::event::Memory;
use crate::pairing::Role;
use crate::record::{Part, Record};
use crate::space::{AssignableTo, HostAccessible, MemorySpace};

/// A handle to an array that can never write it. Other handles still may.
///
/// A [`View`](crate::View) dereferences to one, so a function that only reads takes `&ConstView`.
pub struct ConstView<T, const R: usize, M> {
    pub(crate) record: Arc<Record>,
    pub(crate) data: NonNull<T>,
    pub(crate) mapping: Mapping<R>,
    pub(crate) space: PhantomData<M>,
    /// It is dropped after the record, so that a link which ends then sees this handle gone.
    pub(crate) role: Role,
}

// SAFETY: the elements are reached only under a hold of the record, which any thread may take.
unsafe impl<T: Element, const R: usize, M: MemorySpace> Send for ConstView<T, R, M> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element, const R: usize, M: MemorySpace> Sync for ConstView<T, R, M> {}

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// The label of the allocation.
    pub fn label(&self) -> &str {
        &self.record.label
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.mapping.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extent of one dimension, which is 1 beyond the rank.
    pub fn extent(&self, dimension: usize) -> usize {
        self.mapping.extents.get(dimension).copied().unwrap_or(1)
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.mapping.extents
    }

    /// The distance in elements between neighbours in each dimension.
    pub fn strides(&self) -> [usize; R] {
        self.mapping.strides
    }

    /// The order of the elements in memory.
    pub fn layout(&self) -> Layout {
        self.mapping.layout
    }

    /// The number of elements from the first to the last, gaps included.
    pub fn span(&self) -> usize {
        self.mapping.span()
    }

    /// Whether the elements have no gaps between them.
    pub fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// How many handles share the allocation.
    pub fn use_count(&self) -> usize {
        Arc::strong_count(&self.record)
    }

    /// The address of the first element, in this View's memory space.
    pub fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }

    /// How many operations have set out to write the allocation, if this View is all of it. While
    /// the number stays the same, no View has changed the elements.
    pub fn write_count(&self) -> Option<u64> {
        (self.span() * size_of::<T>() == self.record.bytes)
            .then(|| self.record.writes.load(Relaxed))
    }

    /// Whether the two share any memory.
    pub fn overlaps<U: Element, const N: usize>(
        &self,
        other: &ConstView<U, N, impl MemorySpace>,
    ) -> bool {
        self.part().overlaps(&other.part())
    }

    /// Gives the host the elements to read, once the work that writes them is over.
    ///
    /// While the guard lives, an operation that would write them is an error. Its slice is in the
    /// order of the layout, which differs between spaces; that of [`to_vec`](Self::to_vec) does not.
    pub fn read(&self) -> Result<ReadGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        ReadGuard::new(self, [0; R])
    }

    /// The same elements as a View in another space, without a copy.
    pub fn into_space<N: MemorySpace>(self) -> ConstView<T, R, N>
    where
        M: AssignableTo<N>,
    {
        self.relabelled()
    }

    pub(crate) fn relabelled<N>(self) -> ConstView<T, R, N> {
        ConstView {
            record: self.record,
            data: self.data,
            mapping: self.mapping,
            space: PhantomData,
            role: self.role,
        }
    }

    pub(crate) fn part(&self) -> Part<'_> {
        Part {
            record: &self.record,
            data: self.data.as_ptr().cast(),
            element_size: size_of::<T>(),
            extents: &self.mapping.extents,
            strides: &self.mapping.strides,
            is_synced: !matches!(self.role, Role::Unsynced),
        }
    }

    pub(crate) fn describe(
        &self,
        name: &str,
        shape: (&str, &dyn fmt::Debug),
        formatter: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        formatter
            .debug_struct(name)
            .field("label", &self.label())
            .field(shape.0, shape.1)
            .field("layout", &self.layout())
            .field("space", &M::NAME)
            .finish()
    }
}

impl<T, const R: usize, M> AsRef<Self> for ConstView<T, R, M> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T, const R: usize, M> Clone for ConstView<T, R, M> {
    /// Another handle to the same elements.
    fn clone(&self) -> Self {
        Self { record: Arc::clone(&self.record), role: self.role.clone(), ..*self }
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for ConstView<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("ConstView", ("extents", &self.extents()), formatter)
    }
}

impl<'a> Memory<'a> {
    #[doc(hidden)]
    pub fn of<T: Element, const R: usize, M: MemorySpace>(view: &'a ConstView<T, R, M>) -> Self {
        Self { space: M::NAME, label: view.label(), address: view.as_ptr().addr() }
    }
}
