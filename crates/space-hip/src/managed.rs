//! Warns if managed memory cannot migrate to the GPU.
//!
//! Migration needs XNACK, the GPU's retry of an access after a page fault. Without XNACK the
//! results are still correct, but kernels access the memory over the bus.

use std::sync::Once;

/// The reason, if there is one, why managed memory does not migrate to a GPU.
pub(crate) struct Migration {
    obstacle: Option<String>,
    warned: Once,
}

impl Migration {
    /// An integrated GPU shares the host's memory, so it needs no migration and gets no warning.
    pub(crate) fn new(architecture: &str, is_integrated: bool) -> Self {
        Self { obstacle: obstacle(architecture).filter(|_| !is_integrated), warned: Once::new() }
    }

    pub(crate) fn warn_once(&self) {
        let Some(obstacle) = &self.obstacle else { return };
        self.warned.call_once(|| {
            space_device::warn(format_args!(
                "HIPManaged memory does not migrate to the GPU, so kernels reach it at the speed \
                 of the bus: {obstacle}"
            ));
        });
    }
}

/// Returns why memory does not migrate on this architecture, or `None` if it does. The name of an
/// architecture that supports XNACK includes the feature `xnack+` (on) or `xnack-` (off).
fn obstacle(architecture: &str) -> Option<String> {
    let mut parts = architecture.split(':');
    let processor = parts.next().filter(|processor| processor.starts_with("gfx"))?;
    match parts.find_map(|feature| feature.strip_prefix("xnack")) {
        Some("+") => None,
        Some(_) => Some(format!("XNACK is off on this {processor}; set HSA_XNACK=1")),
        None => Some(format!("{processor} has no XNACK; keep the data of kernels in HipSpace")),
    }
}
