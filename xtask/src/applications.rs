//! Runs the application kernels of `tests/applications` at their small size. That program itself
//! compares their checksums with those recorded from Kokkos.

use anyhow::Result;

use crate::environment::Environment;
use crate::suite::HOST_BACKENDS;
use crate::workspace::Workspace;

const PROGRAM: &str = "granum-applications";

/// Builds the program with optimisation and without device backends, and runs it.
pub(crate) fn run_optimised(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    workspace.optimised("build").args(["--bin", PROGRAM]).run()?;
    let program = workspace.target.join("optimised-tests").join(PROGRAM);
    Ok(workspace.shell.cmd(program).args(arguments).run()?)
}

/// Runs the program on libomptarget's x86-64 devices, using the debug build that has all features.
pub(crate) fn run_on_device(workspace: &Workspace, environment: &Environment) -> Result<()> {
    let build = workspace.cargo("build", &[], environment).env(HOST_BACKENDS, "none");
    build.args(["--all-features", "--test=suite", "--bin", PROGRAM]).run()?;
    let program = workspace.shell.cmd(workspace.target.join("debug").join(PROGRAM));
    Ok(workspace.with_runtimes(program, environment).args(["omptarget", "small"]).run()?)
}
