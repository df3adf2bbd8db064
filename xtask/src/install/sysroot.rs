//! Rust's standard library for another target, where the toolchain lacks it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use super::conda;
use crate::workspace::Workspace;

/// A standard library serves only the compiler of its own version.
const VERSION: &str = "1.95.0";
const SOURCE: &[&str] = &["rust-src=1.95.0"];

/// Has the compiler's version. It is written last, so an interrupted build has none.
const STAMP: &str = ".built";

/// How a target gets a standard library that the toolchain lacks.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// These packages of conda-forge have it.
    Packages(&'static [&'static str]),
    /// Its source is type-checked, which is quick, and enough to type-check its users.
    Checked,
    /// Its source is compiled, so that programs can be linked.
    Compiled,
}

/// The flags by which rustc finds the standard library of `target`, which is installed if need be.
pub(crate) fn flags(workspace: &Workspace, target: &str, origin: Origin) -> Result<Vec<String>> {
    let shell = &workspace.shell;
    let own = cmd!(shell, "rustc --print target-libdir --target {target}").read()?;
    if Path::new(&own).is_dir() {
        return Ok(Vec::new());
    }
    let compiler = cmd!(shell, "rustc --version").read()?;
    ensure!(
        compiler.split(' ').nth(1) == Some(VERSION),
        "{compiler} has no standard library for {target}: run `rustup target add {target}`"
    );
    let folder = workspace.runtimes().join("rust");
    let sysroot = match origin {
        Origin::Packages(packages) => {
            let sysroot = folder.join(target);
            let wanted = format!("lib/rustlib/manifest-rust-std-{target}").into();
            conda::Prefix { folder: sysroot.clone(), packages, wanted }.install(shell)?;
            sysroot
        }
        Origin::Checked => from_source(workspace, &folder, target, &["check"], &compiler)?,
        // The library is also a shared one, which would need the target's linker.
        Origin::Compiled => {
            from_source(workspace, &folder, target, &["rustc", "--crate-type=rlib"], &compiler)?
        }
    };
    Ok(vec![format!("--sysroot={}", sysroot.display())])
}

/// Runs Cargo's `subcommand` on the library's source, and makes a sysroot of what that gives.
fn from_source(
    workspace: &Workspace,
    folder: &Path,
    target: &str,
    subcommand: &[&str],
    compiler: &str,
) -> Result<PathBuf> {
    let shell = &workspace.shell;
    let sysroot = folder.join(format!("{target}-{}", subcommand[0]));
    if shell.read_file(sysroot.join(STAMP)).is_ok_and(|stamp| stamp == compiler) {
        return Ok(sysroot);
    }
    let source = conda::Prefix {
        folder: folder.join("source"),
        packages: SOURCE,
        wanted: "lib/rustlib/src/rust/library/std/Cargo.toml".into(),
    };
    let manifest = source.install(shell)?;
    // The targets share this folder, and so the build scripts in it.
    let build = folder.join("build");
    shell.remove_path(build.join(target))?;
    cmd!(shell, "cargo {subcommand...} --quiet --locked --release --features panic-unwind")
        .args([Path::new("--manifest-path"), &manifest, Path::new("--target-dir"), &build])
        .args(["--target", target])
        // The standard library uses unstable features, and hides its own dependencies by this flag.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Zforce-unstable-if-unmarked\x1f--cap-lints=allow")
        // Without this, a program's own `libc` could have the symbols of the library's.
        .env("__CARGO_DEFAULT_LIB_METADATA", "sysroot")
        .run()?;

    shell.remove_path(&sysroot)?;
    let libraries = shell.create_dir(sysroot.join("lib/rustlib").join(target).join("lib"))?;
    for file in shell.read_dir(build.join(target).join("release/deps"))? {
        if file.extension().is_some_and(|extension| extension == "rmeta" || extension == "rlib") {
            shell.copy_file(file, &libraries)?;
        }
    }
    shell.remove_path(build.join(target))?;
    shell.write_file(sysroot.join(STAMP), compiler)?;
    Ok(sysroot)
}
