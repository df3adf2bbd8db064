//! Provides Rust's standard library for a cross-compilation target, if the toolchain lacks it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use super::conda;
use crate::workspace::Workspace;

/// The version of the packages. A standard library works only with the compiler of the same
/// version.
const VERSION: &str = "1.95.0";
const SOURCE: &[&str] = &["rust-src=1.95.0"];

/// The file that holds the version of the compiler that built a sysroot. It is written last, so an
/// interrupted build lacks it.
const STAMP: &str = ".built";

/// Where a target's standard library comes from if the toolchain lacks it.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// The library is installed from these conda-forge packages.
    Packages(&'static [&'static str]),
    /// The library's source is only type-checked. That is quick, and is enough to type-check the
    /// crates that use it.
    Checked,
    /// The library's source is compiled, so that programs can be linked against it.
    Compiled,
}

/// Returns the flags with which rustc finds the standard library of `target`, after installing that
/// library if necessary.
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
        // By default `std` is also built as a shared library, which would need the target's linker.
        Origin::Compiled => {
            from_source(workspace, &folder, target, &["rustc", "--crate-type=rlib"], &compiler)?
        }
    };
    Ok(vec![format!("--sysroot={}", sysroot.display())])
}

/// Runs Cargo's `subcommand` on the standard library's source, and assembles a sysroot from the
/// output.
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
    // All targets use this folder, so that they share the compiled build scripts.
    let build = folder.join("build");
    shell.remove_path(build.join(target))?;
    cmd!(shell, "cargo {subcommand...} --quiet --locked --release --features panic-unwind")
        .args([Path::new("--manifest-path"), &manifest, Path::new("--target-dir"), &build])
        .args(["--target", target])
        // The standard library uses unstable features, and the `-Z` flag hides its dependencies
        // from the crates that use it.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Zforce-unstable-if-unmarked\x1f--cap-lints=allow")
        // Without this, a program's own `libc` crate could get the same symbol names as the
        // standard library's copy.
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
