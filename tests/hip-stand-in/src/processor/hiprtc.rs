//! Calls the real hipRTC. It spends three quarters of its time on its built-in header, so this
//! module precompiles that header.

use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;

use space_device::{Compiler, CompilerVendor, Library, RuntimeError, Search};
use space_hip::Amd;

/// The variable that names a folder with hipRTC in `lib`, and the tools of the same LLVM version in
/// `bin`.
pub(super) const TOOLKIT: &str = "GRANUM_HIP_STAND_IN_TOOLKIT";

const SEARCH: Search<'static> = Search {
    variable: "GRANUM_HIP_STAND_IN_HIPRTC",
    names: &["libhiprtc.so.6"],
    root_variables: &[TOOLKIT],
    roots: &[],
    folders: &["lib"],
    advice: "run `cargo xtask setup hip`",
};

/// The options that produce the precompiled header. With `-fgpu-rdc`, hipRTC returns whatever clang
/// wrote. hipRTC then deletes the header's source, so the source has to be embedded.
const WRITE_HEADER: &str = "-fgpu-rdc -Xclang -emit-pch -Xclang -fmodules-embed-all-files";
/// The options that use the precompiled header, whose file name must follow. Validation is turned
/// off because it would reject a header that was built with `-fgpu-rdc`.
const READ_HEADER: &str =
    "--hiprtc-no-builtin-header -Xclang -fno-validate-pch -Xclang -include-pch -Xclang";
/// The options with which one compilation produces both the GPU's machine code and the bitcode.
const EMBED_BITCODE: &str = "-Xclang -fembed-bitcode=bitcode";

/// The hipRTC compiler with one set of options, and the precompiled header for those options.
pub(super) struct HipRtc {
    compiler: Compiler<Amd>,
    /// The precompiled header. The file has no name, so it is removed however the program ends.
    _header: File,
}

impl HipRtc {
    pub(super) fn new(architecture: &str, options: &[&str]) -> Result<Self, RuntimeError> {
        let with = |more: &str| {
            options.iter().copied().chain(more.split(' ')).map(String::from).collect::<Vec<_>>()
        };
        // SAFETY: any file that the search finds must be hipRTC. `SEARCH` looks for
        // `libhiprtc.so.6`, or for the file that the user names as hipRTC.
        let bytes = unsafe { Compiler::new(Unlinked, SEARCH, with(WRITE_HEADER)) }.compile("\n")?;
        let mut header = tempfile::tempfile().map_err(RuntimeError::new)?;
        header.write_all(&bytes).map_err(RuntimeError::new)?;

        let more = format!("{EMBED_BITCODE} {READ_HEADER} /proc/self/fd/{}", header.as_raw_fd());
        // SAFETY: any file that the search finds must be hipRTC. `SEARCH` looks for
        // `libhiprtc.so.6`, or for the file that the user names as hipRTC.
        let compiler = unsafe { Compiler::new(Amd::new(architecture), SEARCH, with(&more)) };
        Ok(Self { compiler, _header: header })
    }

    /// Compiles a kernel to a code object, whose section `.llvmbc` contains the bitcode.
    pub(super) fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError> {
        self.compiler.compile(source)
    }
}

/// Describes hipRTC so that a compilation returns the unlinked output of `-fgpu-rdc`.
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
