//! Collects the images and tuning records that a run uses, and writes them to a pack when the
//! process exits.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process;
use std::time::Instant;

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::format::{Pack, Refusal};
use crate::RuntimeError;
use crate::store::lock::{Lock, PATIENCE};

pub(super) const VARIABLE: &str = "GRANUM_SAVE_PACK";

pub(super) struct Saving {
    path: PathBuf,
    /// The ID of the process that saves the pack. A forked child inherits the exit handler, but
    /// must not save.
    process: u32,
    pub(super) used: Mutex<Pack>,
}

impl Saving {
    /// Prepares to save to `path`. It fails at once if the pack cannot be written, because an exit
    /// handler cannot return an error.
    pub(super) fn to(path: &Path) -> Result<Self, RuntimeError> {
        if path.to_string_lossy().ends_with(path::is_separator) {
            return Err(failure(path, io::ErrorKind::IsADirectory.into()));
        }
        // Resolve the path now, because the application may change its working folder. A symbolic
        // link is followed, so that saving replaces its target and not the link.
        let resolved = fs::canonicalize(path).or_else(|_| path::absolute(path));
        let saving = Self {
            path: resolved.map_err(|error| failure(path, error))?,
            process: process::id(),
            used: Mutex::default(),
        };
        let attempt = saving.existing().and_then(|_| saving.temporary_file());
        attempt.map_err(|error| failure(path, error))?;
        Ok(saving)
    }

    /// Adds the entries that this run has used to the pack's file.
    pub(super) fn finish(&self) -> Result<(), RuntimeError> {
        if self.process != process::id() {
            return Ok(());
        }
        self.merge().map_err(|error| failure(&self.path, error))
    }

    fn merge(&self) -> io::Result<()> {
        let used = self.used.lock().clone();
        let _lock = self.wait_for_turn()?;
        let existing = self.existing()?;
        let mut pack = existing.clone().unwrap_or_default();
        pack.targets.extend(used.targets);
        pack.entries.extend(used.entries);
        if existing.as_ref() == Some(&pack) {
            return Ok(());
        }
        let mut file = self.temporary_file()?;
        file.write_all(&pack.to_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }

    /// Waits for other processes, such as MPI ranks, that are adding to the pack. Returns `None` on
    /// a file system without locks.
    fn wait_for_turn(&self) -> io::Result<Option<Lock>> {
        let path = self.path.with_added_extension("granum-lock");
        let deadline = Instant::now() + 10 * PATIENCE;
        loop {
            match Lock::acquire(&path, deadline) {
                Ok(None) => continue,
                Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(None),
                outcome => return outcome,
            }
        }
    }

    /// Reads the pack to add to. Returns `None` if the file is missing, or is a pack that this
    /// build cannot use and will replace. Any other file is an error, so that it is never
    /// overwritten.
    fn existing(&self) -> io::Result<Option<Pack>> {
        match Pack::read(&self.path) {
            Ok(pack) => Ok(Some(pack)),
            Err(Refusal::Format(_) | Refusal::Damaged | Refusal::Build(_)) => Ok(None),
            Err(Refusal::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(Refusal::Unreadable(error)) => Err(error),
            Err(Refusal::Foreign) => Err(io::Error::other("it exists, and is not a kernel pack")),
        }
    }

    /// Creates a read-only file in the pack's folder. Everyone may read it, if the umask allows.
    fn temporary_file(&self) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o444));
        builder.prefix("granum-pack-").tempfile_in(self.path.parent().unwrap_or(&self.path))
    }
}

fn failure(path: &Path, error: io::Error) -> RuntimeError {
    RuntimeError::new(format_args!("cannot write {path:?} for {VARIABLE}: {error}"))
}
