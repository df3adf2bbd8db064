//! Sets up SYCL. It needs Intel's runtime with its headers, and an OpenCL driver for the CPU.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use super::Backend;
use crate::environment::Environment;
use crate::install::pip;
use crate::suite::Suite;
use crate::workspace::path_variable;

const PACKAGES: &[&str] = &[
    "intel-sycl-rt==2026.2.1",
    "intel-opencl-rt==2026.2.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "intel-cmplr-lib-ur==2026.2.1",
    "intel-cmplr-lic-rt==2026.2.1",
    "tbb==2023.2.0",
    "tcmlib==1.6.0",
    "umf==1.2.0",
];

const RUNTIME: &str = "lib/libsycl.so.9";
const CPU_DRIVER: &str = "libintelocl.so";

pub(super) struct Sycl;

impl Backend for Sycl {
    fn name(&self) -> &'static str {
        "sycl"
    }

    fn suites(&self) -> &'static [Suite] {
        &[Suite { name: "sycl", needs_gpu: false }]
    }

    fn install(&self, shell: &Shell, folder: &Path) -> Result<()> {
        let runtime = match system_runtime()? {
            Some(runtime) => runtime,
            None => prefix(folder).install(shell)?,
        };
        eprintln!("sycl: the runtime is {}", runtime.display());
        Ok(())
    }

    fn configure(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        let runtime = system_runtime()?
            .or_else(|| prefix(folder).installed())
            .with_context(|| format!("{RUNTIME} is missing"))?;
        // Installing a Python wheel does not register its driver with the OpenCL loader, so this
        // variable names the driver.
        let driver = runtime.with_file_name(CPU_DRIVER);
        if driver.is_file() {
            environment.append("OCL_ICD_FILENAMES", &driver)?;
        }
        environment.set("GRANUM_SYCL", runtime);
        Ok(())
    }

    fn hide_devices(&self, _: &Path, environment: &mut Environment) -> Result<()> {
        environment.set("ONEAPI_DEVICE_SELECTOR", "!*:*");
        Ok(())
    }
}

fn prefix(folder: &Path) -> pip::Prefix {
    pip::Prefix { folder: folder.join("runtime"), packages: PACKAGES, wanted: RUNTIME.into() }
}

/// Returns the runtime that `GRANUM_SYCL` names, or else that of a oneAPI toolkit whose environment
/// variables are set. A toolkit without those variables is not used, because its libraries would
/// not find each other.
fn system_runtime() -> Result<Option<PathBuf>> {
    if let Some(named) = path_variable("GRANUM_SYCL")? {
        ensure!(named.is_file(), "GRANUM_SYCL is {}, which is not a file", named.display());
        return Ok(Some(named));
    }
    let toolkit = path_variable("ONEAPI_ROOT")?.map(|root| root.join("compiler/latest"));
    let compilers = [path_variable("CMPLR_ROOT")?, toolkit];
    Ok(compilers.iter().flatten().map(|root| root.join(RUNTIME)).find(|file| file.is_file()))
}
