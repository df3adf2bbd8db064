//! Guards, through which the host accesses the elements of a View.
//!
//! A guard owns a hold on the elements. Taking the hold waits for conflicting work, and conflicting
//! operations fail until the guard is dropped.

use std::fmt;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;

use granum_ir::{Access, ViewIndex};

use super::constant::ConstView;
use super::mutable::View;
use crate::array::{Element, Mapping};
use crate::error::{Operation, Result};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::space::{HostAccessible, MemorySpace};

/// Read access to the elements of a View from the host; see [`ConstView::read`].
///
/// A guard is indexed as the View is indexed in a kernel. It also dereferences to a slice, whose
/// elements are in memory order.
///
/// ```
/// # use space_core::*;
/// let a = View::<i32, 2, HostSpace>::builder("a", [2, 2]).copied_from(&[1, 2, 3, 4])?;
/// let guard = a.read()?;
/// assert_eq!(guard[[1, 0]], 3);
/// assert_eq!(guard.iter().sum::<i32>(), 10);
/// # Ok::<(), Error>(())
/// ```
///
/// Above rank 1, the order of the slice is not portable. A device's default layout is `Left`, and
/// mirrors and [`to_host`](ConstView::to_host) keep the layout. The slice of a device View's mirror
/// is therefore the transpose of the slice of a host View. To save or send the elements, use
/// [`to_vec`](ConstView::to_vec) or `interop::npy::save`, which use the same order in every space.
///
/// # Panics
///
/// Indexing panics if the index is out of bounds. Dereferencing to a slice panics if the View has
/// gaps between its elements.
pub struct ReadGuard<'a, T, const R: usize> {
    data: NonNull<T>,
    mapping: &'a Mapping<R>,
    origins: [isize; R],
    label: &'a str,
    _hold: Hold<'a, 1>,
}

/// Read and write access to the elements of a View from the host; see [`View::write`].
///
/// It is indexed and dereferenced as a [`ReadGuard`] is, and panics in the same cases.
///
/// ```
/// # use space_core::*;
/// let mut x = View::<i32, 1, HostSpace>::new("x", 3)?;
/// let other_handle = x.clone();
/// let mut guard = x.write()?;
/// guard.copy_from_slice(&[1, 2, 3]);
/// guard[0] = 7;
/// assert!(matches!(other_handle.to_vec(), Err(Error::Guarded { .. })));
/// drop(guard);
/// assert_eq!(other_handle.to_vec()?, [7, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct WriteGuard<'a, T, const R: usize>(ReadGuard<'a, T, R>);

// SAFETY: a guard acts as a borrow of elements that are `Send` and `Sync`, and any thread may
// release its hold.
unsafe impl<T: Element, const R: usize> Send for ReadGuard<'_, T, R> {}
// SAFETY: a shared reference to a guard only allows reading the elements, which are `Sync`.
unsafe impl<T: Element, const R: usize> Sync for ReadGuard<'_, T, R> {}

impl<'a, T: Element, const R: usize> ReadGuard<'a, T, R> {
    pub(super) fn new(
        view: &'a ConstView<T, R, impl MemorySpace<Base: HostAccessible>>,
        origins: [isize; R],
    ) -> Result<Self> {
        Self::holding(view, origins, Operation("a read guard of", view.label()), Access::Read)
    }

    /// Returns a pointer to the first element, which is valid for reads while the guard lives.
    pub fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.mapping.len()
    }

    /// Returns whether the View has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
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

    fn holding(
        view: &'a ConstView<T, R, impl MemorySpace<Base: HostAccessible>>,
        origins: [isize; R],
        operation: Operation<'_>,
        access: Access,
    ) -> Result<Self> {
        let mut hold = Hold::new(Holder::Guard, [view.part().claim(access)]);
        hold.take_on_host(operation)?;
        Ok(Self {
            data: view.data,
            mapping: &view.mapping,
            origins,
            label: view.label(),
            _hold: hold,
        })
    }

    #[track_caller]
    fn elements(&self) -> NonNull<[T]> {
        let length = self.mapping.len();
        assert!(
            self.mapping.span() == length,
            "{:?} has gaps, so it is no slice: index it, or use `to_vec`",
            self.label
        );
        NonNull::slice_from_raw_parts(self.data, length)
    }

    #[track_caller]
    fn element(&self, index: impl ViewIndex<R>) -> NonNull<T> {
        let Mapping { extents, strides, .. } = self.mapping;
        let position = index.position();
        let mut offset = 0;
        for dimension in 0..R {
            let steps = position.steps_from(self.origins[dimension], dimension);
            if steps >= extents[dimension] {
                let index = position
                    .components
                    .map(|word| if position.signed { word as isize as i128 } else { word as i128 });
                let from = if self.origins == [0; R] {
                    String::new()
                } else {
                    format!(" from {:?}", self.origins)
                };
                panic!(
                    "index {index:?} lies outside {:?}, whose extents are {extents:?}{from}",
                    self.label
                );
            }
            offset += steps * strides[dimension];
        }
        // SAFETY: each index is below its extent, so the offset is that of an element and stays
        // within the allocation.
        unsafe { self.data.add(offset) }
    }
}

impl<'a, T: Element, const R: usize> WriteGuard<'a, T, R> {
    pub(super) fn new(
        view: &'a View<T, R, impl MemorySpace<Base: HostAccessible>>,
        origins: [isize; R],
    ) -> Result<Self> {
        ReadGuard::holding(
            view,
            origins,
            Operation("a write guard of", view.label()),
            Access::Write,
        )
        .map(Self)
    }

    /// Returns a pointer to the first element, which is valid for reads and writes while the guard
    /// lives.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.data.as_ptr()
    }

    /// Returns a pointer to the first element, which is valid for reads while the guard lives.
    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns whether the View has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.0.extents()
    }

    /// Returns the stride of each dimension: the distance, in elements, between consecutive
    /// indices.
    pub fn strides(&self) -> [usize; R] {
        self.0.strides()
    }
}

impl<T: Element, const R: usize> Deref for ReadGuard<'_, T, R> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is host-accessible, `elements` has checked that it has no gaps, and
        // the hold excludes other writers while the guard is borrowed.
        unsafe { self.elements().as_ref() }
    }
}

impl<T: Element, const R: usize> Deref for WriteGuard<'_, T, R> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element, const R: usize> DerefMut for WriteGuard<'_, T, R> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is host-accessible, and `elements` has checked that it has no gaps.
        // The write hold excludes all other users, and `&mut self` excludes other borrows of this
        // guard.
        unsafe { self.0.elements().as_mut() }
    }
}

impl<T: Element, const R: usize, X: ViewIndex<R>> Index<X> for ReadGuard<'_, T, R> {
    type Output = T;

    fn index(&self, index: X) -> &T {
        // SAFETY: the memory is host-accessible, `element` has checked the index, and the hold
        // excludes other writers while the guard is borrowed.
        unsafe { self.element(index).as_ref() }
    }
}

impl<T: Element, const R: usize, X: ViewIndex<R>> Index<X> for WriteGuard<'_, T, R> {
    type Output = T;

    fn index(&self, index: X) -> &T {
        &self.0[index]
    }
}

impl<T: Element, const R: usize, X: ViewIndex<R>> IndexMut<X> for WriteGuard<'_, T, R> {
    fn index_mut(&mut self, index: X) -> &mut T {
        // SAFETY: the memory is host-accessible, and `element` has checked the index. The write
        // hold excludes all other users, and `&mut self` excludes other borrows of this guard.
        unsafe { self.0.element(index).as_mut() }
    }
}

impl<T: Element + fmt::Debug, const R: usize> fmt::Debug for ReadGuard<'_, T, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mapping.span() == self.mapping.len() {
            return (**self).fmt(formatter);
        }
        formatter.debug_struct("ReadGuard").field("label", &self.label).finish_non_exhaustive()
    }
}

impl<T: Element + fmt::Debug, const R: usize> fmt::Debug for WriteGuard<'_, T, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
