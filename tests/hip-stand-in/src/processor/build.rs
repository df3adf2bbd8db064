//! Compiles a kernel for an AMD GPU with the real hipRTC, and then compiles the resulting LLVM
//! bitcode for the CPU.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::env;
use std::path::PathBuf;

use granum_stand_in_parts::{Support, Workshop};
use parking_lot::Mutex;
use space_device::{CONSTANTS, ENTRY_POINT, RuntimeError};

use super::hiprtc::{HipRtc, TOOLKIT};
use super::retarget;

type Result<T> = std::result::Result<T, RuntimeError>;

static SUPPORT: Support =
    Support::new(concat!(include_str!("wavefronts.c"), include_str!("arithmetic.c")));

pub(super) struct Builder {
    tools: PathBuf,
    /// One compiler for each set of options. The options include the architecture.
    compilers: Mutex<HashMap<String, HipRtc>>,
}

impl Builder {
    pub(super) fn new() -> Result<Self> {
        let toolkit = env::var_os(TOOLKIT);
        let toolkit =
            toolkit.ok_or_else(|| RuntimeError::new(format_args!("{TOOLKIT} is not set")))?;
        Ok(Self { tools: PathBuf::from(toolkit).join("bin"), compilers: Mutex::default() })
    }

    /// Compiles a kernel, and returns the bytes of a shared library that runs it on the CPU.
    pub(super) fn build(
        &self,
        architecture: &str,
        source: &str,
        options: &[&str],
    ) -> Result<Vec<u8>> {
        let code_object = match self.compilers.lock().entry(options.join(" ")) {
            Entry::Occupied(hiprtc) => hiprtc.get().compile(source)?,
            Entry::Vacant(place) => {
                place.insert(HipRtc::new(architecture, options)?).compile(source)?
            }
        };

        let workshop = Workshop::new()?;
        let run = |tool, arguments: &str| workshop.run(self.tools.join(tool), arguments);
        workshop.write("gpu.so", code_object)?;
        run("llvm-objcopy", "--dump-section=.llvmbc=gpu.bc gpu.so")?;
        // hipRTC embeds the bitcode before optimising it, so we run the optimiser again, with the
        // GPU still as the target.
        let optimize = format!(
            "-passes=internalize,default<O3> -internalize-public-api-list={ENTRY_POINT},{CONSTANTS}"
        );
        let module = run("opt", &format!("{optimize} -S gpu.bc"))?;
        workshop.write("kernel.ll", retarget::to_processor(&module)?)?;
        run("llc", "-O1 -mtriple=x86_64-linux-gnu -relocation-model=pic -filetype=obj kernel.ll")?;
        // If the support code lacks an intrinsic, linking fails with that intrinsic's name.
        workshop.link(&SUPPORT)
    }
}
