//! `cargo xtask test`: runs the workspace's tests, and then the tests that need vendor runtimes.

use anyhow::Result;

use crate::environment::Environment;
use crate::report::Report;
use crate::workspace::Workspace;
use crate::{backends, libtest, mpi, suite};

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let mut environment = backends::environment(workspace, backends::ALL)?;
    mpi::configure(workspace, &mut environment)?;
    let mut report = Report::default();

    // These tests get no vendor runtimes, because they must pass on a machine that has only Rust.
    let plain = workspace.cargo("test", &[], &Environment::default());
    report.tests("workspace", || libtest::run(plain));

    for name in backends::names() {
        no_device(workspace, Some(name), &environment, &mut report);
    }

    for &backend in backends::ALL {
        suite::run_device(workspace, backend, &environment, true, &mut report);
    }
    mpi::test(workspace, &environment, &mut report);
    report.finish()
}

/// Runs the `no_device` tests with the devices hidden from the runtimes. The program is built with
/// only the feature of the backend that `only` names, or with all features if `only` is `None`.
pub(crate) fn no_device(
    workspace: &Workspace,
    only: Option<&str>,
    environment: &Environment,
    report: &mut Report,
) {
    report.tests(&format!("{}, no device", only.unwrap_or("all features")), || {
        let mut environment = environment.clone();
        for backend in backends::ALL {
            let name = backend.name();
            if only.is_none_or(|only| only == name) {
                backend.hide_devices(&workspace.runtimes().join(name), &mut environment)?;
            }
        }
        let command = match only {
            Some(feature) => workspace.cargo("test", &[feature], &environment),
            None => workspace.test_all_features(&environment),
        };
        libtest::run(command.args(["--test", "no_device", "--", "--include-ignored"]))
    });
}
