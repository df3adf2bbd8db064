//! The part of the conformance suite that a backend passes before it has a compiler.

use std::process::ExitCode;
use std::{env, fs, io};

use granum_conformance::Suite;
use outside_backend::Vault;

fn main() -> io::Result<ExitCode> {
    let kernels = tempfile::tempdir()?;
    // SAFETY: the program has no other thread yet.
    unsafe { env::set_var("GRANUM_DUMP_KERNELS", kernels.path()) };

    let mut suite = Suite::default();
    suite.memory_only::<Vault>("vault");
    let status = suite.run();

    assert_eq!(fs::read_dir(&kernels)?.count(), 0, "these tests must need no kernel");
    Ok(status)
}
