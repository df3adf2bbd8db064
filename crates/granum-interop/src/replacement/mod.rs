//! Replaces a file as a whole or not at all, even if the program is interrupted meanwhile.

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

/// A new file that takes the place of another when it is committed, and is deleted otherwise.
#[derive(Debug)]
pub struct Replacement {
    temporary: NamedTempFile,
    target: PathBuf,
    /// It comes after `temporary`, so that it is dropped only when that file is gone.
    _guard: Guard,
}

impl Replacement {
    /// Starts an empty file beside `path`, with the permissions of the file that is there.
    ///
    /// # Errors
    ///
    /// If `path` is read-only or not a regular file, or if its folder takes no new file.
    pub fn of(path: &Path) -> io::Result<Self> {
        let irregular = || io::Error::other("it is not a regular file");
        if path.to_string_lossy().ends_with(path::is_separator) {
            return Err(irregular());
        }
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        // A rename would replace a device, a link or a read-only file, which a plain write would not.
        let target = match &old {
            None => path.to_owned(),
            Some(old) if !old.is_file() => return Err(irregular()),
            Some(old) if old.permissions().readonly() => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            Some(_) => fs::canonicalize(path)?,
        };
        let folder = target.parent().unwrap_or(Path::new("."));
        // `File::create_new` gives the usual permissions; `tempfile`'s own are for the owner alone.
        let create = || tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let (temporary, _guard) = Guard::of(create)?;
        let replacement = Self { temporary, target, _guard };
        if let Some(old) = old {
            replacement.file().set_permissions(old.permissions())?;
        }
        Ok(replacement)
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Puts the new file in the place of the old.
    ///
    /// # Errors
    ///
    /// If the system fails to store or to rename it. The old file is then as it was.
    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        // Unlike `tempfile`'s own rename, this one can replace a file that is open on Windows.
        fs::rename(self.temporary.path(), &self.target)?;
        self.temporary.into_temp_path().disable_cleanup(true);
        Ok(())
    }
}
