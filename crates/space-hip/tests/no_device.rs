//! Tests of AMD's real hipRTC. They need no GPU.

#![cfg(feature = "runtime")]

use space_device::Dialect;
use space_hip::{Amd, HipDialect};

/// Returns a kernel that compiles only if both the prelude and the compiler use wavefronts of
/// `lanes` lanes.
fn source(lanes: u32) -> String {
    format!(
        "#define GRANUM_GROUP_SIZE 256\ntypedef unsigned u32;\n{}\n\
         static_assert(GRANUM_LANES == {lanes} && __AMDGCN_WAVEFRONT_SIZE__ == {lanes});\n\
         GRANUM_KERNEL granum_kernel(u32* x) {{ x[GRANUM_THREAD] = granum_shuffle(GRANUM_THREAD, *x); }}",
        HipDialect.prelude()
    )
}

#[test]
#[ignore = "needs hipRTC"]
fn each_architecture_gets_its_own_code_object_and_lanes() {
    // The numbers are `EM_AMDGPU` and `EF_AMDGPU_MACH` of LLVM's ELF format for these GPUs.
    for (architecture, lanes, machine) in
        [("gfx90a:sramecc+:xnack-", 64, 0x3f), ("gfx942", 64, 0x4c), ("gfx1100", 32, 0x41)]
    {
        let image = Amd::compiler(architecture).compile(&source(lanes)).unwrap();
        assert!(image.starts_with(b"\x7fELF"), "{architecture}");
        assert_eq!((image[18], image[48]), (224, machine), "{architecture}");
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn an_unknown_architecture_is_an_error_and_not_a_crash() {
    let error = Amd::compiler("gfx9999").compile(&source(64)).unwrap_err().to_string();
    assert!(error.contains("cannot compile for \"gfx9999\""), "{error}");
    assert!(error.contains("install a ROCm that supports this GPU"), "{error}");
}
