//! Sets up OpenMP target. It needs LLVM 19's libomptarget, and the clang of the same installation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::Backend;
use crate::environment::Environment;
use crate::install::{apt, loader};
use crate::suite::Suite;
use crate::workspace::path_variable;

/// Every part of LLVM that the backend uses is listed, so that none comes from the system in a
/// different revision.
const PACKAGES: &[&str] = &[
    "clang-19",
    "clang-tools-19",
    "libclang-common-19-dev",
    "libclang-cpp19",
    "libllvm19",
    "libomp-19-dev",
    "libomp5-19",
];
const VERSION: &str = "1:19.1.7-*";

const VARIABLE: &str = "GRANUM_OMPTARGET";
const LLVM: &str = "usr/lib/llvm-19";
const LIBOMPTARGET: &str = "lib/libomptarget.so.19.1";
const TOOLS: [&str; 2] = ["bin/clang-19", "bin/clang-linker-wrapper"];

pub(super) struct OpenMpTarget;

impl Backend for OpenMpTarget {
    fn name(&self) -> &'static str {
        "omptarget"
    }

    fn suites(&self) -> &'static [Suite] {
        &[Suite { name: "omptarget", needs_gpu: false }]
    }

    fn install(&self, shell: &Shell, folder: &Path) -> Result<()> {
        let library = match system_libomptarget()? {
            Some(library) => library,
            None => root(folder).install(shell)?,
        };
        eprintln!("omptarget: libomptarget is {}", library.display());
        Ok(())
    }

    fn configure(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        if let Some(library) = system_libomptarget()? {
            environment.set(VARIABLE, library);
            return Ok(());
        }
        let root = root(folder);
        environment.set(VARIABLE, root.installed().context("libomptarget is missing")?);
        environment.append(loader::SEARCH_PATH, &root.folder.join("usr/lib/x86_64-linux-gnu"))
    }

    fn hide_devices(&self, _: &Path, environment: &mut Environment) -> Result<()> {
        environment.set("OMP_TARGET_OFFLOAD", "DISABLED");
        Ok(())
    }
}

fn root(folder: &Path) -> apt::Root {
    apt::Root {
        folder: folder.join("llvm"),
        packages: PACKAGES,
        version: VERSION,
        wanted: Path::new(LLVM).join(LIBOMPTARGET),
    }
}

/// Returns the libomptarget that `GRANUM_OMPTARGET` names, or else that of an installed LLVM which
/// also has the compiler.
fn system_libomptarget() -> Result<Option<PathBuf>> {
    if let Some(named) = path_variable(VARIABLE)? {
        ensure!(named.is_file(), "{VARIABLE} is {}, which is not a file", named.display());
        return Ok(Some(named));
    }
    let mut installations =
        path_variable("LLVM_PATH")?.into_iter().chain([Path::new("/").join(LLVM)]);
    let is_whole =
        |llvm: &PathBuf| TOOLS.iter().chain([&LIBOMPTARGET]).all(|file| llvm.join(file).is_file());
    Ok(installations.find(is_whole).map(|llvm| llvm.join(LIBOMPTARGET)))
}
