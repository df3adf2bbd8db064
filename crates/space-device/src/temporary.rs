//! Checks the temporary folder. Clang, hipRTC and SYCL's compiler all need it, and their errors do
//! not reveal that it is the cause of a failure.

use std::{env, fs};

use crate::RuntimeError;

/// The size of the test file. A folder without room for it has no room for a kernel either.
const TRIAL_BYTES: usize = 256 << 10;

/// Checks that files can be written in the temporary folder.
///
/// # Errors
///
/// The folder is missing, read-only or full. The error names the folder, and advises setting
/// `TMPDIR`.
pub fn require_temporary_folder() -> Result<(), RuntimeError> {
    let folder = tempfile::tempdir();
    let written = folder.and_then(|own| fs::write(own.path().join("trial"), vec![0; TRIAL_BYTES]));
    written.map_err(|error| {
        let folder = env::temp_dir();
        RuntimeError::new(format_args!("cannot write in the temporary folder {folder:?}: {error}"))
            .with_advice("set TMPDIR to a folder that can be written")
    })
}

/// Returns the error of [`require_temporary_folder`] if that check fails, and otherwise the
/// compiler's own `error`.
pub fn blame_temporary_folder(error: RuntimeError) -> RuntimeError {
    require_temporary_folder().err().unwrap_or(error)
}
