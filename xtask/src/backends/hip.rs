//! HIP needs AMD's runtime and hipRTC and, in place of an AMD GPU, the stand-in with LLVM's tools.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::Backend;
use crate::environment::Environment;
use crate::install::{self, conda};
use crate::suite::{Suite, Variant};
use crate::workspace::{Workspace, path_variable};

/// The tools are those of the LLVM that this hipRTC is built on, and so read its bitcode.
const PACKAGES: &[&str] = &["hip-runtime-amd=6.3.3", "llvm-tools=19.1.7"];
const RUNTIME: &str = "lib/libamdhip64.so.6";
const HIPRTC: &str = "lib/libhiprtc.so.6";

/// What the build script of `hip-runtime-sys` wants of a ROCm. It reads nothing of the header.
const FOR_BUILD: &str = "for-build";
const HEADER: &str = "include/hip/hip_runtime_api.h";
const RUNTIME_FOR_LINKER: &str = "lib/libamdhip64.so";

const STAND_IN: &str = "libgranum_hip_stand_in.so";
const STAND_IN_SOURCES: [&str; 2] = ["tests/hip-stand-in", "tests/stand-in-parts"];
/// Holds the digest of the sources that the stand-in was built from.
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

    fn variants(&self, folder: &Path, environment: &Environment) -> Vec<Variant> {
        let variant = |label, architecture, tests| {
            let mut environment = environment.clone();
            use_stand_in(folder, &mut environment);
            environment.set(DEVICES_VARIABLE, architecture);
            Variant { label, environment, tests, is_extra: false }
        };
        let random = |label, tests| {
            let mut random = variant(label, "gfx90a", tests);
            random.environment.set("GRANUM_TUNE", "random");
            Variant { is_extra: true, ..random }
        };
        vec![
            variant("stand-in for gfx90a, 64 lanes", "gfx90a", ""),
            // Each kernel compiles once more, so these are the modules with the loops and the teams.
            random("stand-in for gfx90a, random schedules of kernels", "kernels::"),
            random("stand-in for gfx90a, random schedules of teams", "patterns::team"),
            Variant {
                is_extra: true,
                ..variant("stand-in for gfx1100, 32 lanes, patterns", "gfx1100", "patterns::")
            },
            variant("stand-in for gfx1100, driver only", "gfx1100", "driver::"),
            variant("stand-in for gfx942, driver only", "gfx942", "driver::"),
        ]
    }

    fn install(&self, shell: &Shell, folder: &Path) -> Result<()> {
        let runtime = toolkit(folder).install(shell)?;
        eprintln!("hip: the runtime is {}", runtime.display());
        // The prefix itself would show the linker its own C++ runtime too.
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

/// Whether `hip-runtime-sys` builds without our help.
fn has_system_rocm() -> Result<bool> {
    let roots = [path_variable("HIP_PATH")?, path_variable("ROCM_PATH")?, Some("/opt/rocm".into())];
    let is_whole = |root: PathBuf| root.join(HEADER).is_file() && root.join(RUNTIME).is_file();
    Ok(roots.into_iter().flatten().any(is_whole))
}

fn has_current_stand_in(folder: &Path) -> Result<bool> {
    let stamp = fs::read_to_string(folder.join(STAND_IN_STAMP)).ok();
    Ok(stamp == Some(stand_in_digest()?) && folder.join(STAND_IN).is_file())
}

/// The crates below the stand-in are left out: a C ABI separates its copy of them from the tests'.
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
