//! `cargo xtask bundle`: collects the program and the test binaries in `.bundle/`, so that they can
//! run on a GPU machine that has no Rust.

mod artifacts;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::backends;
use crate::workspace::Workspace;

const SCRIPT: &str = include_str!("run.sh");

pub(crate) fn run(workspace: &Workspace, features: &[String], profile: &str) -> Result<()> {
    let shell = &workspace.shell;
    let features: Vec<_> = features.iter().map(String::as_str).collect();
    let mut needed = backends::ALL.to_vec();
    needed.retain(|backend| features.contains(&backend.name()));
    let environment = backends::environment(workspace, &needed)?;

    // The old bundle is removed first, so that it cannot be mistaken for the result of a build that
    // failed.
    let folder = workspace.root.join(".bundle");
    shell.remove_path(&folder)?;
    let messages = workspace
        .cargo("build", &features, &environment)
        .env(crate::suite::HOST_BACKENDS, "none")
        .args(["--profile", profile, "--message-format=json-render-diagnostics"])
        .args(["--bin=granum", "--test=suite", "--test=drivers", "--test=real_matrices"])
        .args(["--bin=granum-applications", "--test=backends"])
        .read()?;
    let artifacts = artifacts::select(&messages)?;
    for (_, built) in &artifacts {
        ensure_no_search_path(shell, built)?;
    }

    shell.create_dir(&folder)?;
    for (name, built) in &artifacts {
        let stripped = folder.join(name);
        cmd!(shell, "strip -o {stripped} {built}").quiet().run()?;
    }
    for backend in needed {
        backend.bundle(shell, &workspace.runtimes().join(backend.name()), &folder)?;
    }
    let script = folder.join("run");
    shell.write_file(&script, SCRIPT)?;
    cmd!(shell, "chmod +x {script}").quiet().run()?;

    let mut total = 0;
    for file in shell.read_dir(&folder)? {
        let bytes = fs::metadata(&file)?.len();
        print_size(bytes, file.strip_prefix(&workspace.root)?);
        total += bytes;
    }
    print_size(total, Path::new("in all"));
    Ok(())
}

/// Fails if a binary has an rpath, which could make it load the stub driver instead of the
/// machine's real driver.
fn ensure_no_search_path(shell: &Shell, binary: &Path) -> Result<()> {
    let section = cmd!(shell, "readelf --dynamic {binary}").read()?;
    ensure!(
        !section.contains("(RPATH)") && !section.contains("(RUNPATH)"),
        "{} has an rpath, which could select a stub runtime: build it without one (see RUSTFLAGS)",
        binary.display()
    );
    Ok(())
}

fn print_size(bytes: u64, name: &Path) {
    let mebibytes = bytes as f64 / f64::from(1 << 20);
    println!("{mebibytes:7.1} MiB  {}", name.display());
}
