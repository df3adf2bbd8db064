//! `ConstView`, the read-only handle to an array, with the basic methods that all Views share.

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

/// A read-only handle to an array, like Kokkos's `View<const T*>`. Other handles may still write
/// the elements.
///
/// A [`View`](crate::View) dereferences to a `ConstView`, so a function that only reads should take
/// `&ConstView`. Use `ConstView::from` to convert a View by value.
///
/// ```
/// # use space_core::*;
/// fn sum(exec: &Threads, x: &ConstView<i32, 1, HostSpace>) -> Result<i32> {
///     exec.parallel_reduce("sum", 0..x.len(), Sum, kernel!(|i| x[i]))
/// }
///
/// let exec = Threads::new()?;
/// let x = exec.view_from_slice("x", &[1, 2, 3])?;
/// assert_eq!(sum(&exec, &x)?, 6);
/// # Ok::<(), Error>(())
/// ```
pub struct ConstView<T, const R: usize, M> {
    pub(crate) record: Arc<Record>,
    pub(crate) data: NonNull<T>,
    pub(crate) mapping: Mapping<R>,
    pub(crate) space: PhantomData<M>,
    /// The handle's role in a `DualView`. This field is dropped after `record`. If dropping it ends
    /// the link between the two sides, the link therefore no longer counts this handle as a user.
    pub(crate) role: Role,
}

// SAFETY: the elements are `Send` and `Sync`, and the pointer is dereferenced only under a hold on
// the record. Any thread may take a hold, and holds exclude conflicting accesses.
unsafe impl<T: Element, const R: usize, M: MemorySpace> Send for ConstView<T, R, M> {}
// SAFETY: a shared reference gives access to the elements only under a hold on the record, and
// holds exclude conflicting accesses between threads.
unsafe impl<T: Element, const R: usize, M: MemorySpace> Sync for ConstView<T, R, M> {}

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Returns the label of the allocation.
    pub fn label(&self) -> &str {
        &self.record.label
    }

    /// Returns the number of elements, which is the product of the extents.
    pub fn len(&self) -> usize {
        self.mapping.len()
    }

    /// Returns whether the View has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the extent (the number of indices) of one dimension, or 1 if `dimension >= R`.
    pub fn extent(&self, dimension: usize) -> usize {
        self.mapping.extents.get(dimension).copied().unwrap_or(1)
    }

    /// Returns the extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.mapping.extents
    }

    /// Returns the stride of each dimension: the distance, in elements, between consecutive
    /// indices.
    pub fn strides(&self) -> [usize; R] {
        self.mapping.strides
    }

    /// Returns the order of the elements in memory.
    pub fn layout(&self) -> Layout {
        self.mapping.layout
    }

    /// Returns the size of the memory range from the first element to the last, counted in elements
    /// and including any gaps.
    pub fn span(&self) -> usize {
        self.mapping.span()
    }

    /// Returns whether the elements have no gaps between them.
    pub fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// Returns the number of handles that share the allocation, including subviews.
    pub fn use_count(&self) -> usize {
        Arc::strong_count(&self.record)
    }

    /// Returns the address of the first element, in this View's memory space.
    ///
    /// The call does not wait for work on the View. To use the pointer, take a guard or a
    /// [`Lease`](crate::Lease).
    pub fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }

    /// Returns the number of operations that have requested write access to the allocation, or
    /// `None` if this View does not span the whole allocation.
    ///
    /// As long as the count stays the same, no View of this allocation has changed the elements. An
    /// [imported](crate::ViewBuilder::unmanaged) View counts as a separate allocation, even if it
    /// overlaps this one.
    pub fn write_count(&self) -> Option<u64> {
        (self.span() * size_of::<T>() == self.record.bytes)
            .then(|| self.record.writes.load(Relaxed))
    }

    /// Returns whether this View and `other` share any memory.
    pub fn overlaps<U: Element, const N: usize>(
        &self,
        other: &ConstView<U, N, impl MemorySpace>,
    ) -> bool {
        self.part().overlaps(&other.part())
    }

    /// Waits for all work that writes the elements, and returns a guard through which the host can
    /// read them.
    ///
    /// While the guard lives, an operation that would write these elements fails with
    /// [`Error::Guarded`](crate::Error::Guarded).
    ///
    /// The guard's slice is in memory order, and the default layout differs between spaces.
    /// [`to_vec`](Self::to_vec) returns the same order in every space.
    ///
    /// # Errors
    ///
    /// - `Error::Guarded` if a guard, lease or export that can write the elements is alive.
    /// - [`Error::BothModified`](crate::Error::BothModified) if the View belongs to a `DualView`
    ///   whose two sides are both modified.
    /// - [`Error::Unrecordable`](crate::Error::Unrecordable) if the access conflicts with a step of
    ///   a graph that this thread is [recording](crate::ExecutionSpace::record).
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn read(&self) -> Result<ReadGuard<'_, T, R>>
    where
        M::Base: HostAccessible,
    {
        ReadGuard::new(self, [0; R])
    }

    /// Converts this View to a View of the same elements in the memory space `N`, without a copy.
    pub fn into_space<N: MemorySpace>(self) -> ConstView<T, R, N>
    where
        M: AssignableTo<N>,
    {
        self.relabelled()
    }

    /// Changes the memory space in the type. The caller checks that the memory suits `N`.
    pub(crate) fn relabelled<N>(self) -> ConstView<T, R, N> {
        ConstView {
            record: self.record,
            data: self.data,
            mapping: self.mapping,
            space: PhantomData,
            role: self.role,
        }
    }

    /// Returns the View's elements with their type erased.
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
    /// Returns another handle to the same elements.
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
