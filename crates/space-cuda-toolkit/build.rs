//! Fails in the cases where the build script of `cust` 0.3 would find no CUDA toolkit, with a
//! message that says which variable to set.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "CUDA_LIBRARY_PATH";
/// The variables that environment modules and conda set to a toolkit's folder. On Linux, `cust`
/// reads none of them, so they serve only to suggest a fix.
const HINTS: [&str; 4] = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CONDA_PREFIX"];

fn main() {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let named = env::var(VARIABLE).ok();
    let mut roots: Vec<_> = named.iter().flat_map(env::split_paths).collect();
    roots.extend(["/opt/cuda", "/usr/local/cuda"].map(PathBuf::from));
    let local = fs::read_dir("/usr/local").into_iter().flatten().flatten();
    let versioned = local.filter(|entry| entry.file_name().to_string_lossy().starts_with("cuda-"));
    roots.extend(versioned.map(|entry| entry.path()));

    let is_exempt = cfg!(windows) || env::var_os("DOCS_RS").is_some();
    if is_exempt || roots.iter().any(|root| is_toolkit(root)) {
        return;
    }
    let hint = HINTS
        .into_iter()
        .find(|hint| env::var_os(hint).is_some_and(|root| is_toolkit(Path::new(&root))));
    println!(
        "cargo::error=the `cuda` feature found no CUDA toolkit (tried {roots:?}); set {VARIABLE} to \
         the toolkit's folder{}",
        hint.map_or(String::new(), |hint| format!(": export {VARIABLE}=${hint}")),
    );
}

/// Whether `cust` accepts the folder as a CUDA toolkit.
fn is_toolkit(root: &Path) -> bool {
    root.join("lib64").is_dir() || root.join("targets/x86_64-linux/include/cuda.h").is_file()
}
