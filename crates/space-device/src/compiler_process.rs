//! Runs a run-time compiler in a process of its own, so that the program can exit at any time.
//!
//! NVRTC crashes a program that exits while one of its threads compiles, and it may take more than
//! 100 ms to notice that it is cancelled. So the program's own executable is started again, and a
//! constructor that finds [`VARIABLE`] set compiles one source and exits before `main` can run.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::process::{self, Command, Stdio};
use std::sync::OnceLock;

use crate::cache::BUILD_STACK;
use crate::{Compiler, CompilerVendor, RuntimeError};

/// Has the compiler's name, the program's process id and the recipe, in the environment of such a process.
const VARIABLE: &str = "GRANUM_COMPILER_PROCESS";
const EXECUTABLE: &str = "/proc/self/exe";
/// The status of a process that has written an image, and of one that has written an error. They are
/// unusual ones, since a shared library's constructor runs earlier and may exit with a usual one.
const COMPILED: i32 = 90;
const REFUSED: i32 = 91;

/// Declares a vendor's [`CompilerProcess`], with the constructor that serves it. `$make` gives the
/// compiler of a recipe.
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

            // SAFETY: the section is a list of such functions. The number runs this one before
            // the program's own constructors.
            #[unsafe(link_section = ".init_array.00100")]
            #[used]
            static START: extern "C" fn() = start;
        };
    };
}

/// The means to compile in another process, with one vendor's compiler.
#[derive(Debug, Default)]
pub struct CompilerProcess {
    /// The address of the constructor, if that has run.
    constructor: OnceLock<usize>,
}

impl CompilerProcess {
    /// One whose constructor has not run.
    pub const fn new() -> Self {
        Self { constructor: OnceLock::new() }
    }

    /// The constructor. It returns unless this process was started to compile.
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
        // A library that the compiler opens may have its own copy of Granum.
        if is_in_executable(constructor as usize) == Some(false) {
            return;
        }
        _ = set_parent_process_death_signal(Some(Signal::KILL));
        // No signal comes if the program has exited already, and then the parent is another process.
        let recipe = request.strip_prefix(&format!("{} ", Pid::as_raw(getppid())));
        let status = recipe.and_then(make).and_then(|compiler| serve(&compiler).ok());
        process::exit(status.unwrap_or(1));
    }

    /// What a compiler with this identity and recipe makes of a source. It is `None` if no process
    /// can be started, as when Granum is part of a shared library.
    pub(crate) fn compile<V: CompilerVendor>(
        &self,
        identity: &str,
        recipe: &str,
        source: &str,
    ) -> Option<Result<Vec<u8>, RuntimeError>> {
        if !is_in_executable(*self.constructor.get()?)? {
            return None;
        }
        // One nameless file carries the request and the answer, since a compiler may print.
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

/// Replaces the request in the standard input with its answer, and gives the status to exit with.
#[cfg(target_os = "linux")]
fn serve<V: CompilerVendor>(compiler: &Compiler<V>) -> io::Result<i32> {
    use std::os::fd::AsFd;

    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let request = String::from_utf8(read_all(&mut file)?).map_err(io::Error::other)?;
    // The program may have changed its environment, so that this process finds another compiler.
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

/// Whether code lies in the executable. Starting that would otherwise run the whole program again.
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
