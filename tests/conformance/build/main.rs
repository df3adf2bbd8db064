//! The build script, which generates the programs of `language::differential` and `language::long`,
//! each as a kernel and as plain Rust. Set `GRANUM_TEST_SEED` to generate different random
//! programs.

mod effects;
mod expressions;
mod inferred;
mod long;
mod loops;
mod statements;

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

const KERNELS: usize = 3;
/// The number of `#[device]` functions that each kernel calls.
const FUNCTIONS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=GRANUM_TEST_SEED");
    let seed = env::var("GRANUM_TEST_SEED").map_or(Ok(1), |text| text.parse());
    let state = seed.map_err(|error| format!("GRANUM_TEST_SEED is not a number: {error}"))?;
    let mut writer = Writer { state, loops: Vec::new(), names: 0, leave: "" };
    let (mut source, mut list) = (String::new(), String::new());
    for kernel in 0..KERNELS {
        let mut calls = String::new();
        for function in 0..FUNCTIONS {
            let (name, body) = (format!("part_{kernel}_{function}"), writer.body("return", 5, ""));
            let signature = "(a: u64, b: u64) -> u64";
            writeln!(source, "#[device]\n#[inline(never)]\nfn device_{name}{signature} {body}")?;
            writeln!(source, "fn plain_{name}{signature} {body}")?;
            writeln!(calls, "let result = FORM_{name}(a, b);\nmix(&mut hash, result);")?;
        }
        let body = writer.body("break 'item", 3, &calls);
        let [device, plain] = ["device", "plain"].map(|form| body.replace("FORM", form));
        writeln!(
            source,
            "fn launch_{kernel}<E: ExecutionSpace>(
                exec: &E, inputs: &Vector<[u64; 2], E>, hashes: &mut Vector<u64, E>,
            ) -> Result<()> {{
                exec.parallel_for(\"random\", (0..inputs.len()).strict(), kernel!(|i| {{
                    let [a, b] = inputs[i];
                    hashes[i] = 'item: {device};
                }}))
            }}
            fn plain_{kernel}(a: u64, b: u64) -> u64 {{ 'item: {plain} }}"
        )?;
        write!(list, "(launch_{kernel}, plain_{kernel}),")?;
    }
    let signature = format!("programs<E: ExecutionSpace>() -> [Program<E>; {KERNELS}]");
    writeln!(source, "pub(super) fn {signature} {{ [{list}] }}")?;
    let directory = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(directory.join("programs.rs"), source)?;
    fs::write(directory.join("long.rs"), long::source())?;
    fs::write(directory.join("loops.rs"), writer.loop_programs())?;
    Ok(fs::write(directory.join("effects.rs"), writer.effect_programs())?)
}

/// Generates random programs that always terminate and do nothing that Rust leaves unspecified.
/// They never panic, except for the out-of-bounds indices that `loops` allows on purpose.
struct Writer {
    state: u64,
    /// The numbers of the enclosing loops, from which their labels and counters are named.
    loops: Vec<usize>,
    names: usize,
    /// The `return` or `break` that ends the current program with a value.
    leave: &'static str,
}

impl Writer {
    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed >> 33) as usize % count
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
