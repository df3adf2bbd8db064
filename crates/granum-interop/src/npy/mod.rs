//! Saves Views as NumPy's `.npy` files, and loads them.
//!
//! A file holds the logical array: `a[[i, j]]` in a View is `a[i, j]` in NumPy, whatever the View's
//! layout or space, and whatever the file's order or byte order. The elements pass through the host
//! a few megabytes at a time.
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

/// Saves a View in C order and this machine's byte order, so equal arrays give equal files.
///
/// The bytes go to a temporary file beside `path`, which is then renamed, so a failure leaves no
/// partial file and an existing file untouched. So does a signal such as SIGINT that ends the
/// program meanwhile. A file that is replaced keeps its permissions, and a symbolic link to one is
/// followed. No extension is added.
///
/// # Errors
///
/// [`Error::File`] if writing fails, or if `path` is read-only or not a regular file. Reading the
/// View may fail as [`ConstView::to_vec`] does.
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

/// Loads a file into a new View on the device of `exec`, in that space's default layout.
///
/// # Errors
///
/// [`Error::File`] if the file cannot be read, is not a regular `.npy` file, has another element type
/// or rank, or is shorter or longer than its header says. All of that is found before the View is
/// allocated, which may fail too.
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

/// Loads a file into a View of the same extents, which may have any layout and be in any space.
///
/// # Errors
///
/// As for [`load`], or the extents differ. Those errors leave the View untouched, unless the
/// system fails to read a later part of the file. Writing the View may fail as a
/// [`deep_copy`](space_core::deep_copy) does.
pub fn load_into<T: NpyElement, const R: usize, M: MemorySpace>(
    view: &mut impl AsMut<View<T, R, M>>,
    path: impl AsRef<Path>,
) -> Result<()> {
    Reader::open(path.as_ref())?.copy_into(view.as_mut())
}
