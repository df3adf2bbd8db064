//! Whether managed memory moves to the GPU, which depends on XNACK: the GPU's retry of an access
//! after a page fault. Without it the memory is still right, but kernels reach it over the bus.

use std::sync::Once;

/// What keeps managed memory from migrating to one GPU, if anything does.
pub(crate) struct Migration {
    obstacle: Option<String>,
    warned: Once,
}

impl Migration {
    /// An integrated GPU has the host's memory, so nothing needs to migrate to it.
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

/// The runtime lists `xnack+` or `xnack-` among the features of an AMD GPU that has XNACK.
fn obstacle(architecture: &str) -> Option<String> {
    let mut parts = architecture.split(':');
    let processor = parts.next().filter(|processor| processor.starts_with("gfx"))?;
    match parts.find_map(|feature| feature.strip_prefix("xnack")) {
        Some("+") => None,
        Some(_) => Some(format!("XNACK is off on this {processor}; set HSA_XNACK=1")),
        None => Some(format!("{processor} has no XNACK; keep the data of kernels in HipSpace")),
    }
}
