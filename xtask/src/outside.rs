//! Lints and tests the crates outside the workspace, which `--workspace` does not cover: the
//! example backend and the Python extension. This module also installs the Python tools that the
//! tests need.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use xshell::{Cmd, cmd};

use crate::environment::Environment;
use crate::install::pip;
use crate::report::Report;
use crate::workspace::Workspace;
use crate::{documented, libtest};

const BACKEND: &str = "tests/outside-backend";
const EXTENSION: &str = "crates/granum/examples/python";
/// The folders that contain Python source.
const PYTHON_SOURCE: [&str; 3] = [EXTENSION, "crates/granum/tests/npy", "tests/peers"];

pub(crate) fn lint(workspace: &Workspace, environment: &Environment, report: &mut Report) {
    report.run("outside backend, lints", || lint_rust(workspace, environment, BACKEND));
    report.run("outside backend, documented API", || documented::check(&workspace.root));
    report.run("Python source, lints", || lint_python(workspace));
    report.run("Python extension, lints", || lint_rust(workspace, environment, EXTENSION));
}

/// Runs the tests of both crates. [`lint`] must run first, because it copies the workspace's lock
/// file to them.
pub(crate) fn test(workspace: &Workspace, environment: &Environment, report: &mut Report) {
    let tests =
        workspace.with_runtimes(cargo(workspace, environment, BACKEND, "test"), environment);
    // By default, idle OpenMP threads would spin on cores that other steps are using.
    report.tests("outside backend", || libtest::run(tests.env("OMP_WAIT_POLICY", "passive")));
    report.run("Python extension", || test_extension(workspace, environment));
}

/// Tells `test` where to find a Python that has NumPy, and installs that Python if necessary.
pub(crate) fn with_numpy<'a>(workspace: &Workspace, test: Cmd<'a>) -> Result<Cmd<'a>> {
    Ok(test.env("GRANUM_TEST_PYTHON", python_tools(workspace)?.join("python")))
}

/// Installs NumPy, ruff and mypy if necessary, and returns the folder that holds the programs.
fn python_tools(workspace: &Workspace) -> Result<PathBuf> {
    /// Both threads of `ci` may call this function at the same time.
    static INSTALLING: Mutex<()> = Mutex::new(());

    let prefix = pip::Prefix {
        folder: workspace.runtimes().join("python"),
        packages: &[
            "ast_serialize==0.13.1",
            "librt==0.17.0",
            "mypy==2.5.0",
            "mypy_extensions==1.2.0",
            "numpy==2.4.6",
            "pathspec==1.1.1",
            "ruff==0.17.8",
            "typing_extensions==4.16.0",
        ],
        wanted: "bin/mypy".into(),
    };
    let _turn = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(prefix.install(&workspace.shell)?.with_file_name(""))
}

fn lint_python(workspace: &Workspace) -> Result<()> {
    let shell = &workspace.shell;
    let tools = python_tools(workspace)?;
    cmd!(shell, "{tools}/ruff check --no-cache {PYTHON_SOURCE...}").run()?;
    cmd!(shell, "{tools}/ruff format --no-cache --check {PYTHON_SOURCE...}").run()?;
    Ok(cmd!(shell, "{tools}/mypy --strict --cache-dir=/dev/null {PYTHON_SOURCE...}").run()?)
}

fn test_extension(workspace: &Workspace, environment: &Environment) -> Result<()> {
    let shell = &workspace.shell;
    let built = workspace.target.join("debug");
    let tools = python_tools(workspace)?;
    cargo(workspace, environment, EXTENSION, "build").arg("--all-features").run()?;
    shell.copy_file(built.join("libgranum_example.so"), built.join("granum_example.so"))?;
    let test = cmd!(shell, "{tools}/python -B -m unittest discover -s {EXTENSION} -p test_host.py");
    Ok(test.envs(environment.variables()).env("PYTHONPATH", built).run()?)
}

fn lint_rust(workspace: &Workspace, environment: &Environment, folder: &str) -> Result<()> {
    // The crate starts from the workspace's lock file, so that there is no second lock file to keep
    // up to date.
    workspace.shell.copy_file("Cargo.lock", folder)?;
    cargo(workspace, environment, folder, "fmt").arg("--check").run()?;
    let flags = ["--all-targets", "--all-features", "--", "-D", "warnings"];
    Ok(cargo(workspace, environment, folder, "clippy").args(flags).run()?)
}

fn cargo<'a>(
    workspace: &'a Workspace,
    environment: &Environment,
    folder: &str,
    task: &str,
) -> Cmd<'a> {
    cmd!(workspace.shell, "cargo {task} --manifest-path {folder}/Cargo.toml")
        .envs(environment.variables())
        .env("CARGO_TARGET_DIR", &workspace.target)
}
