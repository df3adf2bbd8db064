//! The execution space and its memory space.

use crate::driver::OpenMpDriver;

space_device::spaces! {
    /// The execution space that runs kernels as OpenMP `target` regions. Every operation is
    /// synchronous: it has finished when its call returns.
    pub OpenMpTarget = unsafe(4, OpenMpDriver);
    /// The offload device's memory, which the host cannot access directly.
    device OpenMpTargetSpace = "OpenMPTargetSpace";
}
