//! NVRTC, opened on first use.

use std::env;
use std::ffi::{CStr, c_int};

use space_device::{
    Compiler, CompilerProcess, CompilerVendor, Library, RuntimeError, Search, compiler_process,
};

const SEARCH: Search<'static> = Search {
    variable: "GRANUM_NVRTC",
    names: &["libnvrtc.so.13", "libnvrtc.so.12"],
    root_variables: &["CUDA_PATH", "CUDA_HOME"],
    roots: &["/usr/local/cuda", "/opt/cuda"],
    folders: &["lib64", "lib"],
    advice: "install NVRTC, which the CUDA toolkit and conda-forge's cuda-nvrtc have",
};

/// The variable that has kernels compiled to PTX, as they are for a GPU that is newer than NVRTC.
const PTX_VARIABLE: &str = "GRANUM_CUDA_PTX";

/// Compiles source in [`CudaDialect`](crate::CudaDialect) for one architecture.
pub type Nvrtc = Compiler<Nvidia>;

/// NVRTC's names and needs.
#[derive(Debug)]
pub struct Nvidia {
    capability: u32,
    cuda_major: u32,
    /// Whether it emits PTX even for an architecture that it knows.
    forces_ptx: bool,
}

compiler_process!(PROCESS, |recipe| {
    let mut words = recipe.split(' ');
    let capability = words.next()?.parse().ok()?;
    let cuda_major = words.next()?.parse().ok()?;
    let forces_ptx = words.next() == Some("true");
    Some(Nvidia { capability, cuda_major, forces_ptx }.into_compiler())
});

impl Nvidia {
    /// A compiler for `sm_{capability}`, whose code a driver of this major version of CUDA loads.
    pub fn compiler(capability: u32, cuda_major: u32) -> Nvrtc {
        Self { capability, cuda_major, forces_ptx: false }.into_compiler()
    }

    /// The same, unless `GRANUM_CUDA_PTX` asks for PTX.
    ///
    /// # Errors
    ///
    /// That variable is not an architecture whose PTX runs on `sm_{capability}`.
    pub fn from_environment(capability: u32, cuda_major: u32) -> Result<Nvrtc, RuntimeError> {
        let Some(value) = env::var_os(PTX_VARIABLE).filter(|value| !value.is_empty()) else {
            return Ok(Self::compiler(capability, cuda_major));
        };
        let named = value.to_str().and_then(|text| text.trim().parse().ok());
        let capability = named.filter(|named| *named <= capability).ok_or_else(|| {
            RuntimeError::new(format_args!(
                "{PTX_VARIABLE} is {value:?}, but must be a compute capability such as 80, and at \
                 most the GPU's {capability}"
            ))
        })?;
        Ok(Self { capability, cuda_major, forces_ptx: true }.into_compiler())
    }

    fn into_compiler(self) -> Nvrtc {
        // NVRTC 13 has dropped the architectures before sm_75.
        let needs_12 = self.cuda_major < 13 || self.capability < 75;
        let search = Search { names: &SEARCH.names[usize::from(needs_12)..], ..SEARCH };
        let architecture = architecture_option(self.capability, self.forces_ptx);
        // Granum decides which products are fused with sums.
        let fixed = ["--std=c++17", "--disable-warnings", "--fmad=false"].map(String::from);
        let options = [architecture].into_iter().chain(fixed).collect();
        // SAFETY: the search finds NVRTC.
        unsafe { Compiler::new(self, search, options) }
    }
}

impl CompilerVendor for Nvidia {
    const NAME: &'static str = "NVRTC";
    const PREFIX: &'static str = "nvrtc";
    const FILE: &'static CStr = c"kernel.cu";

    fn process(&self) -> Option<(&'static CompilerProcess, String)> {
        Some((&PROCESS, format!("{} {} {}", self.capability, self.cuda_major, self.forces_ptx)))
    }

    /// A GPU that NVRTC does not know gets the PTX of the latest architecture before it, which the
    /// driver compiles as it loads the kernel.
    unsafe fn prepare(
        &self,
        library: &Library,
        (major, minor): (i32, i32),
        options: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError> {
        // NVRTC asks the loader for its builtins by name, which fails outside the loader's path
        // unless they are open already. If they are elsewhere, it says so itself.
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        // SAFETY: the file of this name beside NVRTC is a part of it.
        drop(unsafe { Library::open(&library.path().with_file_name(builtins)) });

        // SAFETY: the library is NVRTC.
        let known = unsafe { architectures(library) }?;
        let Some(&nearest) = known.iter().filter(|known| **known <= self.capability).max() else {
            let error = RuntimeError::new(format_args!(
                "NVRTC {major}.{minor} cannot compile for sm_{}",
                self.capability
            ));
            return Err(error.with_advice("NVRTC 13 starts at sm_75, and NVRTC 12 at sm_50"));
        };
        let is_ptx = self.forces_ptx || nearest < self.capability;
        options[0] = architecture_option(nearest, is_ptx);
        Ok(if is_ptx { "PTX" } else { "CUBIN" })
    }
}

fn architecture_option(capability: u32, is_ptx: bool) -> String {
    format!("--gpu-architecture={}_{capability}", if is_ptx { "compute" } else { "sm" })
}

/// The compute capabilities that an NVRTC compiles for.
///
/// # Safety
///
/// The library is NVRTC.
unsafe fn architectures(library: &Library) -> Result<Vec<u32>, RuntimeError> {
    let ask = |name: &str, answer: &mut [u32]| {
        // SAFETY: both functions below take a pointer to `int`s, and `answer` has room for them.
        let code = unsafe {
            library.function::<unsafe extern "C" fn(*mut u32) -> c_int>(name)?(answer.as_mut_ptr())
        };
        match code {
            0 => Ok(()),
            code => Err(RuntimeError::from_call(name, code.into(), "so its targets are unknown")),
        }
    };
    let mut count = [0];
    ask("nvrtcGetNumSupportedArchs", &mut count)?;
    let mut known = vec![0; count[0] as usize];
    ask("nvrtcGetSupportedArchs", &mut known).map(|()| known)
}
