//! Compiles kernels by running clang, once for each kernel.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs, io, path};

use space_device::RuntimeError;

use crate::installation::ADVICE;
use crate::nvidia::LIBDEVICE;
use crate::target::{Target, cpu_level};

const VARIABLE: &str = "GRANUM_OMPTARGET_CLANG";
const CPU_TRIPLE: &str = "x86_64-pc-linux-gnu";

const OPTIONS: &[&str] = &[
    "-std=c++17",
    "-O3",
    "-w",
    "-nostdinc",
    "-fno-exceptions",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fPIC",
    "-shared",
    "-Wl,-Bsymbolic",
    "-fopenmp",
    "-fopenmp-version=51",
    // Regions get no host version, so they can never fall back to the host.
    "-fopenmp-offload-mandatory",
];

/// Compiles source with `target` regions to a shared library that holds their device image.
pub(crate) struct Clang {
    program: PathBuf,
    options: Vec<OsString>,
    identity: String,
}

impl Clang {
    /// Finds the clang that belongs to the same installation as the file `libomptarget`, unless
    /// `GRANUM_OMPTARGET_CLANG` names another, and chooses its options for `target`.
    pub(crate) fn find(libomptarget: &Path, target: &Target) -> Result<Self, RuntimeError> {
        let candidates: Vec<_> = match env::var_os(VARIABLE).filter(|file| !file.is_empty()) {
            Some(file) => path::absolute(file).into_iter().collect(),
            None => (libomptarget.ancestors().skip(2).take(2))
                .map(|root| root.join("bin/clang-19"))
                .chain([PathBuf::from("/usr/bin/clang-19")])
                .collect(),
        };
        let program = candidates.iter().find(|file| file.is_file()).cloned().ok_or_else(|| {
            RuntimeError::new(format_args!("clang was not found (tried {candidates:?})"))
                .with_advice(format_args!("{ADVICE}, or set {VARIABLE} to the program's file"))
        })?;

        let mut options: Vec<_> = OPTIONS.iter().map(OsString::from).collect();
        let mut builds = fingerprint(&program);
        match target {
            Target::Cpu => {
                let mut folder = OsString::from("-L");
                folder.push(libomptarget.with_file_name("."));
                options.extend([
                    format!("-fopenmp-targets={CPU_TRIPLE}").into(),
                    format!("-Xopenmp-target={CPU_TRIPLE}").into(),
                    format!("-march={}", cpu_level()).into(),
                    // libomptarget's x86-64 plugin opens each image with global symbol visibility,
                    // and that must not expose LLVM's symbols to other compilers in the process.
                    // clang passes only `-l` options on to the link of the image, so naming
                    // libomptarget by its path keeps it out of the image.
                    libomptarget.into(),
                    folder,
                ]);
                options.extend(["-nodefaultlibs", "-lomp", "-lm", "-lc"].map(OsString::from));
            }
            Target::Nvidia { architecture, toolkit, .. } => {
                let mut cuda_path = OsString::from("--cuda-path=");
                cuda_path.push(toolkit);
                options.extend([
                    format!("--offload-arch={architecture}").into(),
                    cuda_path,
                    // libomptarget 19 rejects machine code from CUDA 13 unless it has generated
                    // that code itself, so the image holds bitcode.
                    "-fopenmp-target-jit".into(),
                    // This mode is valid because no thread takes the address of another thread's
                    // variable.
                    "-fopenmp-cuda-mode".into(),
                    "-fopenmp-assume-no-thread-state".into(),
                    "-fopenmp-assume-no-nested-parallelism".into(),
                ]);
                builds += &fingerprint(&toolkit.join(LIBDEVICE));
            }
        }
        let identity = format!("clang {builds}{options:?}");
        Ok(Self { program, options, identity })
    }

    /// A string that identifies the compiler's build and its options, for the kernel cache.
    pub(crate) fn identity(&self) -> &str {
        &self.identity
    }

    /// Compiles a translation unit, and returns the bytes of the shared library. If clang fails,
    /// the error holds its log.
    pub(crate) fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError> {
        let failed = |error: io::Error| {
            RuntimeError::new(format_args!("cannot use a temporary folder for clang: {error}"))
        };
        let folder = tempfile::Builder::new().prefix("granum-").tempdir().map_err(failed)?;
        let [input, output] = ["kernel.cpp", "kernel.so"].map(|name| folder.path().join(name));
        fs::write(&input, source).map_err(failed)?;
        // libomptarget identifies a region by the name of its function, so each kernel's function
        // gets a unique name from a hash of the source.
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        let mut command = with_large_stack(&self.program);
        command
            .env("TMPDIR", folder.path())
            .arg(format!("-Dgranum_region=granum_{:016x}", hasher.finish()))
            .args([input.as_path(), Path::new("-o"), &output])
            .args(&self.options);
        run(&self.program, &mut command)?;
        fs::read(output).map_err(failed)
    }
}

/// Returns a command that runs `program` with a stack of 256 MiB, if the system's hard limit allows
/// that. clang's OpenMP passes recurse along a chain of branches, and a few thousand branches
/// overflow the usual 8 MiB.
pub(crate) fn with_large_stack(program: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -S -s 262144 2>/dev/null; exec "$0" "$@""#]).arg(program);
    command
}

/// Runs a command that starts `program`. If the program fails, the error holds its standard error
/// output.
pub(crate) fn run(program: &Path, command: &mut Command) -> Result<(), RuntimeError> {
    let program = program.display().to_string();
    let output = (command.output())
        .map_err(|error| RuntimeError::new(format_args!("cannot run {program}: {error}")))?;
    let log = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(RuntimeError::from_call(&program, code.into(), log.trim_end())),
        None => Err(RuntimeError::new(format_args!("{program} ended by {}: {log}", output.status))),
    }
}

/// Identifies a build of a file by its path, size and modification time.
fn fingerprint(file: &Path) -> String {
    let facts = fs::metadata(file).ok().and_then(|metadata| {
        Some((metadata.len(), metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?))
    });
    format!("{file:?} {facts:?} ")
}
