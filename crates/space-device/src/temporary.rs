//! The temporary folder, which clang, hipRTC and SYCL's compiler need, and whose faults they hide.

use std::{env, fs};

use crate::RuntimeError;

/// A folder that has no room for so many bytes has none for a kernel.
const TRIAL_BYTES: usize = 256 << 10;

/// Makes sure that files can be written in the temporary folder.
///
/// # Errors
///
/// The folder is missing, read-only or full. The error names it, and the variable that moves it.
pub fn require_temporary_folder() -> Result<(), RuntimeError> {
    let folder = tempfile::tempdir();
    let written = folder.and_then(|own| fs::write(own.path().join("trial"), vec![0; TRIAL_BYTES]));
    written.map_err(|error| {
        let folder = env::temp_dir();
        RuntimeError::new(format_args!("cannot write in the temporary folder {folder:?}: {error}"))
            .with_advice("set TMPDIR to a folder that can be written")
    })
}

/// The fault of the temporary folder if it has one, and otherwise a compiler's own `error`.
pub fn blame_temporary_folder(error: RuntimeError) -> RuntimeError {
    require_temporary_folder().err().unwrap_or(error)
}
