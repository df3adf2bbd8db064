//! Checks that each runtime loads the kernels of a kernel pack without its compiler.

use std::fs;

use granum::prelude::*;

use crate::support::{part, run_part};

/// `hiding` lists the environment variables that make the backend's compiler unavailable.
fn runs_from_a_pack<E: ExecutionSpace>(hiding: &[(&str, &str)]) {
    part("sum", || {
        let exec = E::new()?;
        let mut x = exec.new_view::<u32, 1>("x", 100)?;
        exec.parallel_for("count", 0..100, kernel!(|i| x[i] = i as u32))?;
        assert_eq!(exec.parallel_reduce("sum", 0..100, Sum, kernel!(|i| x[i]))?, 4950);
        println!("{}", fs::read_to_string("/proc/self/maps").unwrap());
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    let pack = folder.path().join("pack");
    let saving = run_part("sum", |command| command.env("GRANUM_SAVE_PACK", &pack));
    let reading =
        run_part("sum", |command| command.env("GRANUM_PACK", &pack).envs(hiding.iter().copied()));
    // SYCL's runtime locates its compiler itself, so the compiler cannot be hidden. Check instead
    // that it was not loaded.
    assert_eq!(saving.contains("libsycl-jit"), E::NAME == "Sycl");
    assert!(!reading.contains("libsycl-jit"));
}

#[test]
#[cfg(feature = "hip")]
fn hip_needs_no_hiprtc() {
    runs_from_a_pack::<granum::Hip>(&[("GRANUM_HIPRTC", "/absent")]);
}

#[test]
#[cfg(feature = "omptarget")]
fn omptarget_needs_no_clang() {
    runs_from_a_pack::<granum::OpenMpTarget>(&[("GRANUM_OMPTARGET_CLANG", "/absent")]);
}

#[test]
#[cfg(feature = "sycl")]
fn sycl_does_not_load_its_compiler() {
    runs_from_a_pack::<granum::Sycl>(&[]);
}
