//! Lets a replacement finish before Ctrl-C or Ctrl-Break ends the program.
//!
//! Windows does not say whether the program handles these itself and goes on, so the handler cannot
//! delete the temporary file. It has a thread of its own, on which it waits until there is none.

use std::io;
use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard};

use tempfile::NamedTempFile;

/// Each temporary file holds it for reading.
static FILES: RwLock<()> = RwLock::new(());

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32) -> i32;
}

/// While it lives, an event of the console waits.
#[derive(Debug)]
pub(super) struct Guard {
    _file: RwLockReadGuard<'static, ()>,
}

impl Guard {
    /// Guards the file that `create` makes, from its first moment.
    pub(super) fn of(
        create: impl FnOnce() -> io::Result<NamedTempFile>,
    ) -> io::Result<(NamedTempFile, Self)> {
        /// Its result passes the event on to the next handler, which by default ends the program.
        extern "system" fn wait(_event: u32) -> i32 {
            drop(FILES.write());
            0
        }

        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            // SAFETY: the handler has the type that Windows calls, and may run on any thread.
            unsafe { SetConsoleCtrlHandler(Some(wait), 1) };
        });
        let guard = Self { _file: FILES.read().unwrap_or_else(PoisonError::into_inner) };
        Ok((create()?, guard))
    }
}
