//! Runs a run-time compiler in a child process, so that the application can exit at any time.
//!
//! NVRTC crashes an application that exits while one of its threads is compiling, and it may take
//! more than 100 ms to notice a cancellation. The application therefore starts its own executable
//! again. In the child, a static constructor finds [`VARIABLE`] set, compiles one source, and exits
//! before `main` can run.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::process::{self, Command, Stdio};
use std::sync::OnceLock;

use crate::stack::BUILD_STACK;
use crate::{Compiler, CompilerVendor, RuntimeError};

/// The environment variable that marks a compiling child. It holds the compiler's name, the
/// parent's process ID, and the recipe from which the child constructs the compiler.
const VARIABLE: &str = "GRANUM_COMPILER_PROCESS";
const EXECUTABLE: &str = "/proc/self/exe";
/// The exit statuses of a child that has written an image and of a child that has written an error.
/// The values are unusual, because a shared library's constructor runs earlier and may exit with a
/// common status.
const COMPILED: i32 = 90;
const REFUSED: i32 = 91;

/// Declares a vendor's [`CompilerProcess`], and the static constructor that does the work in the
/// child. `$make` turns a recipe into a compiler.
#[doc(hidden)]
#[macro_export]
macro_rules! compiler_process {
    ($name:ident, $make:expr) => {
        static $name: $crate::CompilerProcess = $crate::CompilerProcess::new();
        #[cfg(target_os = "linux")]
        const _: () = {
            extern "C" fn start() {
                $name.start(start, $make);
            }

            // SAFETY: `.init_array` is an array of pointers to C functions that the loader calls,
            // and `START` is such a pointer. The priority 100 runs it before the application's own
            // constructors.
            #[unsafe(link_section = ".init_array.00100")]
            #[used]
            static START: extern "C" fn() = start;
        };
    };
}

/// Runs one vendor's compiler in child processes.
#[derive(Debug, Default)]
pub struct CompilerProcess {
    /// The address of the static constructor, once it has run.
    constructor: OnceLock<usize>,
}

impl CompilerProcess {
    /// Returns a value whose static constructor has not run yet.
    pub const fn new() -> Self {
        Self { constructor: OnceLock::new() }
    }

    /// The body of the static constructor. In a child that was started to compile, it compiles and
    /// exits. In any other process, it returns.
    #[cfg(target_os = "linux")]
    pub fn start<V: CompilerVendor>(
        &self,
        constructor: extern "C" fn(),
        make: fn(&str) -> Option<Compiler<V>>,
    ) {
        use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};

        let request = env::var(VARIABLE).unwrap_or_default();
        let Some(request) = request.strip_prefix(V::NAME) else {
            self.constructor.get_or_init(|| constructor as usize);
            return;
        };
        // A shared library that the compiler opens may contain another copy of Granum, which must
        // not serve the request.
        if is_in_executable(constructor as usize) == Some(false) {
            return;
        }
        _ = set_parent_process_death_signal(Some(Signal::KILL));
        // If the parent has already exited, no signal will come. The parent's ID then differs from
        // the one in the request.
        let recipe = request.strip_prefix(&format!("{} ", Pid::as_raw(getppid())));
        let status = recipe.and_then(make).and_then(|compiler| serve(&compiler).ok());
        process::exit(status.unwrap_or(1));
    }

    /// Compiles `source` in a child, with the compiler that has this identity and recipe. Returns
    /// `None` if no child can do so, for example because Granum is part of a shared library.
    pub(crate) fn compile<V: CompilerVendor>(
        &self,
        identity: &str,
        recipe: &str,
        source: &str,
    ) -> Option<Result<Vec<u8>, RuntimeError>> {
        if !is_in_executable(*self.constructor.get()?)? {
            return None;
        }
        // An anonymous file carries both the request and the answer. The standard output cannot,
        // because the compiler may print to it.
        let mut file = tempfile::tempfile().ok()?;
        file.write_all(format!("{identity}\0{source}").as_bytes()).ok()?;
        let status = Command::new(EXECUTABLE)
            .env(VARIABLE, format!("{}{} {recipe}", V::NAME, process::id()))
            .stdin(file.try_clone().ok()?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .ok()?;
        let answer = read_all(&mut file).ok()?;
        match status.code() {
            Some(COMPILED) => Some(Ok(answer)),
            Some(REFUSED) => Some(Err(RuntimeError::new(String::from_utf8_lossy(&answer)))),
            Some(_) => None,
            None => Some(Err(RuntimeError::new(format_args!("{} ended with {status}", V::NAME)))),
        }
    }
}

/// Replaces the request in the file behind the standard input with the answer, and returns the exit
/// status.
#[cfg(target_os = "linux")]
fn serve<V: CompilerVendor>(compiler: &Compiler<V>) -> io::Result<i32> {
    use std::os::fd::AsFd;

    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let request = String::from_utf8(read_all(&mut file)?).map_err(io::Error::other)?;
    // The parent may have changed its environment, in which case this process could find a
    // different compiler.
    let identity = compiler.identity().map_err(io::Error::other)? + "\0";
    let source = request.strip_prefix(&identity).ok_or(io::ErrorKind::InvalidInput)?;
    let (answer, status) = match stacker::grow(BUILD_STACK, || compiler.compile(source)) {
        Ok(image) => (image, COMPILED),
        Err(error) => (error.to_string().into_bytes(), REFUSED),
    };
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&answer).map(|()| status)
}

fn read_all(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// Returns whether `address` belongs to the executable, as opposed to a shared library. If the
/// constructor is not in the executable, starting the executable would run the whole application
/// again.
fn is_in_executable(address: usize) -> Option<bool> {
    let executable = fs::read_link(EXECUTABLE).ok()?;
    let maps = fs::read("/proc/self/maps").ok()?;
    let holds = |line: &&str| {
        let bounds = line.split(['-', ' ']).map(|bound| usize::from_str_radix(bound, 16));
        matches!(bounds.take(2).collect::<Vec<_>>()[..], [Ok(start), Ok(end)] if (start..end).contains(&address))
    };
    let maps = String::from_utf8_lossy(&maps);
    let mapping = maps.lines().find(holds)?;
    Some(mapping[mapping.find('/')?..] == executable.to_string_lossy())
}
