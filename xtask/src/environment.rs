//! The environment variables through which builds and programs find the vendor runtimes.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The variables to set for a child process, on top of those that it inherits from this process.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    variables: BTreeMap<&'static str, OsString>,
}

impl Environment {
    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.insert(name, value.into());
    }

    /// Makes `folder` the first entry of the search path in the variable `name`.
    pub(crate) fn prepend(&mut self, name: &'static str, folder: &Path) -> Result<()> {
        let mut folders = self.search_path(name);
        folders.retain(|other| other != folder);
        folders.insert(0, folder.to_owned());
        self.set_search_path(name, folders)
    }

    /// Adds `folder` to the end of the search path in the variable `name`, unless it is already
    /// listed.
    pub(crate) fn append(&mut self, name: &'static str, folder: &Path) -> Result<()> {
        let mut folders = self.search_path(name);
        if !folders.iter().any(|other| other == folder) {
            folders.push(folder.to_owned());
        }
        self.set_search_path(name, folders)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &OsString)> {
        self.variables.iter().map(|(name, value)| (*name, value))
    }

    /// Returns the entries of the search path in the variable `name`. Empty entries are dropped,
    /// because they would mean the working directory.
    pub(crate) fn search_path(&self, name: &str) -> Vec<PathBuf> {
        let value = self.variables.get(name).cloned();
        env::split_paths(&value.or_else(|| env::var_os(name)).unwrap_or_default())
            .filter(|folder| !folder.as_os_str().is_empty())
            .collect()
    }

    fn set_search_path(&mut self, name: &'static str, folders: Vec<PathBuf>) -> Result<()> {
        let value = env::join_paths(&folders)
            .with_context(|| format!("cannot set {name} to {folders:?}"))?;
        self.set(name, value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "XTASK_TEST_SEARCH_PATH";

    #[test]
    fn appending_keeps_the_order_and_adds_no_duplicate() -> Result<()> {
        let mut environment = Environment::default();
        for folder in ["/a", "/b", "/a"] {
            environment.append(NAME, Path::new(folder))?;
        }
        assert_eq!(environment.search_path(NAME), ["/a", "/b"].map(Path::new));
        Ok(())
    }

    #[test]
    fn prepending_moves_a_folder_to_the_front_and_drops_empty_entries() -> Result<()> {
        let mut environment = Environment::default();
        environment.set(NAME, env::join_paths(["/a", "", "/b"])?);
        environment.prepend(NAME, Path::new("/b"))?;
        assert_eq!(environment.variables[NAME], env::join_paths(["/b", "/a"])?);
        Ok(())
    }
}
