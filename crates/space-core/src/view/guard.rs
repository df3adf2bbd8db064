//! The host's access to elements.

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

/// Lets the host read a View; see [`ConstView::read`].
///
/// It is indexed as the View is in a kernel, and dereferences to a slice in the order of the View's
/// layout. An index out of bounds panics, and so does taking the slice of a View with gaps.
///
/// The slice is not portable above rank 1. A device's default layout is `Left`, which its mirror
/// and [`to_host`](ConstView::to_host) keep, so there the slice is the transpose of the host's. To
/// save or send the elements, use [`to_vec`](ConstView::to_vec) or `interop::npy::save`, which give
/// the same order in every space.
pub struct ReadGuard<'a, T, const R: usize> {
    data: NonNull<T>,
    mapping: &'a Mapping<R>,
    origins: [isize; R],
    label: &'a str,
    _hold: Hold<'a, 1>,
}

/// Lets the host read and write a View; see [`View::write`]. It is used as a [`ReadGuard`] is.
pub struct WriteGuard<'a, T, const R: usize>(ReadGuard<'a, T, R>);

// SAFETY: a guard is a borrow of plain data, and any thread may end its hold.
unsafe impl<T: Element, const R: usize> Send for ReadGuard<'_, T, R> {}
// SAFETY: a shared guard only reads.
unsafe impl<T: Element, const R: usize> Sync for ReadGuard<'_, T, R> {}

impl<'a, T: Element, const R: usize> ReadGuard<'a, T, R> {
    pub(super) fn new(
        view: &'a ConstView<T, R, impl MemorySpace<Base: HostAccessible>>,
        origins: [isize; R],
    ) -> Result<Self> {
        Self::holding(view, origins, Operation("a read guard of", view.label()), Access::Read)
    }

    /// The first element, for reading while the guard lives.
    pub fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.mapping.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.mapping.extents
    }

    /// The distance in elements between neighbours in each dimension.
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
        // SAFETY: every index has been checked, so this is an element.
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

    /// The first element, for reading and writing while the guard lives.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.data.as_ptr()
    }

    /// The first element, for reading while the guard lives.
    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.0.extents()
    }

    /// The distance in elements between neighbours in each dimension.
    pub fn strides(&self) -> [usize; R] {
        self.0.strides()
    }
}

impl<T: Element, const R: usize> Deref for ReadGuard<'_, T, R> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the host reaches the elements, which have no gaps, and the hold keeps writers away.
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
        // SAFETY: as for reading, and this guard's hold keeps everyone else away.
        unsafe { self.0.elements().as_mut() }
    }
}

impl<T: Element, const R: usize, X: ViewIndex<R>> Index<X> for ReadGuard<'_, T, R> {
    type Output = T;

    fn index(&self, index: X) -> &T {
        // SAFETY: the host reaches the element, and the hold keeps writers away.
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
        // SAFETY: as for reading, and this guard's hold keeps everyone else away.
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
