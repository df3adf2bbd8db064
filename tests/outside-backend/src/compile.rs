//! Compiles a kernel to a shared library with the system's `g++`, and loads that library.

use std::process::Command;
use std::{env, fs, io};

use space_device::{Library, RuntimeError};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The entry point in `entry.hpp`, which takes the kernel's parameter and the number of groups.
pub(crate) type Kernel = unsafe extern "C" fn(*const u64, u64);

const COMPILER: &str = "g++";
const OPTIONS: &[&str] = &[
    // Granum's generated source requires the next three options.
    "-std=c++17",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-O3",
    "-march=native",
    // GCC 12 loads the wrong elements when it vectorises conditional loads that have gaps between them.
    "-fno-tree-loop-if-convert",
    "-fno-math-errno",
    "-fopenmp",
    "-fPIC",
    "-shared",
    "-w",
];
/// The length of the random part of a library's file name. Given a path that it has seen before,
/// the dynamic loader returns the library that it loaded then, so names must never repeat.
const RANDOM_LETTERS: usize = 20;

/// Identifies the compiler by its options and its predefined macros. The macros reveal its version,
/// and what `-march=native` means on this machine.
pub(crate) fn identity() -> Result<String> {
    let macros = run(compiler().args(["-dM", "-E", "-x", "c++", "/dev/null"]))?;
    let mut macros: Vec<_> = macros.lines().collect();
    macros.sort_unstable();
    Ok(format!("{OPTIONS:?} {macros:?}"))
}

/// Compiles a kernel, and returns the bytes of the shared library.
pub(crate) fn compile(source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(file_error)?;
    fs::write(folder.path().join("kernel.cpp"), source).map_err(file_error)?;
    run(compiler().args(["kernel.cpp", "-o", "kernel.so"]).current_dir(&folder))?;
    fs::read(folder.path().join("kernel.so")).map_err(file_error)
}

/// Loads a shared library for the rest of the program, and returns its entry point.
///
/// # Safety
///
/// `image` must have been returned by [`compile`].
pub(crate) unsafe fn load(image: &[u8], entry_point: &str) -> Result<Kernel> {
    let file =
        tempfile::Builder::new().rand_bytes(RANDOM_LETTERS).tempfile().map_err(file_error)?;
    fs::write(&file, image).map_err(file_error)?;
    // SAFETY: the caller guarantees that the library is a compiled kernel. So it is safe to load,
    // and its entry point is the function in `entry.hpp`, whose type is `Kernel`.
    unsafe { Library::open(file.path())?.function(entry_point) }
}

fn compiler() -> Command {
    let mut command = Command::new(COMPILER);
    command.args(OPTIONS);
    command
}

/// Runs the compiler, and returns its standard output. If it fails, the error holds its log.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| {
        RuntimeError::new(format_args!("cannot run {COMPILER}: {error}"))
            .with_advice("install GCC's C++ compiler")
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(RuntimeError::new(format_args!(
            "{COMPILER} failed ({}): {log}",
            output.status
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn file_error(error: io::Error) -> RuntimeError {
    RuntimeError::new(format_args!("cannot use a file in {}: {error}", env::temp_dir().display()))
}
