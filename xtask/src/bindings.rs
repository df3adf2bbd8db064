//! `cargo xtask bindings`: generates the bindings of `sycl-sys`, which are committed to the
//! repository, or checks that they are up to date.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::install::conda;
use crate::workspace::Workspace;

const HEADER: &str = "crates/sycl-sys/shim/shim.h";
const BINDINGS: &str = "crates/sycl-sys/src/bindings.rs";

/// The output depends on the versions of bindgen and libclang, so both are pinned, and the system's
/// versions are never used.
const BINDGEN: &str = "bindgen-cli@0.73.2";
const LIBCLANG_PACKAGES: &[&str] = &["libclang13=19.1.7"];

const OPTIONS: &[&str] = &[
    "--dynamic-loading=Shim",
    "--dynamic-link-require-all",
    "--allowlist-item=sycl_.*",
    "--no-prepend-enum-name",
    "--no-layout-tests",
    "--formatter=prettyplease",
    "--rust-target=1.85",
    "--rust-edition=2024",
];

pub(crate) fn write(workspace: &Workspace) -> Result<()> {
    Ok(workspace.shell.write_file(BINDINGS, generate(workspace)?)?)
}

pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    let is_current = workspace.shell.read_file(BINDINGS)? == generate(workspace)?;
    ensure!(is_current, "{BINDINGS} does not match {HEADER} (run `cargo xtask bindings`)");
    Ok(())
}

fn generate(workspace: &Workspace) -> Result<String> {
    let shell = &workspace.shell;
    let (bindgen, libclang) = install_tools(workspace)?;
    // The libclang package lacks the compiler's built-in headers, such as stddef.h, so those of the
    // system's C++ compiler are used.
    let headers = cmd!(shell, "c++ -print-file-name=include").read()?;
    let command = cmd!(shell, "{bindgen} {OPTIONS...} {HEADER} -- -isystem {headers}");
    Ok(command.env("LIBCLANG_PATH", libclang).read()? + "\n")
}

/// Installs bindgen and libclang, and returns their paths. Only this task needs the bindgen
/// program, so `setup` does not install it.
fn install_tools(workspace: &Workspace) -> Result<(PathBuf, PathBuf)> {
    let shell = &workspace.shell;
    let folder = workspace.runtimes().join("bindgen");
    let root = folder.join("cli");
    cmd!(shell, "cargo install --quiet --locked --debug --root {root} {BINDGEN}").quiet().run()?;
    Ok((root.join("bin/bindgen"), libclang(workspace).install(shell)?))
}

pub(crate) fn libclang(workspace: &Workspace) -> conda::Prefix {
    conda::Prefix {
        folder: workspace.runtimes().join("bindgen/libclang"),
        packages: LIBCLANG_PACKAGES,
        wanted: "lib/libclang.so.13".into(),
    }
}
