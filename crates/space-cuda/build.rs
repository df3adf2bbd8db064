//! This script does nothing. Its dependency on `space-cuda-toolkit` makes Cargo run that crate's
//! check before cust's build script, because Cargo first runs the job that most others wait for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
