//! Saves Views as NumPy's `.npy` files, and loads them.
//!
//! A file holds the logical array: `a[[i, j]]` in a View is `a[i, j]` in NumPy. That is true for
//! every layout and memory space of the View, and for either element order and byte order of the
//! file. The elements are copied through host memory a few megabytes at a time.
//!
//! ```
//! # use {granum_interop::npy, space_core::*};
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("a.npy");
//! let exec = Threads::new()?;
//! npy::save(&path, &exec.view_from_slice("a", &[1.0, 2.0, 3.0, 4.0])?.reshape([2, 2])?)?;
//! let a: View<f64, 2, _> = npy::load(&exec, "a", &path)?;
//! assert_eq!(a.to_string(), "[[1, 2],\n [3, 4]]");
//! # Ok::<(), Error>(())
//! ```

mod element;
mod header;
mod reader;

use std::io::Write;
use std::path::Path;

use space_core::__private::pieces;
use space_core::{ConstView, Error, ExecutionSpace, MemorySpace, Result, View};

pub use self::element::NpyElement;
use self::reader::Reader;
use crate::replacement::Replacement;

/// Saves a View in C (row-major) order and this machine's byte order, so that equal arrays produce
/// equal files. No extension is added to `path`.
///
/// The data is written to a temporary file in the same folder, which is then renamed to `path`. So
/// a failure leaves no partial file, and leaves an existing file unchanged. The same holds if a
/// signal such as SIGINT ends the program during the save. A replaced file keeps its permissions.
/// If `path` is a symbolic link to a file, that file is replaced.
///
/// # Errors
///
/// [`Error::File`] if writing fails, or if `path` is read-only or not a regular file. Reading the
/// View can fail for the same reasons as [`ConstView::to_vec`].
pub fn save<T: NpyElement, const R: usize, M: MemorySpace>(
    path: impl AsRef<Path>,
    view: &impl AsRef<ConstView<T, R, M>>,
) -> Result<()> {
    let path = path.as_ref();
    let view = view.as_ref();
    let failure = |cause| Error::file("save", path, &cause);
    let replacement = Replacement::of(path).map_err(failure)?;
    let mut file = replacement.file();
    header::write(file, &T::format(), &view.extents()).map_err(failure)?;
    for piece in pieces(view.extents(), size_of::<T>()) {
        let values = view.subview(piece)?.to_vec()?;
        file.write_all(bytemuck::cast_slice(&values)).map_err(failure)?;
    }
    replacement.commit().map_err(failure)
}

/// Loads a file into a new View in the memory of `exec`, with that space's default layout.
///
/// # Errors
///
/// [`Error::File`] if the file cannot be read, is not a regular file in `.npy` format, has a
/// different element type or rank, or is shorter or longer than its header says. The type, the rank
/// and the length are checked before the View is allocated. [`Error::Allocation`] if memory runs
/// out.
pub fn load<T: NpyElement, const R: usize, E: ExecutionSpace>(
    exec: &E,
    label: &str,
    path: impl AsRef<Path>,
) -> Result<View<T, R, E::Memory>> {
    let reader = Reader::open(path.as_ref())?;
    let view = exec.new_view(label, reader.extents())?;
    reader.copy_into(&view)?;
    Ok(view)
}

/// Loads a file into an existing View with the same extents. The View may have any layout and be in
/// any memory space.
///
/// # Errors
///
/// [`Error::File`] for the same reasons as in [`load`], or if the extents differ. The View is then
/// unchanged, unless the operating system failed partway through reading the file. Writing the View
/// can fail for the same reasons as [`deep_copy`](space_core::deep_copy).
pub fn load_into<T: NpyElement, const R: usize, M: MemorySpace>(
    view: &mut impl AsMut<View<T, R, M>>,
    path: impl AsRef<Path>,
) -> Result<()> {
    Reader::open(path.as_ref())?.copy_into(view.as_mut())
}
