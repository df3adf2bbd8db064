//! Installs and configures what the `mpi` features need: an MPI implementation, and libclang, with
//! which the `mpi` crate generates its bindings.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::environment::Environment;
use crate::install::{apt, loader};
use crate::report::Report;
use crate::workspace::Workspace;
use crate::{bindings, libtest};

/// The name of the Cargo feature, and of the folder under `.runtimes/`.
pub(crate) const NAME: &str = "mpi";

const PACKAGES: &[&str] = &["libopenmpi-dev", "libopenmpi3", "openmpi-bin", "openmpi-common"];
const VERSION: &str = "4.1.*";

/// The variables that relocate Debian's Open MPI, each with the folder that it must name, relative
/// to where the packages are unpacked.
const PLACES: [(&str, &str); 8] = [
    ("OPAL_PREFIX", "usr"),
    ("OPAL_DATADIR", "usr/share"),
    ("OPAL_SYSCONFDIR", "etc/openmpi"),
    ("OPAL_INCLUDEDIR", "usr/lib/x86_64-linux-gnu/openmpi/include"),
    ("OPAL_LIBDIR", "usr/lib/x86_64-linux-gnu/openmpi/lib"),
    ("OPAL_PKGLIBDIR", "usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3"),
    ("PMIX_PREFIX", "usr/lib/x86_64-linux-gnu/pmix2"),
    ("PMIX_MCA_mca_base_component_path", "usr/lib/x86_64-linux-gnu/pmix2/lib/pmix"),
];

pub(crate) fn install(workspace: &Workspace) -> Result<()> {
    bindings::libclang(workspace).install(&workspace.shell)?;
    let compiler = match system_compiler() {
        Some(compiler) => compiler,
        None => {
            let compiler = root(workspace).install(&workspace.shell)?;
            // Debian creates the `mpirun` link during installation, and unpacking does not.
            let launcher = compiler.with_file_name("mpirun");
            cmd!(workspace.shell, "ln -sf orterun {launcher}").quiet().run()?;
            // This OpenCL loader is a dependency of hwloc. On the library search path, it would
            // shadow the loader of the SYCL runtime.
            let opencl = root(workspace).folder.join("usr/lib/x86_64-linux-gnu/libOpenCL.so.1");
            workspace.shell.remove_path(opencl)?;
            compiler
        }
    };
    eprintln!("mpi: the compiler is {}", compiler.display());
    Ok(())
}

/// Adds the variables that the build and `mpirun` need to `environment`.
pub(crate) fn configure(workspace: &Workspace, environment: &mut Environment) -> Result<()> {
    let missing = || format!("MPI is not ready (run `cargo xtask setup {NAME}`)");
    environment
        .set("LIBCLANG_PATH", bindings::libclang(workspace).installed().with_context(missing)?);
    let headers = cmd!(workspace.shell, "c++ -print-file-name=include").read()?;
    environment.set("BINDGEN_EXTRA_CLANG_ARGS", format!("-isystem {headers}"));
    // hwloc's OpenCL plugin would load the system's OpenCL loader into each rank, in place of the
    // loader of the SYCL runtime.
    environment.set("HWLOC_PLUGINS_BLACKLIST", "hwloc_opencl");
    if system_compiler().is_some() {
        return Ok(());
    }
    let root = root(workspace);
    environment.set("MPICC", root.installed().with_context(missing)?);
    for (variable, place) in PLACES.map(|(variable, place)| (variable, root.folder.join(place))) {
        if place.is_dir() {
            environment.set(variable, place);
        }
    }
    // An InfiniBand plugin fails to load without a link that only a real installation creates, so
    // its error is hidden.
    environment.set("OMPI_MCA_mca_base_component_show_load_errors", "0");
    environment.append("PATH", &root.folder.join("usr/bin"))?;
    environment.append(loader::SEARCH_PATH, &root.folder.join("lib/x86_64-linux-gnu"))?;
    environment.append(loader::SEARCH_PATH, &root.folder.join("usr/lib/x86_64-linux-gnu"))
}

/// Runs the tests that start MPI ranks, one test at a time, on each backend that needs no GPU.
pub(crate) fn test(workspace: &Workspace, environment: &Environment, report: &mut Report) {
    for part in ["views", "matrix", "solve"] {
        let command = workspace.test_all_features(environment).arg(format!("--test=mpi_{part}"));
        let flags = ["--", "--include-ignored", "--test-threads=1", "--skip=cuda::"];
        report.tests(&format!("mpi, {part}"), || libtest::run(command.args(flags)));
    }
}

fn root(workspace: &Workspace) -> apt::Root {
    apt::Root {
        folder: workspace.runtimes().join(NAME),
        packages: PACKAGES,
        version: VERSION,
        wanted: "usr/bin/mpicc.openmpi".into(),
    }
}

fn system_compiler() -> Option<PathBuf> {
    let folders = Environment::default().search_path("PATH");
    folders.iter().map(|folder| folder.join("mpicc")).find(|file| file.is_file())
}
