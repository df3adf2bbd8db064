//! Tests of the program when device backends are built in, but their runtimes find no device.

#![cfg(any(feature = "cuda", feature = "hip", feature = "omptarget", feature = "sycl"))]

mod support;

use support::{Folder, Printed};

/// Defines the tests of one backend. Its error must contain the runtime's own message, `$cause`,
/// and the backend's advice, `$advice`.
macro_rules! on_backend {
    ($backend:ident, $cause:literal, $advice:literal) => {
        mod $backend {
            use super::Folder;

            const NAME: &str = stringify!($backend);

            #[test]
            #[ignore = "needs a runtime without a device"]
            fn info_explains_why_it_is_unavailable() {
                let folder = Folder::new();
                let text = folder.run(0, &["info"]).stdout;
                assert!(text.contains(&format!("{NAME}: unavailable")), "{text}");
                assert!(text.contains($cause) && text.contains($advice), "{text}");
                assert_eq!(folder.run(0, &["info", "--json"]).json()["default"], "threads");
            }

            #[test]
            #[ignore = "needs a runtime without a device"]
            fn asking_for_it_is_refused_with_the_cause() {
                let folder = Folder::new();
                folder.refuses(&["solve", "--backend", NAME, "--output", "x.mtx"], $cause);
                folder.refuses(&["bench", "--backend", NAME], $cause);
            }
        }
    };
}

#[cfg(feature = "cuda")]
on_backend!(cuda, "libcuda is a stub", "needs an NVIDIA GPU and its driver");
#[cfg(feature = "hip")]
on_backend!(hip, "no ROCm-capable device", "needs an AMD GPU, the amdgpu driver");
#[cfg(feature = "omptarget")]
on_backend!(omptarget, "OMP_TARGET_OFFLOAD is DISABLED", "unset that variable");
#[cfg(feature = "sycl")]
on_backend!(sycl, "SYCL found no device", "install intel-opencl-rt");

#[test]
#[ignore = "needs a runtime without a device"]
fn with_no_backend_named_solve_says_that_it_took_threads() {
    let text = Folder::new().run(0, &["solve", "--poisson", "5"]).stdout;
    assert!(text.contains("threads (host processor), the best available"), "{text}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_program_links_no_vendor_s_library_and_solves_with_an_empty_environment() {
    let folder = Folder::new();
    let run = |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = folder.command(arguments);
        command.env_clear().envs(variables.iter().copied());
        Printed::by(command, 0).stdout
    };
    // With this variable set, the dynamic loader lists the linked libraries instead of starting the
    // program.
    let linked = run(&[], &[("LD_TRACE_LOADED_OBJECTS", "1")]);
    let vendors = ["libcuda", "libnvrtc", "libamdhip", "libhiprtc", "libsycl", "libomp"];
    assert!(linked.contains("libc.so"), "{linked}");
    assert!(vendors.iter().all(|library| !linked.contains(library)), "{linked}");
    // With the `mpi` feature, the MPI library is linked, and it may need its environment variables.
    if !cfg!(feature = "mpi") {
        assert!(run(&["solve", "--poisson", "5"], &[]).contains("converged"));
    }
}

#[test]
#[cfg(feature = "hip")]
fn without_rocm_the_error_says_what_was_tried_and_what_to_install() {
    let folder = Folder::new();
    let mut command = folder.command(&["bench", "--backend", "hip"]);
    let output = command.env("GRANUM_HIP_RUNTIME", "/absent/hip.so").output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{text}");
    assert!(text.contains("tried /absent/hip.so") && text.contains("install ROCm"), "{text}");
}

#[test]
#[cfg(feature = "omptarget")]
#[ignore = "needs libomptarget"]
fn without_a_part_of_llvm_or_a_gpu_omptarget_says_what_was_tried_and_what_to_do() {
    for (variable, value, cause, advice) in [
        ("GRANUM_OMPTARGET", "/absent/libomptarget.so", "tried /absent/libomp", "install LLVM 19"),
        ("GRANUM_OMPTARGET_CLANG", "/absent/clang", "tried [\"/absent/clang", "install LLVM 19"),
        ("GRANUM_OMPTARGET_CLANG", "/bin/false", "/bin/false", "install LLVM 19"),
        ("GRANUM_OMPTARGET_ARCH", "nvptx64", "there is no NVIDIA GPU", "install one"),
        ("GRANUM_OMPTARGET_ARCH", "gfx90a", "is \"gfx90a\"", "neither x86_64 nor nvptx64"),
    ] {
        let folder = Folder::new();
        let mut command = folder.command(&["bench", "--backend", "omptarget"]);
        command.env_remove("OMP_TARGET_OFFLOAD").env("CUDA_VISIBLE_DEVICES", "");
        let output = command.env(variable, value).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{text}");
        assert!(text.contains(cause) && text.contains(advice), "{text}");
    }
}

#[test]
#[cfg(feature = "sycl")]
fn without_the_sycl_runtime_the_error_says_what_was_tried_and_what_to_install() {
    let folder = Folder::new();
    let mut command = folder.command(&["bench", "--backend", "sycl"]);
    let output = command.env("GRANUM_SYCL", "/absent/libsycl.so").output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{text}");
    assert!(text.contains("tried /absent/libsycl.so") && text.contains("intel-sycl-rt"), "{text}");
}
