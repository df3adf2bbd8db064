//! Converts host Views of rank 2 to and from the matrices of `faer` 0.24.
//!
//! To convert a `faer` vector, either use its slice, or convert the result of its `as_mat` method
//! and take a subview of rank 1.
//!
//! ```
//! # use {granum_interop as interop, space_core::*};
//! let mut a = interop::faer::adopt("a", faer::Mat::<f64>::zeros(3, 2))?;
//! let all = MdRange::new([0..3, 0..2]);
//! Threads::new()?.parallel_for("sum", all, kernel!(|[i, j]| a[[i, j]] = (i + j) as f64))?;
//! assert_eq!(interop::faer::matrix(&a.read()?).transpose()[(1, 2)], 3.0);
//! # Ok::<(), Error>(())
//! ```

use ::faer::{Mat, MatMut, MatRef};
use space_core::{Borrowed, ConstView, Element, HostSpace, ReadGuard, Result, View, WriteGuard};

use crate::shape::{builder, strides};

/// Moves `matrix` into a View, without copying its elements.
///
/// # Errors
///
/// [`Error::Finalized`](space_core::Error::Finalized) after `finalize`, and
/// [`Error::Nested`](space_core::Error::Nested) inside a kernel or a tool's hook. The matrix is
/// then dropped.
pub fn adopt<T: Element>(label: &str, mut matrix: Mat<T>) -> Result<View<T, 2, HostSpace>> {
    zero_padding(&mut matrix);
    let data = matrix.as_ptr_mut();
    let (extents, strides) = shape(matrix.as_ref());
    let (builder, data) = builder(label, data, extents, strides)?;
    // SAFETY: `foreign` needs host memory that is initialised over the View's whole span. The View
    // has the matrix's pointer and shape, and the padding between the columns was just zeroed. The
    // memory must also stay valid, and be used only through Views, until the closure runs. The
    // closure owns the matrix, and moving a matrix does not move its elements.
    unsafe { builder.foreign(data, move || drop(matrix)) }
}

/// Returns a read-only View that borrows the elements of `matrix`.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if a stride is negative, or if the rows or the
/// columns overlap or interleave.
pub fn borrow<'a, T: Element>(
    label: &str,
    matrix: MatRef<'a, T>,
) -> Result<ConstView<T, 2, Borrowed<'a>>> {
    let (extents, strides) = shape(matrix);
    let (builder, data) = builder(label, matrix.as_ptr(), extents, strides)?;
    // SAFETY: `over_raw` needs initialised, aligned elements that are valid for `'a` and that
    // nothing else writes. A `MatRef<'a, T>` guarantees that for its pointer and shape. Others may
    // read the elements, which is allowed because the result is a `ConstView`.
    unsafe { builder.over_raw(data) }.map(ConstView::from)
}

/// Returns a writable View that borrows the elements of `matrix`.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if a stride is negative, or if the rows or the
/// columns interleave.
pub fn borrow_mut<'a, T: Element>(
    label: &str,
    matrix: MatMut<'a, T>,
) -> Result<View<T, 2, Borrowed<'a>>> {
    let (extents, strides) = shape(matrix.as_ref());
    let (builder, data) = builder(label, matrix.as_ptr_mut(), extents, strides)?;
    // SAFETY: `over_raw` needs initialised, aligned elements that are valid for `'a` and that
    // nothing else reads or writes. A `MatMut<'a, T>` guarantees that for its pointer and shape,
    // and this function consumes it.
    unsafe { builder.over_raw(data) }
}

/// Returns a matrix that borrows the elements of a View's read guard.
pub fn matrix<'a, T: Element>(guard: &'a ReadGuard<'_, T, 2>) -> MatRef<'a, T> {
    let [rows, columns] = guard.extents();
    let [down, across] = strides([rows, columns], guard.strides()).map(usize::cast_signed);
    // SAFETY: `from_raw_parts` needs initialised, aligned elements within one allocation, which
    // nothing writes during `'a`. A View's extents and strides stay within its allocation, and the
    // guard, which is borrowed for `'a`, keeps that memory alive and excludes all writers.
    unsafe { MatRef::from_raw_parts(guard.as_ptr(), rows, columns, down, across) }
}

/// Returns a mutable matrix that borrows the elements of a View's write guard.
pub fn matrix_mut<'a, T: Element>(guard: &'a mut WriteGuard<'_, T, 2>) -> MatMut<'a, T> {
    let [rows, columns] = guard.extents();
    let [down, across] = strides([rows, columns], guard.strides()).map(usize::cast_signed);
    // SAFETY: `from_raw_parts_mut` needs distinct, initialised, aligned elements within one
    // allocation, which nothing else accesses during `'a`. A View's elements are within its
    // allocation, and no two indices share an address. The guard excludes all other access, and is
    // itself borrowed mutably for `'a`.
    unsafe { MatMut::from_raw_parts_mut(guard.as_mut_ptr(), rows, columns, down, across) }
}

/// Zeroes the gaps between the columns of `matrix`, which `faer` leaves uninitialised.
fn zero_padding<T: Element>(matrix: &mut Mat<T>) {
    let rows = matrix.nrows();
    if rows == 0 {
        return;
    }
    let stride = matrix.col_stride().unsigned_abs();
    let data = matrix.as_ptr_mut();
    for column in 1..matrix.ncols() {
        // SAFETY: the range must be within the matrix's allocation, and not in use. A `Mat` stores
        // its columns contiguously, `stride` elements apart, in one allocation that it owns. The
        // range is the gap before `column`, and the matrix is borrowed mutably.
        unsafe { data.add((column - 1) * stride + rows).write_bytes(0, stride - rows) };
    }
}

fn shape<T>(matrix: MatRef<'_, T>) -> ([usize; 2], [isize; 2]) {
    ([matrix.nrows(), matrix.ncols()], [matrix.row_stride(), matrix.col_stride()])
}
