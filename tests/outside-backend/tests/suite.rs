//! Runs the whole conformance suite.

use std::process::ExitCode;

use granum_conformance::Suite;
use outside_backend::Vault;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.backend::<Vault>("vault").shared_and_pinned();
    suite.run()
}
