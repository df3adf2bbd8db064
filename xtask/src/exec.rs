//! `cargo xtask exec`: runs a command in an environment in which it finds the installed vendor
//! runtimes.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::workspace::Workspace;
use crate::{backends, mpi};

pub(crate) fn run(workspace: &Workspace, command: &[OsString]) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("no command to run")?;

    // The command may need only some of the backends, so a missing runtime is only a warning.
    let mut ready = backends::ALL.to_vec();
    ready.retain(|backend| {
        backends::environment(workspace, &[*backend])
            .inspect_err(|error| eprintln!("warning: {error:#}"))
            .is_ok()
    });
    let mut environment = backends::environment(workspace, &ready)?;
    if let Err(error) = mpi::configure(workspace, &mut environment) {
        eprintln!("warning: {error:#}");
    }

    let mut command = Command::new(program);
    command.args(arguments).envs(environment.variables());
    hand_over(command).with_context(|| format!("cannot run {}", program.display()))
}

/// Replaces this process by the command, so that the caller sees the command's exit status and
/// signals reach the command directly.
#[cfg(unix)]
fn hand_over(mut command: Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn hand_over(mut command: Command) -> io::Result<ExitCode> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
