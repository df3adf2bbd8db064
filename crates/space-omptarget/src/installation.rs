//! Finds libomptarget and clang, and chooses the kind of device, without starting any device.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use space_device::{
    Dialect, Library, RuntimeError, Search, compile_or_unpack, require_compiler,
    require_temporary_folder,
};

use crate::compile::Clang;
use crate::target::Target;

type Result<T> = std::result::Result<T, RuntimeError>;

pub(crate) const ADVICE: &str =
    "install LLVM 19 with OpenMP offloading (Debian's clang-19, clang-tools-19 and libomp-19-dev)";

const SEARCH: Search<'static> = Search {
    variable: "GRANUM_OMPTARGET",
    names: &["libomptarget.so.19.1"],
    root_variables: &["LLVM_PATH"],
    roots: &["/usr/lib/llvm-19", "/usr/lib64/llvm19", "/usr/local", "/usr"],
    folders: &["lib", "lib64", "lib/x86_64-unknown-linux-gnu"],
    advice: ADVICE,
};

/// The LLVM installation that the process uses.
pub(crate) struct Installation {
    pub(crate) library: Library,
    pub(crate) target: Target,
    /// The compiler, or why it was not found. A run from a kernel pack does not need it.
    clang: Result<Clang>,
    /// The compiled `zero.cpp`. Registering this image starts libomptarget.
    pub(crate) first_image: Arc<[u8]>,
    /// The most threads in an OpenMP team.
    pub(crate) threads: usize,
}

impl Installation {
    pub(crate) fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Result<Installation>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn clang(&self) -> Result<&Clang> {
        self.clang.as_ref().map_err(Clone::clone)
    }

    fn find() -> Result<Self> {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(RuntimeError::new("the backend needs Linux on x86-64"));
        }
        // SAFETY: opening a library runs its initialisers. The search accepts only libomptarget's
        // file name, or the file that the user names in `GRANUM_OMPTARGET`.
        let library = unsafe { SEARCH.open() }?;
        let ask = |name| ask(&library, name);
        if ask("__kmpc_get_target_offload")? == 0 {
            let error = RuntimeError::new("there is no device, as OMP_TARGET_OFFLOAD is DISABLED");
            return Err(error.with_advice("unset that variable"));
        }
        let target = Target::choose()?;
        if let Target::Nvidia { .. } = target {
            enable_nvptx(&library)?;
        }
        if !library.path().is_absolute() {
            let advice = format!("set {} to its file", SEARCH.variable);
            let message = "the loader knows libomptarget, but clang must be told where it is";
            return Err(RuntimeError::new(message).with_advice(advice));
        }
        let clang = Clang::find(library.path(), &target);
        require_compiler(|| clang.as_ref().map_err(Clone::clone))?;

        // clang needs a temporary folder. So does libomptarget when it loads an image, and it
        // aborts if there is none.
        require_temporary_folder()?;
        let source = include_str!("source/zero.cpp");
        let first_image = compile_or_unpack(&target.name(), source, || {
            let clang = clang.as_ref().map_err(Clone::clone)?;
            clang.compile(source).map_err(|error| error.with_advice(ADVICE))
        })?;
        let threads = match target {
            Target::Cpu => (ask("omp_get_max_threads")?.min(ask("omp_get_num_procs")?))
                .min(ask("omp_get_thread_limit")?) as usize,
            Target::Nvidia { .. } => {
                let threads = target.dialect().group_size(space_device::Pattern::For);
                if (1..threads as c_int).contains(&ask("omp_get_teams_thread_limit")?) {
                    let error = RuntimeError::new(format_args!(
                        "OMP_TEAMS_THREAD_LIMIT is below the {threads} threads of a team"
                    ));
                    return Err(error.with_advice("unset that variable"));
                }
                threads
            }
        };
        Ok(Self { library, target, clang, first_image, threads })
    }
}

/// Calls the OpenMP query function of this name, which must take no arguments and return an `int`.
pub(crate) fn ask(libomptarget: &Library, query: &str) -> Result<c_int> {
    // SAFETY: every name that this crate passes belongs to a function with this signature, and none
    // of those functions has a precondition.
    Ok(unsafe { libomptarget.function::<unsafe extern "C" fn() -> c_int>(query)?() })
}

/// Initialises LLVM's code generator for NVIDIA GPUs, which libomptarget 19 uses but does not
/// initialise.
fn enable_nvptx(library: &Library) -> Result<()> {
    for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
        let name = format!("LLVMInitializeNVPTX{part}");
        // SAFETY: in LLVM's C interface these functions take and return nothing, and may be called
        // repeatedly.
        unsafe { library.function::<unsafe extern "C" fn()>(&name)?() };
    }
    Ok(())
}
