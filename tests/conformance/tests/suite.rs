//! Runs the conformance suite on every backend that is enabled in this build.

use std::process::ExitCode;

use granum::{Checked, Checks};
use granum_conformance::Suite;

/// Selects among the backends that need no Cargo feature: `all`, `threads` or `none`. rustc
/// compiles every kernel again for each backend, so omitting a backend shortens the build.
const WITHOUT_FEATURES: &[u8] = match option_env!("GRANUM_TEST_HOST_BACKENDS") {
    Some(choice) => choice.as_bytes(),
    None => b"all",
};
const _: () = assert!(
    matches!(WITHOUT_FEATURES, b"all" | b"threads" | b"none"),
    "GRANUM_TEST_HOST_BACKENDS must be all, threads or none"
);

/// Whether to omit `cuda`, which needs a GPU, and to run only the abridged suite on HIP, SYCL and
/// OpenMP target. The CUDA stand-in always runs the full suite.
#[allow(dead_code, reason = "only the backends with features ask")]
const ABRIDGED: bool = option_env!("GRANUM_TEST_ABRIDGED").is_some();

/// Adds a backend with the full or the abridged suite, according to `ABRIDGED`.
#[allow(unused_macros, reason = "only the backends with features use it")]
macro_rules! add {
    ($suite:ident, $backend:ty, $name:literal) => {
        if const { ABRIDGED } {
            $suite.abridged_backend::<$backend>($name)
        } else {
            $suite.backend::<$backend>($name)
        }
    };
}

fn main() -> ExitCode {
    let mut suite = Suite::default();
    if const { matches!(WITHOUT_FEATURES, b"all") } {
        suite.backend::<granum::Serial>("serial");
        // With these checks, every kernel runs three ways that must agree: as traced, after
        // optimisation, and as its native body.
        let thorough = |exec: Checked| exec.with_checks(Checks::DEFAULT | Checks::OPTIMISER);
        suite.prepared_backend("checked", thorough).shared_and_pinned();
    }
    if const { matches!(WITHOUT_FEATURES, b"all" | b"threads") } {
        suite.backend::<granum::Threads>("threads");
    }
    #[cfg(feature = "cuda")]
    if const { !ABRIDGED } {
        suite.backend::<granum::Cuda>("cuda").shared_and_pinned();
    }
    #[cfg(feature = "cuda-stand-in")]
    suite.backend::<granum_cuda_stand_in::CudaStandIn>("cuda_stand_in").shared_and_pinned();
    #[cfg(feature = "hip")]
    add!(suite, granum::Hip, "hip").shared_and_pinned();
    #[cfg(feature = "sycl")]
    add!(suite, granum::Sycl, "sycl").shared_and_pinned();
    #[cfg(feature = "omptarget")]
    add!(suite, granum::OpenMpTarget, "omptarget");
    suite.run()
}
