//! Builds a GPU kernel as a shared library for the CPU, and loads that library.
//!
//! Each GPU thread becomes a *fiber*: a coroutine with its own stack, which `fibers.c` schedules.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;
use std::sync::OnceLock;

use space_device::{Library, RuntimeError};
use tempfile::{NamedTempFile, TempDir};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The C header that declares the interface between a kernel and the fiber scheduler.
pub const FIBERS_HEADER: &str = include_str!("fibers.h");

/// The function that runs a kernel to completion. It takes a pointer to the kernel's parameter, the
/// number of groups, the size of a group (at most 1,024) and the number of lanes in a wavefront (a
/// CUDA warp). The scheduler's state is static, so only one thread at a time may call the function
/// of a given library.
pub type Run = unsafe extern "C" fn(*const u64, u32, u32, u32);

/// A temporary folder in which compilers and other tools are run.
#[derive(Debug)]
pub struct Workshop(TempDir);

impl Workshop {
    /// Creates an empty folder.
    ///
    /// # Errors
    ///
    /// Fails if the temporary folder cannot be created.
    pub fn new() -> Result<Self> {
        TempDir::new().map(Self).map_err(RuntimeError::new)
    }

    /// Writes a file into the folder.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.0.path().join(name), bytes).map_err(RuntimeError::new)
    }

    /// Runs a program in the folder, and returns its standard output. `arguments` is split at
    /// spaces.
    ///
    /// # Errors
    ///
    /// Fails if the program cannot be started, exits with a failure, or prints invalid UTF-8. After
    /// a failing exit, the error contains the program's standard error.
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &str) -> Result<String> {
        let name = program.as_ref().display();
        let output =
            Command::new(&program).args(arguments.split(' ')).current_dir(&self.0).output();
        let output = output
            .map_err(|error| RuntimeError::new(format_args!("cannot run {name}: {error}")))?;
        if !output.status.success() {
            let complaints = String::from_utf8_lossy(&output.stderr);
            return Err(RuntimeError::new(format_args!("{name} failed: {complaints}")));
        }
        String::from_utf8(output.stdout).map_err(RuntimeError::new)
    }

    /// Links the folder's `kernel.o` with `support`, and returns the bytes of the shared library.
    ///
    /// # Errors
    ///
    /// Fails if `cc` cannot compile the support code or link the library, as when a symbol is
    /// undefined, or if a file cannot be written or read.
    pub fn link(&self, support: &Support) -> Result<Vec<u8>> {
        let object = support.object.get_or_init(|| {
            self.write("support.c", support.source())?;
            self.run("cc", "-O2 -fPIC -fvisibility=hidden -fcf-protection=none -c support.c")?;
            self.read("support.o")
        });
        self.write("support.o", object.as_ref().map_err(Clone::clone)?)?;
        self.run("cc", "-shared -Wl,-z,defs kernel.o support.o -lm -o kernel.so")?;
        self.read("kernel.so")
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.0.path().join(name)).map_err(RuntimeError::new)
    }
}

/// The C code that is linked into every kernel. It is compiled only once.
#[derive(Debug)]
pub struct Support {
    own: &'static str,
    object: OnceLock<Result<Vec<u8>>>,
}

impl Support {
    /// Creates support code that consists of the fiber scheduler followed by `own`, the stand-in's
    /// own C source.
    pub const fn new(own: &'static str) -> Self {
        Self { own, object: OnceLock::new() }
    }

    /// Returns the complete C source.
    pub fn source(&self) -> String {
        [FIBERS_HEADER, include_str!("fibers.c"), self.own].concat()
    }
}

/// Loads a kernel's shared library from its bytes, and returns it with the function that runs the
/// kernel.
///
/// # Errors
///
/// Fails if the bytes cannot be written to a temporary file, or that file cannot be loaded or lacks
/// the symbol `stand_in_run`.
///
/// # Safety
///
/// `image` must have been returned by [`Workshop::link`], and must not run any code when it is
/// loaded.
pub unsafe fn open_kernel(image: &[u8]) -> Result<(Library, Run)> {
    let file = NamedTempFile::new().map_err(RuntimeError::new)?;
    fs::write(&file, image).map_err(RuntimeError::new)?;
    // SAFETY: the caller guarantees that loading the image runs no code, and that `link` built it.
    // It therefore contains `fibers.c`, which defines `stand_in_run` with the signature of `Run`.
    unsafe {
        let library = Library::open(file.path())?;
        library.function("stand_in_run").map(|run| (library, run))
    }
}
