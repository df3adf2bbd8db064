//! Compiles the kernel sources that `GRANUM_DUMP_KERNELS` has written, for any GPU architecture. No
//! GPU is needed.
//!
//! Usage: `compile_kernels CAPABILITY FILE...`, with a compute capability such as 70 for sm_70.

use std::error::Error;
use std::{env, fs, thread};

use space_cuda::Nvidia;

/// NVRTC recurses into nested blocks, so it needs more than an ordinary thread's stack.
const STACK_BYTES: usize = 256 << 20;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let compiling = thread::Builder::new().stack_size(STACK_BYTES).spawn(compile)?;
    compiling.join().map_err(|_| "the compiling thread panicked")?
}

fn compile() -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut arguments = env::args().skip(1);
    let capability = arguments.next().ok_or("usage: compile_kernels CAPABILITY FILE...")?;
    let compiler = Nvidia::compiler(capability.parse()?, 13);
    for file in arguments {
        let source = fs::read_to_string(&file).map_err(|error| format!("{file}: {error}"))?;
        let image = compiler.compile(&source).map_err(|error| format!("{file}: {error}"))?;
        let kind = if image.starts_with(b"\x7fELF") { "machine code" } else { "PTX" };
        println!("sm_{capability}\t{kind}\t{file}");
    }
    Ok(())
}
