//! `cargo xtask targets`: checks that the host backends, the solvers and the program compile for
//! Windows, macOS and ARM Linux. A thorough run also tests ARM Linux under qemu.

use std::path::Path;

use anyhow::Result;
use xshell::Cmd;

use crate::environment::Environment;
use crate::install::sysroot::{self, Origin};
use crate::install::{apt, loader};
use crate::libtest;
use crate::report::Report;
use crate::suite::HOST_BACKENDS;
use crate::workspace::Workspace;

const ARM_LINUX: &str = "aarch64-unknown-linux-gnu";

const TARGETS: [(&str, Origin); 3] = [
    ("x86_64-pc-windows-msvc", Origin::Packages(&["rust-std-x86_64-pc-windows-msvc=1.95.0"])),
    ("aarch64-apple-darwin", Origin::Checked),
    (ARM_LINUX, Origin::Checked),
];

const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";
/// The folder in which Debian installs the C library for ARM Linux.
const C_LIBRARY: &str = "usr/aarch64-linux-gnu";

pub(crate) fn run(workspace: &Workspace, thorough: bool) -> Result<()> {
    let mut report = Report::default();
    check(workspace, thorough, &mut report);
    report.finish()
}

pub(crate) fn check(workspace: &Workspace, thorough: bool, report: &mut Report) {
    report.run("Windows, macOS and ARM Linux, type-checked", || type_check(workspace));
    if thorough {
        // `Serial` is left out, because it runs the same loops as `Threads`.
        report.tests("threads, for ARM Linux under qemu", || {
            let suite = emulated(workspace, "test")?.env(HOST_BACKENDS, "threads");
            libtest::run(suite.args(["--package=granum-conformance", "--test=suite"]))
        });
        report.run("granum check --thorough, for ARM Linux under qemu", || {
            let check = "--package=granum-cli -- check --thorough serial threads checked";
            Ok(emulated(workspace, "run")?.args(check.split(' ')).run()?)
        });
    }
}

/// Runs clippy on the `granum` program for all the targets. A single command does so, so that the
/// targets share the compiled build scripts and macros. No feature is enabled, so this also lints
/// the code that is compiled only when a feature is absent, all of which is part of the program.
fn type_check(workspace: &Workspace) -> Result<()> {
    let mut command = workspace.cargo("clippy", &[], &Environment::default()).arg("--bin=granum");
    for (target, origin) in TARGETS {
        command = for_target(command, target, &sysroot::flags(workspace, target, origin)?)?;
    }
    Ok(command.args(["--", "-D", "warnings"]).run()?)
}

/// Returns a Cargo command that builds for ARM Linux, and runs the result under qemu.
fn emulated<'a>(workspace: &'a Workspace, subcommand: &str) -> Result<Cmd<'a>> {
    let mut flags = sysroot::flags(workspace, ARM_LINUX, Origin::Compiled)?;
    let mut environment = Environment::default();
    let system = Path::new("/");
    let has_tools =
        [LINKER, EMULATOR].iter().all(|tool| system.join("usr/bin").join(tool).is_file())
            && system.join(C_LIBRARY).join("lib/libc.so").is_file();
    let root = if has_tools {
        system.to_owned()
    } else {
        let tools = apt::Root {
            folder: workspace.runtimes().join("aarch64"),
            packages: &[
                "binutils-aarch64-linux-gnu",
                "gcc-aarch64-linux-gnu",
                "libc6-arm64-cross",
                "libc6-dev-arm64-cross",
                "qemu-user",
            ],
            version: "*",
            wanted: Path::new("usr/bin").join(EMULATOR),
        };
        tools.install(&workspace.shell)?;
        environment.prepend("PATH", &tools.folder.join("usr/bin"))?;
        environment.append(loader::SEARCH_PATH, &tools.folder.join("usr/lib/x86_64-linux-gnu"))?;
        flags.push(format!("-Clink-arg=--sysroot={}", tools.folder.display()));
        tools.folder
    };
    environment.set("QEMU_LD_PREFIX", root.join(C_LIBRARY));
    environment.set("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", LINKER);
    environment.set("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", EMULATOR);
    // The system cannot execute an ARM program directly, so the suite starts its child processes
    // through this emulator.
    environment.set("GRANUM_TEST_EMULATOR", EMULATOR);
    let command = workspace.shell.cmd("cargo").arg(subcommand).envs(environment.variables());
    for_target(command, ARM_LINUX, &flags)
}

/// Adds `target` to the targets of a Cargo command, and passes `flags` to rustc for that target
/// only.
fn for_target<'a>(command: Cmd<'a>, target: &str, flags: &[String]) -> Result<Cmd<'a>> {
    // A JSON array of strings is also a valid TOML array.
    let flags = serde_json::to_string(flags)?;
    let options =
        [format!("--target={target}"), format!("--config=target.{target}.rustflags={flags}")];
    // Either variable would override the flags of the target.
    Ok(command.args(options).env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS"))
}
