//! Compiles kernels with NVRTC, NVIDIA's run-time compiler, which is loaded on first use.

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

/// The environment variable that forces kernels to be compiled to PTX instead of machine code. It
/// tests the path that is taken for a GPU that is newer than NVRTC.
const PTX_VARIABLE: &str = "GRANUM_CUDA_PTX";

/// Compiles source in [`CudaDialect`](crate::CudaDialect) for one architecture.
pub type Nvrtc = Compiler<Nvidia>;

/// The settings of NVRTC for one GPU architecture.
#[derive(Debug)]
pub struct Nvidia {
    capability: u32,
    cuda_major: u32,
    /// Whether to emit PTX even if NVRTC can emit machine code for the architecture.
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
    /// Returns a compiler for `sm_{capability}`, whose output can be loaded by a driver that
    /// supports CUDA version `cuda_major`.
    pub fn compiler(capability: u32, cuda_major: u32) -> Nvrtc {
        Self { capability, cuda_major, forces_ptx: false }.into_compiler()
    }

    /// Returns a compiler as [`compiler`](Self::compiler) does, except that it emits PTX for the
    /// compute capability in `GRANUM_CUDA_PTX` if that variable is set.
    ///
    /// # Errors
    ///
    /// Fails if `GRANUM_CUDA_PTX` is set to anything other than a number up to `capability`.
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
        // SAFETY: `Compiler::new` requires that any file the search finds is NVRTC. The search
        // accepts only NVRTC's file names, or the file that the user names in `GRANUM_NVRTC`.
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

    /// Chooses between machine code and PTX. For a GPU that NVRTC does not know, kernels are
    /// compiled to the PTX of the newest earlier architecture, which the driver translates as it
    /// loads them.
    unsafe fn prepare(
        &self,
        library: &Library,
        (major, minor): (i32, i32),
        options: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError> {
        // NVRTC opens its builtins library by name. Outside the loader's path, that works only if
        // the library is already open. A failure here is ignored, because NVRTC reports it if it
        // cannot find the builtins elsewhere.
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        // SAFETY: opening a library runs its initialisers. The file of this name in NVRTC's folder
        // is a part of NVRTC.
        drop(unsafe { Library::open(&library.path().with_file_name(builtins)) });

        // SAFETY: `architectures` requires NVRTC, and the caller of `prepare` guarantees that
        // `library` is this vendor's compiler.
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

/// Returns the compute capabilities that this NVRTC can compile for.
///
/// # Safety
///
/// `library` must be NVRTC.
unsafe fn architectures(library: &Library) -> Result<Vec<u32>, RuntimeError> {
    let ask = |name: &str, answer: &mut [u32]| {
        // SAFETY: the caller guarantees that the library is NVRTC, in which both functions queried
        // below take one `int*`. The first writes one value, and the second writes as many as the
        // first reported. `answer` has that length each time.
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
