//! Compiles the shim, which the library embeds. Without the `runtime` feature it does nothing.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

const LIBRARY: &str = "libsycl.so.9";
const OVERRIDE: &str = "GRANUM_SYCL";
const ROOT_VARIABLES: [&str; 4] = ["CMPLR_ROOT", "ONEAPI_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];
const ROOTS: [&str; 2] = ["/opt/intel/oneapi", "/usr/local"];
const FOLDERS: [&str; 2] = ["lib", "compiler/latest/lib"];

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rustc-env=SYCL_LIBRARY={LIBRARY}");
    if env::var_os("CARGO_FEATURE_RUNTIME").is_some()
        && let Err(message) = find_library().and_then(|library| compile(&library))
    {
        eprintln!("{message}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Finds the first SYCL runtime library whose headers are installed with it.
fn find_library() -> Result<PathBuf, String> {
    let candidates: Vec<_> = match setting(OVERRIDE) {
        Some(file) => vec![file],
        None => (ROOT_VARIABLES.into_iter().filter_map(setting))
            .chain(ROOTS.map(PathBuf::from))
            .flat_map(|root| FOLDERS.map(|folder| root.join(folder).join(LIBRARY)))
            .collect(),
    };
    let is_whole = |file: &Path| file.is_file() && headers(file).join("sycl/sycl.hpp").is_file();
    let found = candidates.iter().find(|file| is_whole(file));
    found.and_then(|file| path::absolute(file).ok()).ok_or_else(|| {
        format!(
            "{LIBRARY} with its headers in ../include was not found (tried {candidates:?}); \
             install oneAPI 2026 or PyPI's intel-sycl-rt, or set {OVERRIDE} to the library's file"
        )
    })
}

fn headers(library: &Path) -> PathBuf {
    library.with_file_name("../include")
}

fn compile(library: &Path) -> Result<(), String> {
    let compiler = setting("CXX").unwrap_or_else(|| "c++".into());
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let status = Command::new(&compiler)
        .args(["-std=c++17", "-O1", "-s", "-shared", "-fPIC", "-Wall", "-Wextra"])
        .args(["-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING", "-isystem"])
        .arg(headers(library))
        .arg("shim/shim.cpp")
        .arg(library)
        // With `-z now`, a symbol that the runtime lacks is an error when the shim is loaded,
        // instead of a crash on first use.
        .args(["-Wl,-z,now", "-o"])
        .arg(output.join("shim.so"))
        .status()
        .map_err(|error| format!("cannot run {compiler:?}: {error}; install g++, or set CXX"))?;
    if !status.success() {
        return Err(format!("{compiler:?} could not build the shim against {library:?}"));
    }
    let root = library.ancestors().nth(2).unwrap_or(library);
    println!("cargo::rustc-env=SYCL_BUILD_ROOT={}", root.display());
    println!("cargo::rerun-if-changed={}", library.display());
    Ok(())
}

fn setting(variable: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
