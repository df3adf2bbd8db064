//! NVRTC, opened on first use.

use std::ffi::CStr;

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

/// Compiles source in [`CudaDialect`](crate::CudaDialect) to machine code for one architecture.
pub type Nvrtc = Compiler<Nvidia>;

/// NVRTC's names and needs.
#[derive(Debug)]
pub struct Nvidia {
    capability: u32,
    cuda_major: u32,
}

compiler_process!(PROCESS, |recipe| {
    let (capability, cuda_major) = recipe.split_once(' ')?;
    Some(Nvidia::compiler(capability.parse().ok()?, cuda_major.parse().ok()?))
});

impl Nvidia {
    /// A compiler for `sm_{capability}`, whose code a driver of this major version of CUDA loads.
    pub fn compiler(capability: u32, cuda_major: u32) -> Nvrtc {
        // NVRTC 13 has dropped the architectures before sm_75, which its driver still runs.
        let needs_12 = cuda_major < 13 || capability < 75;
        let search = Search { names: &SEARCH.names[usize::from(needs_12)..], ..SEARCH };
        let architecture = format!("--gpu-architecture=sm_{capability}");
        // Granum decides which products are fused with sums.
        let fixed = ["--std=c++17", "--disable-warnings", "--fmad=false"].map(String::from);
        let options = [architecture].into_iter().chain(fixed).collect();
        // SAFETY: the search finds NVRTC.
        unsafe { Compiler::new(Self { capability, cuda_major }, search, options) }
    }
}

impl CompilerVendor for Nvidia {
    const NAME: &'static str = "NVRTC";
    const PREFIX: &'static str = "nvrtc";
    const IMAGE: &'static str = "CUBIN";
    const FILE: &'static CStr = c"kernel.cu";

    fn process(&self) -> Option<(&'static CompilerProcess, String)> {
        Some((&PROCESS, format!("{} {}", self.capability, self.cuda_major)))
    }

    /// NVRTC asks the loader for its builtins by name, which fails outside the loader's path
    /// unless they are open already. If they are elsewhere, it says so itself.
    unsafe fn prepare(
        &self,
        library: &Library,
        (major, minor): (i32, i32),
    ) -> Result<(), RuntimeError> {
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        // SAFETY: the file of this name beside NVRTC is a part of it.
        drop(unsafe { Library::open(&library.path().with_file_name(builtins)) });
        Ok(())
    }
}
