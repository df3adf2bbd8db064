//! Compiles a kernel to a shared library with the system's `g++`, and loads that.

use std::process::Command;
use std::{env, fs, io};

use space_device::{Library, RuntimeError};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The function of `entry.hpp`, which takes the kernel's parameter and the number of groups.
pub(crate) type Kernel = unsafe extern "C" fn(*const u64, u64);

const COMPILER: &str = "g++";
const OPTIONS: &[&str] = &[
    // Granum's source needs these three.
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
/// The loader takes a file name that it has seen for the same library, so names must never repeat.
const RANDOM_LETTERS: usize = 20;

/// The options, and the predefined macros, which tell the compiler's version and what `native` means here.
pub(crate) fn identity() -> Result<String> {
    let macros = run(compiler().args(["-dM", "-E", "-x", "c++", "/dev/null"]))?;
    let mut macros: Vec<_> = macros.lines().collect();
    macros.sort_unstable();
    Ok(format!("{OPTIONS:?} {macros:?}"))
}

/// The bytes of the shared library.
pub(crate) fn compile(source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(file_error)?;
    fs::write(folder.path().join("kernel.cpp"), source).map_err(file_error)?;
    run(compiler().args(["kernel.cpp", "-o", "kernel.so"]).current_dir(&folder))?;
    fs::read(folder.path().join("kernel.so")).map_err(file_error)
}

/// Opens a library for the rest of the program, and finds its kernel.
///
/// # Safety
///
/// [`compile`] gave the image.
pub(crate) unsafe fn load(image: &[u8], entry_point: &str) -> Result<Kernel> {
    let file =
        tempfile::Builder::new().rand_bytes(RANDOM_LETTERS).tempfile().map_err(file_error)?;
    fs::write(&file, image).map_err(file_error)?;
    // SAFETY: the library is a kernel, whose entry point has this type.
    unsafe { Library::open(file.path())?.function(entry_point) }
}

fn compiler() -> Command {
    let mut command = Command::new(COMPILER);
    command.args(OPTIONS);
    command
}

/// What the compiler prints. An error holds its log.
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
