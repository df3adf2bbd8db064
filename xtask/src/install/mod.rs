//! Finds installed libraries, and installs missing ones from Debian, conda-forge or PyPI.

pub(crate) mod apt;
pub(crate) mod conda;
pub(crate) mod loader;
pub(crate) mod pip;
pub(crate) mod sysroot;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use xshell::Shell;

/// Copies a file through a temporary file and a rename, so that `to` is never seen half written,
/// even by a program that has it loaded.
pub(crate) fn copy(shell: &Shell, from: &Path, to: &Path) -> Result<()> {
    let partial = to.with_added_extension("partial");
    shell.write_file(&partial, shell.read_binary_file(from)?)?;
    fs::rename(&partial, to).with_context(|| format!("cannot write {}", to.display()))
}
