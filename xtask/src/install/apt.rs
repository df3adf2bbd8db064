//! Downloads Debian packages and unpacks them into a folder. This needs no privileges, and does not
//! change the system.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// The file that lists the unpacked packages. It is written last, so an interrupted installation
/// lacks it.
const STAMP: &str = ".installed";

/// A folder with the files of some Debian packages, and of those of their dependencies that the
/// system lacks.
pub(crate) struct Root {
    pub(crate) folder: PathBuf,
    pub(crate) packages: &'static [&'static str],
    /// The version of all the packages. It may end in `*`, because Debian's archive drops older
    /// revisions.
    pub(crate) version: &'static str,
    /// The file for which the packages are installed, relative to `folder`.
    pub(crate) wanted: PathBuf,
}

impl Root {
    /// Returns the path of the wanted file, if exactly these packages have been unpacked
    /// completely.
    pub(crate) fn installed(&self) -> Option<PathBuf> {
        let stamp = fs::read_to_string(self.folder.join(STAMP)).ok()?;
        let file = self.folder.join(&self.wanted);
        (stamp == self.pinned().join(" ") && file.is_file()).then_some(file)
    }

    /// Returns the path of the wanted file, after unpacking the packages into a fresh folder if
    /// necessary.
    pub(crate) fn install(&self, shell: &Shell) -> Result<PathBuf> {
        if let Some(file) = self.installed() {
            return Ok(file);
        }
        let folder = &self.folder;
        let pinned = &self.pinned();
        let stamp = pinned.join(" ");
        shell.remove_path(folder.join(STAMP))?;
        shell.remove_path(folder)?;

        let state = folder.join(".apt");
        let lists = state.join("lists");
        let archives = state.join("archives");
        shell.create_dir(lists.join("partial"))?;
        shell.create_dir(archives.join("partial"))?;
        let options = &[
            format!("-oDir::State::Lists={}", lists.display()),
            format!("-oDir::Cache={}", state.display()),
            format!("-oDir::Cache::Archives={}", archives.display()),
            "-oDebug::NoLocking=1".to_owned(),
        ];
        let download = ["--download-only", "--reinstall", "--no-install-recommends"];
        (cmd!(shell, "apt-get -qq {options...} update").run())
            .and_then(|()| {
                cmd!(shell, "apt-get -qq {options...} install {download...} {pinned...}").run()
            })
            .with_context(|| format!("cannot download {stamp}, which takes Debian 12 or 13"))?;
        for archive in shell.read_dir(&archives)? {
            if archive.extension().is_some_and(|extension| extension == "deb") {
                cmd!(shell, "dpkg-deb --extract {archive} {folder}").quiet().run()?;
            }
        }
        shell.remove_path(state)?;

        let file = folder.join(&self.wanted);
        ensure!(file.is_file(), "{stamp} did not provide {}", file.display());
        shell.write_file(folder.join(STAMP), stamp)?;
        Ok(file)
    }

    fn pinned(&self) -> Vec<String> {
        self.packages.iter().map(|name| format!("{name}={}", self.version)).collect()
    }
}
