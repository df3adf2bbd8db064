//! Runs the application kernels at their small size. The program compares their checksums with
//! Kokkos's.

use anyhow::Result;

use crate::environment::Environment;
use crate::workspace::Workspace;

const PROGRAM: &str = "granum-applications";

/// With optimisation, and with no features.
pub(crate) fn run_on_threads(workspace: &Workspace) -> Result<()> {
    // Naming the suite gives the dependencies the features of its build, which is then reused.
    let build = workspace.cargo("build", &[], &Environment::default());
    build.args(["--profile=optimised-tests", "--test=suite", "--bin", PROGRAM]).run()?;
    let program = workspace.target.join("optimised-tests").join(PROGRAM);
    Ok(workspace.shell.cmd(program).args(["threads", "small"]).run()?)
}

/// On libomptarget's x86-64 devices, with the build that has all features.
pub(crate) fn run_on_device(workspace: &Workspace, environment: &Environment) -> Result<()> {
    let build = workspace.cargo("build", &[], environment);
    build.args(["--all-features", "--test=suite", "--bin", PROGRAM]).run()?;
    let program = workspace.shell.cmd(workspace.target.join("debug").join(PROGRAM));
    Ok(workspace.with_runtimes(program, environment).args(["omptarget", "small"]).run()?)
}
