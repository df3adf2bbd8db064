//! A lock that lets only one process at a time do a piece of work on a shared file system.
//!
//! It is the operating system's lock on an empty file. The lock is therefore released however its
//! process dies, and a waiting process then takes over. A holder that finishes removes the file and
//! then makes it non-empty, which tells the processes that still have it open that the work is
//! done.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

/// How long a process waits for a holder that is alive but stopped, or whose node is unreachable.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// The limits of the pause between two attempts. Between these limits, the pause is an eighth of
/// the time waited so far.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A held lock, which is released when it is dropped.
pub(super) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Waits for the lock on the file `path`. Returns `None` if another holder has finished the
    /// work in the meantime.
    ///
    /// It fails if the folder cannot be written, the file system has no locks, or `deadline`
    /// passes.
    pub(super) fn acquire(path: &Path, deadline: Instant) -> io::Result<Option<Self>> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        let start = Instant::now();
        loop {
            if Instant::now() > deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => {
                    drop(fs::remove_file(path));
                    return Err(error);
                }
                Err(TryLockError::WouldBlock) => {
                    thread::sleep((start.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
                }
            }
        }
        let is_finished = file.metadata()?.len() > 0;
        Ok((!is_finished).then(|| Self { file, path: path.to_owned() }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path).and_then(|()| self.file.set_len(1)));
        // Closing the file would not release the lock if a forked child also has the file open.
        drop(self.file.unlock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_that_does_not_finish_is_waited_for_only_until_the_deadline() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let held = Lock::acquire(&path, Instant::now() + PATIENCE).unwrap().unwrap();
        let second = Lock::acquire(&path, Instant::now() + Duration::from_millis(20));
        assert_eq!(second.err().map(|error| error.kind()), Some(io::ErrorKind::TimedOut));
        drop(held);
        assert!(!path.exists());
        assert!(Lock::acquire(&path, Instant::now() + PATIENCE).unwrap().is_some());
    }
}
