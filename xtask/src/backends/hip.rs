//! Sets up HIP. It needs AMD's runtime and its run-time compiler, hipRTC. The stand-in of
//! `tests/hip-stand-in` takes the place of an AMD GPU, and needs LLVM's tools.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::Backend;
use crate::environment::Environment;
use crate::install::{self, conda};
use crate::suite::{Configuration, Suite};
use crate::workspace::{Workspace, path_variable};

/// The LLVM tools have the version that this hipRTC is built on, so they can read its bitcode.
const PACKAGES: &[&str] = &["hip-runtime-amd=6.3.3", "llvm-tools=19.1.7"];
const RUNTIME: &str = "lib/libamdhip64.so.6";
const HIPRTC: &str = "lib/libhiprtc.so.6";

/// A folder with the two files that the build script of `hip-runtime-sys` expects in a ROCm
/// installation. The script does not read the header, so that file is empty.
const FOR_BUILD: &str = "for-build";
const HEADER: &str = "include/hip/hip_runtime_api.h";
const RUNTIME_FOR_LINKER: &str = "lib/libamdhip64.so";

const STAND_IN: &str = "libgranum_hip_stand_in.so";
const STAND_IN_SOURCES: [&str; 2] = ["tests/hip-stand-in", "tests/stand-in-parts"];
/// The file that holds a hash of the sources from which the stand-in was built.
const STAND_IN_STAMP: &str = "stand-in.digest";

const RUNTIME_VARIABLE: &str = "GRANUM_HIP_RUNTIME";
const HIPRTC_VARIABLE: &str = "GRANUM_HIPRTC";
const DEVICES_VARIABLE: &str = "GRANUM_HIP_STAND_IN";

pub(super) struct Hip;

impl Backend for Hip {
    fn name(&self) -> &'static str {
        "hip"
    }

    fn suites(&self) -> &'static [Suite] {
        &[Suite { name: "hip", needs_gpu: false }]
    }

    fn configurations(&self, folder: &Path, environment: &Environment) -> Vec<Configuration> {
        let configuration = |label, architecture, tests| {
            let mut environment = environment.clone();
            use_stand_in(folder, &mut environment);
            environment.set(DEVICES_VARIABLE, architecture);
            Configuration { label, environment, tests, is_thorough_only: false }
        };
        let random = |label, tests| {
            let mut random = configuration(label, "gfx90a", tests);
            random.environment.set("GRANUM_TUNE", "random");
            Configuration { is_thorough_only: true, ..random }
        };
        vec![
            configuration("stand-in for gfx90a, 64 lanes", "gfx90a", ""),
            // Random schedules compile each kernel again, so only the modules that test loops and
            // teams use them.
            random("stand-in for gfx90a, random schedules of kernels", "kernels::"),
            random("stand-in for gfx90a, random schedules of teams", "patterns::team"),
            Configuration {
                is_thorough_only: true,
                ..configuration("stand-in for gfx1100, 32 lanes, patterns", "gfx1100", "patterns::")
            },
            configuration("stand-in for gfx1100, driver only", "gfx1100", "driver::"),
            configuration("stand-in for gfx942, driver only", "gfx942", "driver::"),
        ]
    }

    fn install(&self, shell: &Shell, folder: &Path) -> Result<()> {
        let runtime = toolkit(folder).install(shell)?;
        eprintln!("hip: the runtime is {}", runtime.display());
        // The runtime is copied to a separate folder, because the conda prefix would also expose
        // its own C++ runtime to the linker.
        install::copy(shell, &runtime, &folder.join(FOR_BUILD).join(RUNTIME_FOR_LINKER))?;
        shell.write_file(folder.join(FOR_BUILD).join(HEADER), "")?;

        if !has_current_stand_in(folder)? {
            let digest = stand_in_digest()?;
            cmd!(shell, "cargo build --package granum-hip-stand-in").run()?;
            let built = Workspace::open()?.target.join("debug").join(STAND_IN);
            install::copy(shell, &built, &folder.join(STAND_IN))?;
            shell.write_file(folder.join(STAND_IN_STAMP), digest)?;
        }
        eprintln!("hip: the stand-in is {}", folder.join(STAND_IN).display());
        Ok(())
    }

    fn configure(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        let toolkit = toolkit(folder);
        toolkit.installed().with_context(|| format!("{RUNTIME} is missing"))?;
        ensure!(has_current_stand_in(folder)?, "the stand-in is missing or out of date");
        environment.set("GRANUM_HIP_STAND_IN_TOOLKIT", &toolkit.folder);

        let system_rocm = has_system_rocm()?;
        if !system_rocm {
            environment.set("HIP_PATH", folder.join(FOR_BUILD));
        }
        if std::env::var_os(DEVICES_VARIABLE).is_some() {
            use_stand_in(folder, environment);
        } else if path_variable(RUNTIME_VARIABLE)?.is_none() {
            if !Path::new("/dev/kfd").exists() {
                use_stand_in(folder, environment);
                environment.set(DEVICES_VARIABLE, "gfx90a");
            } else if !system_rocm {
                use_toolkit(folder, environment);
            }
        }
        Ok(())
    }

    fn hide_devices(&self, folder: &Path, environment: &mut Environment) -> Result<()> {
        use_toolkit(folder, environment);
        environment.set("HIP_VISIBLE_DEVICES", "-1");
        Ok(())
    }

    fn bundle(&self, shell: &Shell, folder: &Path, bundle: &Path) -> Result<()> {
        let installed = folder.join(STAND_IN);
        let stripped = bundle.join(STAND_IN);
        Ok(cmd!(shell, "strip -o {stripped} {installed}").quiet().run()?)
    }
}

fn toolkit(folder: &Path) -> conda::Prefix {
    conda::Prefix { folder: folder.join("rocm"), packages: PACKAGES, wanted: RUNTIME.into() }
}

fn use_toolkit(folder: &Path, environment: &mut Environment) {
    environment.set(RUNTIME_VARIABLE, toolkit(folder).folder.join(RUNTIME));
    environment.set(HIPRTC_VARIABLE, toolkit(folder).folder.join(HIPRTC));
}

fn use_stand_in(folder: &Path, environment: &mut Environment) {
    environment.set(RUNTIME_VARIABLE, folder.join(STAND_IN));
    environment.set(HIPRTC_VARIABLE, folder.join(STAND_IN));
}

/// Whether the system has a ROCm installation against which `hip-runtime-sys` can build.
fn has_system_rocm() -> Result<bool> {
    let roots = [path_variable("HIP_PATH")?, path_variable("ROCM_PATH")?, Some("/opt/rocm".into())];
    let is_whole = |root: PathBuf| root.join(HEADER).is_file() && root.join(RUNTIME).is_file();
    Ok(roots.into_iter().flatten().any(is_whole))
}

fn has_current_stand_in(folder: &Path) -> Result<bool> {
    let stamp = fs::read_to_string(folder.join(STAND_IN_STAMP)).ok();
    Ok(stamp == Some(stand_in_digest()?) && folder.join(STAND_IN).is_file())
}

/// Hashes the sources of the stand-in. The Granum crates that it depends on are left out, because a
/// C ABI separates its copy of them from the copy in the tests.
fn stand_in_digest() -> Result<String> {
    let Workspace { root, shell, .. } = Workspace::open()?;
    let mut pending = Vec::from(STAND_IN_SOURCES.map(|sources| root.join(sources)));
    let mut hasher = DefaultHasher::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(shell.read_dir(path)?);
        } else {
            shell.read_binary_file(path)?.hash(&mut hasher);
        }
    }
    Ok(format!("{:016x}", hasher.finish()))
}
