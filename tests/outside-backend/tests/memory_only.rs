//! Runs the part of the conformance suite that a backend can pass before it has a compiler.

use std::process::ExitCode;
use std::{env, fs, io};

use granum_conformance::Suite;
use outside_backend::Vault;

fn main() -> io::Result<ExitCode> {
    let kernels = tempfile::tempdir()?;
    // SAFETY: `set_var` requires that no other thread accesses the environment, and the program has
    // not started another thread yet.
    unsafe { env::set_var("GRANUM_DUMP_KERNELS", kernels.path()) };

    let mut suite = Suite::default();
    suite.memory_only::<Vault>("vault");
    let status = suite.run();

    assert_eq!(fs::read_dir(&kernels)?.count(), 0, "these tests must need no kernel");
    Ok(status)
}
