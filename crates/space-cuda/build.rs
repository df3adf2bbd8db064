//! This script exists only for its dependency on `space-cuda-toolkit`. Cargo first runs the jobs
//! that most other jobs wait for, so the dependency makes it run that crate's check for a toolkit
//! before the build script of `cust`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
