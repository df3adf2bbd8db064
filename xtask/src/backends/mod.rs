//! The backends that need a vendor runtime. The tasks find them all through [`ALL`].

mod cuda;
mod hip;
mod omptarget;
mod sycl;

use std::path::Path;

use anyhow::{Context, Result};
use xshell::Shell;

use crate::environment::Environment;
use crate::suite::{Configuration, Suite};
use crate::workspace::Workspace;

pub(crate) const ALL: &[&dyn Backend] =
    &[&cuda::Cuda, &hip::Hip, &sycl::Sycl, &omptarget::OpenMpTarget];

/// What the tasks need to know about a backend. In each method, `folder` is the backend's subfolder
/// of `.runtimes/`.
pub(crate) trait Backend: Sync {
    /// The backend's name, which is also the name of its Cargo feature.
    fn name(&self) -> &'static str;

    /// The conformance suites that test this backend.
    fn suites(&self) -> &'static [Suite];

    /// Returns the ways in which to run each of the suites. `environment` has already been through
    /// [`configure`](Self::configure).
    fn configurations(&self, _folder: &Path, environment: &Environment) -> Vec<Configuration> {
        vec![Configuration {
            label: "",
            environment: environment.clone(),
            tests: "",
            is_thorough_only: false,
        }]
    }

    /// Installs the parts of the runtime that the system lacks. This must be quick when there is
    /// nothing to do, and must recover from an earlier call that was interrupted.
    fn install(&self, shell: &Shell, folder: &Path) -> Result<()>;

    /// Adds the variables that builds and programs need to `environment`. The error says which part
    /// of the runtime is missing.
    fn configure(&self, folder: &Path, environment: &mut Environment) -> Result<()>;

    /// Changes a configured environment so that the runtime finds no device, even if the machine
    /// has one.
    fn hide_devices(&self, folder: &Path, environment: &mut Environment) -> Result<()>;

    /// Adds to the bundle any files that a GPU machine cannot be expected to have.
    fn bundle(&self, _shell: &Shell, _folder: &Path, _bundle: &Path) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn names() -> Vec<&'static str> {
    ALL.iter().map(|backend| backend.name()).collect()
}

/// Returns the environment that all of `backends` need. A missing runtime is an error.
pub(crate) fn environment(workspace: &Workspace, backends: &[&dyn Backend]) -> Result<Environment> {
    let mut environment = Environment::default();
    for backend in backends {
        let name = backend.name();
        backend.configure(&workspace.runtimes().join(name), &mut environment).with_context(
            || format!("the {name} runtime is not ready (run `cargo xtask setup {name}`)"),
        )?;
    }
    Ok(environment)
}
