//! Installs pinned wheels from PyPI, where some vendors publish their native libraries.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::conda;

const PYTHON_PACKAGES: &[&str] = &["python=3.12"];

/// The file that lists the installed packages. It is written last, so an interrupted installation
/// lacks it.
const STAMP: &str = ".installed";

/// A Python virtual environment that is created to provide one file, such as a library.
pub(crate) struct Prefix {
    pub(crate) folder: PathBuf,
    /// The packages, each written as `name==version`. Dependencies are installed only if they are
    /// listed.
    pub(crate) packages: &'static [&'static str],
    /// The file for which the packages are installed, relative to `folder`.
    pub(crate) wanted: PathBuf,
}

impl Prefix {
    /// Returns the path of the wanted file, if exactly these packages have been installed
    /// completely.
    pub(crate) fn installed(&self) -> Option<PathBuf> {
        let stamp = fs::read_to_string(self.folder.join(STAMP)).ok()?;
        let file = self.folder.join(&self.wanted);
        (stamp == self.packages.join(" ") && file.is_file()).then_some(file)
    }

    /// Returns the path of the wanted file, after installing the packages into a fresh environment
    /// if necessary.
    pub(crate) fn install(&self, shell: &Shell) -> Result<PathBuf> {
        if let Some(file) = self.installed() {
            return Ok(file);
        }
        let folder = &self.folder;
        let packages = self.packages;
        let python = self.python(shell)?;
        shell.remove_path(folder.join(STAMP))?;
        shell.remove_path(folder)?;
        cmd!(shell, "{python} -m venv {folder}").run()?;
        let pip = cmd!(shell, "{folder}/bin/python -m pip install --quiet --no-cache-dir");
        pip.args(["--no-deps", "--only-binary=:all:"]).args(packages).run()?;

        let file = folder.join(&self.wanted);
        let stamp = packages.join(" ");
        ensure!(file.is_file(), "{stamp} did not provide {}", file.display());
        shell.write_file(folder.join(STAMP), stamp)?;
        Ok(file)
    }

    /// Returns the system's Python if it can create a virtual environment with pip, and otherwise
    /// installs Python from conda-forge.
    fn python(&self, shell: &Shell) -> Result<PathBuf> {
        let probe = cmd!(shell, "python3 -c 'import ensurepip, venv'");
        if probe.quiet().ignore_stderr().run().is_ok() {
            return Ok("python3".into());
        }
        let folder = self.folder.with_added_extension("python");
        conda::Prefix { folder, packages: PYTHON_PACKAGES, wanted: "bin/python".into() }
            .install(shell)
    }
}
