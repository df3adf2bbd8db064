//! Reads the environment variables that name files and folders.

use std::env;
use std::path::PathBuf;

/// Returns the path that an environment variable holds, or `None` if the variable is unset or empty.
pub(crate) fn path_variable(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
