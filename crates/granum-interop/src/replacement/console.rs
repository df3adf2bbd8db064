//! On Windows, lets pending replacements finish before Ctrl-C or Ctrl-Break ends the program.
//!
//! Windows does not reveal whether the program handles these events itself and continues, so the
//! handler must not delete the temporary files. Instead the handler, which Windows runs on a
//! separate thread, waits until no temporary file is left.

use std::io;
use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard};

use tempfile::NamedTempFile;

/// A read lock is held for each temporary file, so taking the write lock waits until there are
/// none.
static FILES: RwLock<()> = RwLock::new(());

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32) -> i32;
}

/// Delays console events, such as Ctrl-C, until it is dropped.
#[derive(Debug)]
pub(super) struct Guard {
    _file: RwLockReadGuard<'static, ()>,
}

impl Guard {
    /// Calls `create`, and guards the new file from the moment it exists.
    pub(super) fn of(
        create: impl FnOnce() -> io::Result<NamedTempFile>,
    ) -> io::Result<(NamedTempFile, Self)> {
        /// Waits until no temporary file is left. Returning 0 passes the event to the next handler,
        /// which by default ends the program.
        extern "system" fn wait(_event: u32) -> i32 {
            drop(FILES.write());
            0
        }

        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            // SAFETY: Windows needs a handler with this signature that stays valid and can run on
            // any thread. `wait` is a plain function with that signature, and only locks a static.
            unsafe { SetConsoleCtrlHandler(Some(wait), 1) };
        });
        let guard = Self { _file: FILES.read().unwrap_or_else(PoisonError::into_inner) };
        Ok((create()?, guard))
    }
}
