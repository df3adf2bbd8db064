//! Converts host Views of rank 0 to 6 to and from the arrays of `ndarray` 0.17.
//!
//! ```
//! # use {granum_interop as interop, space_core::*};
//! let mut array = ndarray::array![[1.0, 2.0], [3.0, 4.0]];
//! let mut column = interop::ndarray::borrow_mut("column", array.column_mut(1))?;
//! Threads::new()?.parallel_for("negate", 0..2, kernel!(|i| column[i] = -column[i]))?;
//! assert_eq!(interop::ndarray::array(&column.read()?).sum(), -6.0);
//! assert_eq!(array, ndarray::array![[1.0, -2.0], [3.0, -4.0]]);
//! # Ok::<(), Error>(())
//! ```

use std::array::from_fn;
use std::ptr::NonNull;

use ::ndarray::{Array, ArrayView, ArrayViewMut, Dim, Dimension, ShapeBuilder, StrideShape};
use space_core::{
    Borrowed, ConstView, Element, HostSpace, MemorySpace, ReadGuard, Result, View, ViewBuilder,
    WriteGuard,
};

use crate::shape;

/// Moves `array` into a View, without copying its elements.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if a stride is negative, or if the axes interleave,
/// which means that a stride does not step over all elements that the smaller strides reach.
/// [`Error::Finalized`](space_core::Error::Finalized) after `finalize`. The array is dropped on an
/// error.
pub fn adopt<T: Element, const R: usize>(
    label: &str,
    mut array: Array<T, Dim<[usize; R]>>,
) -> Result<View<T, R, HostSpace>>
where
    Dim<[usize; R]>: Dimension,
{
    let (builder, data) = builder(label, array.as_mut_ptr(), array.shape(), array.strides())?;
    // SAFETY: `foreign` needs host memory that stays valid, and that is used only through Views,
    // until the closure runs. The closure owns the array, so nothing else can access or free its
    // elements, and moving the array does not move them. The pointer and the shape are the array's
    // own, so every element of the View is initialised.
    unsafe { builder.foreign(data, move || drop(array)) }
}

/// Returns a read-only View that borrows the elements of `array`.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if a stride is negative, or if the axes overlap or
/// interleave, as those of a broadcast array do.
pub fn borrow<'a, T: Element, const R: usize>(
    label: &str,
    array: ArrayView<'a, T, Dim<[usize; R]>>,
) -> Result<ConstView<T, R, Borrowed<'a>>>
where
    Dim<[usize; R]>: Dimension,
{
    let (builder, data) = builder(label, array.as_ptr(), array.shape(), array.strides())?;
    // SAFETY: `over_raw` needs initialised, aligned elements that are valid for `'a` and that
    // nothing else writes. An `ArrayView<'a, T, _>` guarantees that for its pointer and shape.
    // Others may read the elements, which is allowed because the result is a `ConstView`.
    unsafe { builder.over_raw(data) }.map(ConstView::from)
}

/// Returns a writable View that borrows the elements of `array`.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if a stride is negative, or if the axes interleave.
pub fn borrow_mut<'a, T: Element, const R: usize>(
    label: &str,
    mut array: ArrayViewMut<'a, T, Dim<[usize; R]>>,
) -> Result<View<T, R, Borrowed<'a>>>
where
    Dim<[usize; R]>: Dimension,
{
    let (builder, data) = builder(label, array.as_mut_ptr(), array.shape(), array.strides())?;
    // SAFETY: `over_raw` needs initialised, aligned elements that are valid for `'a` and that
    // nothing else reads or writes. An `ArrayViewMut<'a, T, _>` guarantees that for its pointer and
    // shape, and this function consumes it.
    unsafe { builder.over_raw(data) }
}

/// Returns an array view that borrows the elements of a View's read guard.
pub fn array<'a, T: Element, const R: usize>(
    guard: &'a ReadGuard<'_, T, R>,
) -> ArrayView<'a, T, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
{
    // SAFETY: `from_shape_ptr` needs non-negative strides and initialised, aligned elements within
    // one allocation, which nothing writes during `'a`. A View's strides are unsigned and stay
    // within its allocation. The guard, which is borrowed for `'a`, keeps that memory alive and
    // excludes all writers.
    unsafe { ArrayView::from_shape_ptr(strided(guard.extents(), guard.strides()), guard.as_ptr()) }
}

/// Returns a mutable array view that borrows the elements of a View's write guard.
pub fn array_mut<'a, T: Element, const R: usize>(
    guard: &'a mut WriteGuard<'_, T, R>,
) -> ArrayViewMut<'a, T, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
{
    let shape = strided(guard.extents(), guard.strides());
    // SAFETY: `from_shape_ptr` needs non-negative strides and distinct, initialised, aligned
    // elements within one allocation, which nothing else accesses during `'a`. A View's strides are
    // unsigned and stay within its allocation, and no two indices share an address. The guard
    // excludes all other access, and is itself borrowed mutably for `'a`.
    unsafe { ArrayViewMut::from_shape_ptr(shape, guard.as_mut_ptr()) }
}

fn builder<'a, T: Element, const R: usize, M: MemorySpace>(
    label: &'a str,
    data: *const T,
    extents: &[usize],
    strides: &[isize],
) -> Result<(ViewBuilder<'a, T, R, M>, NonNull<T>)> {
    shape::builder(label, data, from_fn(|axis| extents[axis]), from_fn(|axis| strides[axis]))
}

fn strided<D: Dimension, const R: usize>(
    extents: [usize; R],
    strides: [usize; R],
) -> StrideShape<D> {
    let dimension = |values: [usize; R]| {
        let mut dimension = D::zeros(R);
        (0..R).for_each(|axis| dimension[axis] = values[axis]);
        dimension
    };
    if extents.contains(&0) {
        return dimension(extents).into();
    }
    dimension(extents).strides(dimension(shape::strides(extents, strides)))
}
