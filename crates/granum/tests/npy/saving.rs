//! The files that `npy::save` leaves on the disk, after success and after failure.

use std::fs;

use granum::Checked;
use granum::interop::npy;
use granum::math::{Matrix, Vector};
use granum::prelude::*;
use tempfile::tempdir;

use crate::Outcome;

#[test]
fn every_layout_and_space_gives_the_same_file_and_takes_it_back() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("a.npy");
    let values = [1u16, 2, 3, 4, 5, 6];
    npy::save(&path, &View::builder("host", [2, 3]).over(&values)?)?;
    let expected = fs::read(&path)?;
    assert!(expected.ends_with(bytemuck::cast_slice(&values)));

    let exec = Checked::new()?;
    for strides in [[3, 1], [1, 2], [2, 8]] {
        let mut a: View<u16, 2, granum::CheckedSpace> =
            View::builder("a", [2, 3]).strides(strides).on(&exec).zeroed()?;
        npy::load_into(&mut a, &path)?;
        assert_eq!(a.to_vec()?, values);
        npy::save(&path, &a)?;
        assert_eq!(fs::read(&path)?, expected);
        npy::save(&path, &a.to_host()?)?;
        assert_eq!(fs::read(&path)?, expected);
    }
    assert_eq!(npy::load::<u16, 2, _>(&exec, "a", &path)?.layout(), Layout::Left);
    Ok(())
}

#[test]
fn small_matrices_and_vectors_add_their_dimensions() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("a.npy");
    let exec = Serial::new()?;
    npy::save(&path, &exec.view_from_slice("a", &[Matrix([[1u8, 2, 3], [4, 5, 6]])])?)?;
    assert_eq!(npy::load::<u8, 3, _>(&exec, "a", &path)?.extents(), [1, 2, 3]);
    let rows = npy::load::<Vector<u8, 3>, 2, _>(&exec, "rows", &path)?;
    assert_eq!(rows.to_vec()?, [Vector([1, 2, 3]), Vector([4, 5, 6])]);
    Ok(())
}

#[test]
fn a_failed_save_keeps_the_old_file_and_leaves_no_other() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("a.npy");
    fs::write(&path, "old")?;
    // The save writes the first megabytes before it encounters the guard on the last element.
    let a = View::<u8, 1, HostSpace>::new("a", 20 << 20)?;
    let mut last = a.subview(a.len() - 1)?;
    let _guard = last.write()?;
    for path in [&path, &folder.path().join("new.npy")] {
        assert!(matches!(npy::save(path, &a), Err(Error::Guarded { .. })));
    }
    assert_eq!(fs::read(&path)?, b"old");
    assert_eq!(fs::read_dir(&folder)?.count(), 1);
    Ok(())
}

#[test]
fn a_path_that_cannot_be_written_is_named() -> Outcome {
    let folder = tempdir()?;
    let a = ConstView::borrowed("a", &[1u8])?;
    let locked = folder.path().join("locked.npy");
    fs::write(&locked, "old")?;
    let mut permissions = fs::metadata(&locked)?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&locked, permissions)?;
    for (path, problem) in
        [(&*locked, "it is read-only"), (folder.path(), "it is not a regular file")]
    {
        let message = npy::save(path, &a).unwrap_err().to_string();
        assert_eq!(message, format!("cannot save {path:?}: {problem}"));
    }
    let error = npy::save(folder.path().join("missing/a.npy"), &a).unwrap_err();
    assert!(matches!(error, Error::File { kind: std::io::ErrorKind::NotFound, .. }), "{error}");
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() -> Outcome {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir()?;
    let [path, link] = ["a.npy", "link.npy"].map(|name| folder.path().join(name));
    fs::write(&path, "old")?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640))?;
    symlink(&path, &link)?;
    npy::save(&link, &ConstView::borrowed("a", &[1u8])?)?;
    assert!(link.is_symlink() && fs::read(&path)?.starts_with(b"\x93NUMPY"));
    assert_eq!(fs::metadata(&path)?.permissions().mode() & 0o777, 0o640);
    Ok(())
}
