//! Sets up CUDA. It needs NVRTC, which is NVIDIA's run-time compiler, and the stub driver, which
//! imitates a machine without a GPU.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::Backend;
use crate::environment::Environment;
use crate::install::{self, conda, loader};
use crate::suite::{Configuration, Suite};
use crate::workspace::path_variable;

const NVRTC_PACKAGES: &[&str] = &["cuda-nvrtc=13.0.88"];
const OLDEST_NVRTC_PACKAGES: &[&str] = &["cuda-nvrtc=12.0.76"];
const STUB_PACKAGES: &[&str] = &["cuda-driver-dev=13.0.96"];

const NVRTC: &str = "libnvrtc.so.13";
const OLDEST_NVRTC: &str = "libnvrtc.so.12";
const DRIVER_FOR_LINKER: &str = "libcuda.so";
const DRIVER_FOR_LOADER: &str = "libcuda.so.1";

const STUB_LIBRARIES: &str = "stub/lib64";

pub(super) struct Cuda;

impl Backend for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn suites(&self) -> &'static [Suite] {
        &[
            Suite { name: "cuda", needs_gpu: true },
            Suite { name: "cuda_stand_in", needs_gpu: false },
        ]
    }

    fn configurations(&self, folder: &Path, environment: &Environment) -> Vec<Configuration> {
        let whole = Configuration {
            label: "",
            environment: environment.clone(),
            tests: "",
            is_thorough_only: false,
        };
        let prefix = oldest_nvrtc_prefix(folder);
        let mut environment = environment.clone();
        environment.set("GRANUM_NVRTC", prefix.folder.join(prefix.wanted));
        environment.set("GRANUM_TEST_ARCHITECTURES", "50 60 70 90");
        let label = "NVRTC 12.0, from sm_50 up, patterns";
        vec![
            whole,
            Configuration { label, environment, tests: "patterns::", is_thorough_only: true },
        ]
    }

    fn install(&self, shell: &Shell, folder: &Path) -> Result<()> {
        let nvrtc = match system_nvrtc()? {
            Some(nvrtc) => nvrtc,
            None => nvrtc_prefix(folder).install(shell)?,
        };
        eprintln!("cuda: NVRTC is {}", nvrtc.display());
        oldest_nvrtc_prefix(folder).install(shell)?;

        let stub = match toolkit_file(&format!("lib64/stubs/{DRIVER_FOR_LINKER}"))? {
            Some(stub) => stub,
            None => stub_prefix(folder).install(shell)?,
        };
        install::copy(shell, &stub, &folder.join(STUB_LIBRARIES).join(DRIVER_FOR_LOADER))?;
        eprintln!("cuda: the stub driver is {}", stub.display());
        Ok(())
    }

    fn configure(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        let nvrtc = system_nvrtc()?
            .or_else(|| nvrtc_prefix(folder).installed())
            .with_context(|| format!("{NVRTC} is missing"))?;
        // NVRTC loads its builtins library by name, so that library must be on the search path.
        // Resolving the links leads to a folder that has it, but that lacks the conda prefix's C++
        // runtime, which would shadow the system's.
        let resolved = fs::canonicalize(&nvrtc)
            .with_context(|| format!("cannot resolve {}", nvrtc.display()))?;
        if let Some(libraries) = resolved.parent() {
            environment.append(loader::SEARCH_PATH, libraries)?;
        }
        environment.set("GRANUM_NVRTC", resolved);

        let stub = folder.join(STUB_LIBRARIES).join(DRIVER_FOR_LOADER);
        ensure!(stub.is_file(), "the stub {DRIVER_FOR_LOADER} is missing");
        Ok(())
    }

    fn hide_devices(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        environment.prepend(loader::SEARCH_PATH, &folder.join(STUB_LIBRARIES))
    }
}

fn nvrtc_prefix(folder: &Path) -> conda::Prefix {
    conda::Prefix {
        folder: folder.join("nvrtc"),
        packages: NVRTC_PACKAGES,
        wanted: Path::new("lib").join(NVRTC),
    }
}

fn oldest_nvrtc_prefix(folder: &Path) -> conda::Prefix {
    conda::Prefix {
        folder: folder.join("oldest-nvrtc"),
        packages: OLDEST_NVRTC_PACKAGES,
        wanted: Path::new("lib").join(OLDEST_NVRTC),
    }
}

fn stub_prefix(folder: &Path) -> conda::Prefix {
    conda::Prefix {
        folder: folder.join("driver-dev"),
        packages: STUB_PACKAGES,
        wanted: Path::new("lib/stubs").join(DRIVER_FOR_LINKER),
    }
}

/// Returns the NVRTC library that `GRANUM_NVRTC` names, or else the one that is installed on the
/// system.
fn system_nvrtc() -> Result<Option<PathBuf>> {
    if let Some(named) = path_variable("GRANUM_NVRTC")? {
        ensure!(named.is_file(), "GRANUM_NVRTC is {}, which is not a file", named.display());
        return Ok(Some(named));
    }
    match loader::find(NVRTC) {
        Some(nvrtc) => Ok(Some(nvrtc)),
        None => toolkit_file(&format!("lib64/{NVRTC}")),
    }
}

/// Returns the path of a file in the first installed CUDA toolkit that has that file.
fn toolkit_file(relative: &str) -> Result<Option<PathBuf>> {
    let mut toolkits = Vec::new();
    for variable in ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"] {
        toolkits.extend(path_variable(variable)?);
    }
    toolkits.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    Ok(toolkits.iter().map(|toolkit| toolkit.join(relative)).find(|file| file.is_file()))
}
