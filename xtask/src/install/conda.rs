//! Installs pinned packages from conda-forge.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::environment::Environment;

const CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// The file that lists the installed packages. It is written last, so an interrupted installation
/// lacks it.
const STAMP: &str = ".installed";

/// A conda environment that is created to provide one file, such as a library.
pub(crate) struct Prefix {
    pub(crate) folder: PathBuf,
    /// The packages, each written as `name=version`.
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
        (stamp == self.stamp() && file.is_file()).then_some(file)
    }

    /// Returns the path of the wanted file, after installing the packages into a fresh environment
    /// if necessary.
    pub(crate) fn install(&self, shell: &Shell) -> Result<PathBuf> {
        if let Some(file) = self.installed() {
            return Ok(file);
        }
        let folder = &self.folder;
        let packages = self.packages;
        let stamp = self.stamp();
        let client = client().with_context(|| {
            format!(
                "installing {stamp} from conda-forge needs micromamba, mamba or conda, and none \
                 is on PATH. Install micromamba (https://mamba.readthedocs.io), or install the \
                 vendor's toolkit"
            )
        })?;
        shell.remove_path(folder.join(STAMP))?;
        shell.remove_path(folder)?;
        cmd!(
            shell,
            "{client} create --yes --quiet --prefix {folder} --override-channels --channel conda-forge {packages...}"
        )
        .run()?;

        let file = folder.join(&self.wanted);
        ensure!(file.is_file(), "{stamp} did not provide {}", file.display());
        shell.write_file(folder.join(STAMP), stamp)?;
        Ok(file)
    }

    fn stamp(&self) -> String {
        self.packages.join(" ")
    }
}

fn client() -> Option<PathBuf> {
    let folders = Environment::default().search_path("PATH");
    CLIENTS
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
        .find(|program| program.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_prefix_of_the_pinned_version_counts_as_installed() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("libx.so");
        let stamp = folder.path().join(STAMP);
        let prefix = Prefix {
            folder: folder.path().to_owned(),
            packages: &["x=2"],
            wanted: "libx.so".into(),
        };

        fs::write(&file, "")?;
        assert_eq!(prefix.installed(), None, "interrupted");
        fs::write(&stamp, "x=1")?;
        assert_eq!(prefix.installed(), None, "another version");
        fs::write(&stamp, "x=2")?;
        assert_eq!(prefix.installed(), Some(file.clone()));
        fs::remove_file(&file)?;
        assert_eq!(prefix.installed(), None, "damaged");
        Ok(())
    }
}
