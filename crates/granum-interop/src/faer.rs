//! Host Views of rank 2 to and from the matrices of `faer` 0.24.
//!
//! A vector goes as a slice, or by its `as_mat` and a subview.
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

/// A View that owns `matrix`.
pub fn adopt<T: Element>(label: &str, mut matrix: Mat<T>) -> Result<View<T, 2, HostSpace>> {
    let data = matrix.as_ptr_mut();
    let (extents, strides) = shape(matrix.as_ref());
    let (builder, data) = builder(label, data, extents, strides)?;
    // SAFETY: the elements stay where they are, and nobody else has them, until the matrix is dropped.
    unsafe { builder.foreign(data, move || drop(matrix)) }
}

/// A View that reads the elements of `matrix`.
pub fn borrow<'a, T: Element>(
    label: &str,
    matrix: MatRef<'a, T>,
) -> Result<ConstView<T, 2, Borrowed<'a>>> {
    let (extents, strides) = shape(matrix);
    let (builder, data) = builder(label, matrix.as_ptr(), extents, strides)?;
    // SAFETY: nobody writes the elements for `'a`, and neither can this View.
    unsafe { builder.over_raw(data) }.map(ConstView::from)
}

/// A View that reads and writes the elements of `matrix`.
pub fn borrow_mut<'a, T: Element>(
    label: &str,
    matrix: MatMut<'a, T>,
) -> Result<View<T, 2, Borrowed<'a>>> {
    let (extents, strides) = shape(matrix.as_ref());
    let (builder, data) = builder(label, matrix.as_ptr_mut(), extents, strides)?;
    // SAFETY: nobody else has the elements for `'a`.
    unsafe { builder.over_raw(data) }
}

/// The elements under a guard, as a matrix.
pub fn matrix<'a, T: Element>(guard: &'a ReadGuard<'_, T, 2>) -> MatRef<'a, T> {
    let [rows, columns] = guard.extents();
    let [down, across] = strides([rows, columns], guard.strides()).map(usize::cast_signed);
    // SAFETY: the guard keeps writers away, and a View's shape stays within its allocation.
    unsafe { MatRef::from_raw_parts(guard.as_ptr(), rows, columns, down, across) }
}

/// The elements under a guard, as a matrix that may write them.
pub fn matrix_mut<'a, T: Element>(guard: &'a mut WriteGuard<'_, T, 2>) -> MatMut<'a, T> {
    let [rows, columns] = guard.extents();
    let [down, across] = strides([rows, columns], guard.strides()).map(usize::cast_signed);
    // SAFETY: the guard keeps everyone away, and no two indices of a View share an address.
    unsafe { MatMut::from_raw_parts_mut(guard.as_mut_ptr(), rows, columns, down, across) }
}

fn shape<T>(matrix: MatRef<'_, T>) -> ([usize; 2], [isize; 2]) {
    ([matrix.nrows(), matrix.ncols()], [matrix.row_stride(), matrix.col_stride()])
}
