//! Selects what the report shows of the environment. Users send the report to others, so it must
//! reveal nothing private.

use std::env;

/// The report lists the environment variables with these prefixes, because they may change what a
/// backend does.
const PREFIXES: [&str; 13] = [
    "GRANUM_", "KOKKOS_", "CUDA_", "HIP_", "HSA_", "ROCM_", "ROCR_", "IGC_", "ONEAPI_", "SYCL_",
    "UR_", "ZE_", "OMP_",
];

/// The variables whose values are shown. The value of any other variable is hidden, because it may
/// be a path or the serial number of a device.
const SHOWN_WITH_VALUE: [&str; 13] = [
    "GRANUM_CHECKS",
    "GRANUM_FUSE",
    "GRANUM_OMPTARGET_ARCH",
    "GRANUM_TUNE",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "IGC_EnableDPEmulation",
    "KOKKOS_DEVICE_ID",
    "KOKKOS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "ONEAPI_DEVICE_SELECTOR",
    "UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS",
    "ZE_AFFINITY_MASK",
];

/// Returns the names and the values to show, sorted by name.
pub(super) fn listed() -> Vec<(String, String)> {
    let shown = env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok()?;
        let value = if SHOWN_WITH_VALUE.contains(&&*name) {
            value.to_string_lossy()
        } else {
            "(set)".into()
        };
        PREFIXES.iter().any(|prefix| name.starts_with(prefix)).then(|| (name, value.into_owned()))
    });
    let mut shown: Vec<_> = shown.collect();
    shown.sort();
    shown
}

/// Replaces the home folder in a message by `~`, because its path contains the user's name.
pub(super) fn without_home(message: String) -> String {
    match env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => message.replace(&*home.to_string_lossy(), "~"),
        None => message,
    }
}
