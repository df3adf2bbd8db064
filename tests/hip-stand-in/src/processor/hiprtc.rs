//! The real hipRTC. Three quarters of its time go to its built-in header, so that is precompiled.

use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;

use space_device::{Compiler, CompilerVendor, Library, RuntimeError, Search};
use space_hip::Amd;

/// Names a folder with hipRTC in `lib`, and in `bin` the tools of the LLVM that it is built on.
pub(super) const TOOLKIT: &str = "GRANUM_HIP_STAND_IN_TOOLKIT";

const SEARCH: Search<'static> = Search {
    variable: "GRANUM_HIP_STAND_IN_HIPRTC",
    names: &["libhiprtc.so.6"],
    root_variables: &[TOOLKIT],
    roots: &[],
    folders: &["lib"],
    advice: "run `cargo xtask setup hip`",
};

/// With `-fgpu-rdc`, hipRTC hands back whatever clang wrote. It then deletes the header's text.
const WRITE_HEADER: &str = "-fgpu-rdc -Xclang -emit-pch -Xclang -fmodules-embed-all-files";
/// Validation would object to the header's `-fgpu-rdc`. The file's name follows.
const READ_HEADER: &str =
    "--hiprtc-no-builtin-header -Xclang -fno-validate-pch -Xclang -include-pch -Xclang";
/// With these, one compilation gives both the GPU's machine code and the bitcode.
const EMBED_BITCODE: &str = "-Xclang -fembed-bitcode=bitcode";

/// hipRTC with one set of options.
pub(super) struct HipRtc {
    compiler: Compiler<Amd>,
    /// It has no name, so that no end of the program leaves it behind.
    _header: File,
}

impl HipRtc {
    pub(super) fn new(architecture: &str, options: &[&str]) -> Result<Self, RuntimeError> {
        let with = |more: &str| {
            options.iter().copied().chain(more.split(' ')).map(String::from).collect::<Vec<_>>()
        };
        // SAFETY: the search finds hipRTC.
        let bytes = unsafe { Compiler::new(Unlinked, SEARCH, with(WRITE_HEADER)) }.compile("\n")?;
        let mut header = tempfile::tempfile().map_err(RuntimeError::new)?;
        header.write_all(&bytes).map_err(RuntimeError::new)?;

        let more = format!("{EMBED_BITCODE} {READ_HEADER} /proc/self/fd/{}", header.as_raw_fd());
        // SAFETY: the search finds hipRTC.
        let compiler = unsafe { Compiler::new(Amd::new(architecture), SEARCH, with(&more)) };
        Ok(Self { compiler, _header: header })
    }

    /// A code object, with the bitcode in its section `.llvmbc`.
    pub(super) fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError> {
        self.compiler.compile(source)
    }
}

/// hipRTC, asked for the output of `-fgpu-rdc`.
struct Unlinked;

impl CompilerVendor for Unlinked {
    const NAME: &'static str = Amd::NAME;
    const PREFIX: &'static str = Amd::PREFIX;
    const FILE: &'static CStr = c"header.hip";

    unsafe fn prepare(
        &self,
        _: &Library,
        _: (i32, i32),
        _: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError> {
        Ok("Bitcode")
    }
}
