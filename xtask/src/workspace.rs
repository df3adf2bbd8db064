//! The folders of the checkout, and the Cargo commands that the tasks run in it.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell};

use crate::environment::Environment;
use crate::suite::HOST_BACKENDS;

/// The checkout that this program was built from.
pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    /// A shell whose working directory is `root`.
    pub(crate) shell: Shell,
    /// Cargo's target folder.
    pub(crate) target: PathBuf,
}

impl Workspace {
    pub(crate) fn open() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"))
            .parent()
            .context("xtask is not inside a workspace")?
            .to_owned();
        let shell = Shell::new()?;
        shell.change_dir(&root);
        let target = path_variable("CARGO_TARGET_DIR")?.unwrap_or_else(|| root.join("target"));
        Ok(Self { root, shell, target })
    }

    /// Moves this workspace's builds to a subfolder of the target folder, so that they do not wait
    /// for the Cargo lock of other builds.
    pub(crate) fn building_in(mut self, folder: &str) -> Self {
        self.target.push(folder);
        self.shell.set_var("CARGO_TARGET_DIR", &self.target);
        self
    }

    /// Returns the folder that holds everything that `setup` installs.
    pub(crate) fn runtimes(&self) -> PathBuf {
        self.root.join(".runtimes")
    }

    /// Returns a Cargo command that covers the whole workspace.
    ///
    /// Callers should narrow it by target, as with `--test NAME`, and not by package. Selecting
    /// packages changes the features of shared dependencies, which are then rebuilt.
    pub(crate) fn cargo(
        &self,
        subcommand: &str,
        features: &[&str],
        environment: &Environment,
    ) -> Cmd<'_> {
        let command = self.shell.cmd("cargo").args([subcommand, "--workspace"]);
        let command = self.with_runtimes(command, environment);
        if features.is_empty() {
            command
        } else {
            command.args(["--features", &features.join(",")])
        }
    }

    /// Sets the runtimes' variables on a command, and points its kernel cache into the target
    /// folder.
    pub(crate) fn with_runtimes<'a>(&self, command: Cmd<'a>, environment: &Environment) -> Cmd<'a> {
        let cache = self.target.join("kernel-cache");
        command.env("GRANUM_CACHE_DIR", cache).envs(environment.variables())
    }

    /// Returns `cargo test` with all features. All the tests that need a vendor runtime share this
    /// one build.
    pub(crate) fn test_all_features(&self, environment: &Environment) -> Cmd<'_> {
        self.cargo("test", &[], environment).arg("--all-features").env(HOST_BACKENDS, "none")
    }

    /// Returns a Cargo command with the optimised profile. Its conformance suite tests only
    /// `Threads`, because `Serial` runs the same loops.
    pub(crate) fn optimised(&self, subcommand: &str) -> Cmd<'_> {
        let command = self.cargo(subcommand, &[], &Environment::default());
        command.arg("--profile=optimised-tests").env(HOST_BACKENDS, "threads")
    }
}

/// Returns the path in an environment variable, or `None` if the variable is unset or empty. The
/// path is made absolute, so that it is valid in any working directory.
pub(crate) fn path_variable(name: &str) -> Result<Option<PathBuf>> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| path::absolute(value).with_context(|| format!("cannot resolve {name}")))
        .transpose()
}
