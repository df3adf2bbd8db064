//! Replaces a file atomically, by writing a temporary file and renaming it. The file is replaced
//! completely or not at all, even if the program is interrupted.

#[cfg_attr(unix, path = "signals.rs")]
#[cfg_attr(windows, path = "console.rs")]
mod interruption;
#[cfg(all(test, unix))]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

use self::interruption::Guard;

/// A temporary file that replaces a target file when it is committed. If it is dropped without a
/// commit, it is deleted.
#[derive(Debug)]
pub struct Replacement {
    temporary: NamedTempFile,
    target: PathBuf,
    /// This field is declared after `temporary`, so that it is dropped only after that file has
    /// been deleted.
    _guard: Guard,
}

impl Replacement {
    /// Creates an empty temporary file in the folder of `path`. If `path` exists, the new file gets
    /// its permissions.
    ///
    /// # Errors
    ///
    /// `path` is read-only or not a regular file, or no file can be created in its folder.
    pub fn of(path: &Path) -> io::Result<Self> {
        let irregular = || io::Error::other("it is not a regular file");
        if path.to_string_lossy().ends_with(path::is_separator) {
            return Err(irregular());
        }
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        // Unlike a plain write, a rename would replace a device file, a symbolic link or a
        // read-only file. So links are resolved, and the other two are rejected.
        let target = match &old {
            None => path.to_owned(),
            Some(old) if !old.is_file() => return Err(irregular()),
            Some(old) if old.permissions().readonly() => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            Some(_) => fs::canonicalize(path)?,
        };
        let folder = target.parent().unwrap_or(Path::new("."));
        // `File::create_new` applies the default permissions. With `tempfile`'s own method, only
        // the owner could access the file.
        let create = || tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let (temporary, _guard) = Guard::of(create)?;
        let replacement = Self { temporary, target, _guard };
        if let Some(old) = old {
            replacement.file().set_permissions(old.permissions())?;
        }
        Ok(replacement)
    }

    /// The temporary file, to which the caller writes the new content.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Flushes the temporary file to storage, and renames it to the target.
    ///
    /// # Errors
    ///
    /// The operating system fails to flush or to rename the file. The old file is then unchanged.
    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        // Unlike `tempfile`'s rename, `fs::rename` can replace a file that is open on Windows.
        fs::rename(self.temporary.path(), &self.target)?;
        self.temporary.into_temp_path().disable_cleanup(true);
        Ok(())
    }
}
