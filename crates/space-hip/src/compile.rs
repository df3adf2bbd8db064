//! Compiles kernels with hipRTC, AMD's run-time compiler, which is loaded on first use.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;

use space_device::{
    Compiler, CompilerProcess, CompilerVendor, Library, RuntimeError, Search, compiler_process,
};

pub(crate) const SEARCH: Search<'static> = Search {
    variable: "GRANUM_HIPRTC",
    names: &["libhiprtc.so.7", "libhiprtc.so.6"],
    root_variables: &["ROCM_PATH", "HIP_PATH"],
    roots: &["/opt/rocm"],
    folders: &["lib", "lib64"],
    advice: "install ROCm 6 or later, or conda-forge's hip-runtime-amd",
};

/// The file names of comgr, AMD's code object manager, which hipRTC calls to compile.
const COMGR: [&str; 2] = ["libamd_comgr.so.3", "libamd_comgr.so.2"];
const DESCRIBE_TARGET: &str = "amd_comgr_get_isa_metadata";

type DescribeTarget = unsafe extern "C" fn(*const c_char, *mut u64) -> c_int;
type DestroyDescription = unsafe extern "C" fn(u64) -> c_int;

/// Compiles source in [`HipDialect`](crate::HipDialect) to a code object for one architecture.
pub type HipRtc = Compiler<Amd>;

/// The settings of hipRTC for one GPU architecture.
#[derive(Debug)]
pub struct Amd {
    architecture: String,
}

compiler_process!(PROCESS, |architecture| Some(Amd::compiler(architecture)));

impl Amd {
    /// Creates the settings for an architecture as the runtime names it, such as
    /// `gfx90a:sramecc+:xnack-`.
    pub fn new(architecture: &str) -> Self {
        Self { architecture: architecture.into() }
    }

    /// Returns a compiler for an architecture as the runtime names it.
    pub fn compiler(architecture: &str) -> HipRtc {
        // `-munsafe-fp-atomics` is left out, because the atomic additions that it enables are lost
        // on managed and pinned memory.
        let target = format!("--offload-arch={architecture}");
        let options = [&target, "-O3", "-std=c++17", "-w"].map(String::from).into();
        // SAFETY: `Compiler::new` requires that any file the search finds is hipRTC. The search
        // accepts only hipRTC's file names, or the file that the user names in `GRANUM_HIPRTC`.
        unsafe { Compiler::new(Self::new(architecture), SEARCH, options) }
    }
}

impl CompilerVendor for Amd {
    const NAME: &'static str = "hipRTC";
    const PREFIX: &'static str = "hiprtc";
    const FILE: &'static CStr = c"kernel.hip";

    fn process(&self) -> Option<(&'static CompilerProcess, String)> {
        Some((&PROCESS, self.architecture.clone()))
    }

    /// Checks that comgr knows the architecture, because hipRTC crashes on one that it does not
    /// know.
    unsafe fn prepare(
        &self,
        library: &Library,
        _: (i32, i32),
        _: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError> {
        let target = format!("amdgcn-amd-amdhsa--{}", self.architecture);
        let target = CString::new(target).map_err(RuntimeError::new)?;
        let mut description = 0;
        // SAFETY: the caller guarantees that `library` is hipRTC, as `comgr` requires. Both
        // functions get their signatures from amd_comgr.h. `target` is a C string, and the
        // description is destroyed only if it was created.
        unsafe {
            let comgr = comgr(library)?;
            let describe: DescribeTarget = comgr.function(DESCRIBE_TARGET)?;
            let destroy: DestroyDescription = comgr.function("amd_comgr_destroy_metadata")?;
            if describe(target.as_ptr(), &mut description) == 0 {
                destroy(description);
                return Ok("Code");
            }
        }
        let path = library.path().display();
        let architecture = &self.architecture;
        Err(RuntimeError::new(format_args!("{path} cannot compile for {architecture:?}"))
            .with_advice("install a ROCm that supports this GPU"))
    }
}

/// Finds the comgr library that hipRTC uses. It tries the one that hipRTC links, then hipRTC's
/// folder, and then the dynamic loader's path.
///
/// # Safety
///
/// `hiprtc` must be hipRTC.
unsafe fn comgr(hiprtc: &Library) -> Result<Library, RuntimeError> {
    // SAFETY: `DescribeTarget` is this function's signature in amd_comgr.h, and it is not called
    // here.
    if unsafe { hiprtc.function::<DescribeTarget>(DESCRIBE_TARGET) }.is_ok() {
        return Ok(hiprtc.clone());
    }
    let mut tried = Vec::new();
    let beside = COMGR.map(|name| hiprtc.path().with_file_name(name));
    for candidate in beside.into_iter().chain(COMGR.map(PathBuf::from)) {
        // SAFETY: opening a library runs its initialisers. A library of this name is AMD's comgr,
        // which is safe to load.
        match unsafe { Library::open(&candidate) } {
            Ok(comgr) => return Ok(comgr),
            Err(error) => tried.push(error.to_string()),
        }
    }
    let message = format!("hipRTC's libamd_comgr was not found (tried {})", tried.join(", "));
    Err(RuntimeError::new(message).with_advice(SEARCH.advice))
}
