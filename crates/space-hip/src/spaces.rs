//! The execution space and its memory spaces.

use crate::driver::HipDriver;

space_device::spaces! {
    /// Runs kernels on an AMD GPU. Each instance is a stream.
    pub Hip = unsafe(3, HipDriver);
    /// The GPU's own memory.
    device HipSpace = "HIP";
    /// Managed memory, which both the host and the GPU reach. Its pages move only under XNACK,
    /// and the first allocation warns if that is off.
    shared HipManagedSpace = "HIPManaged";
    /// Page-locked, coherent host memory, which the GPU reaches over the bus and copies at full speed.
    pinned HipHostPinnedSpace = "HIPHostPinned";
}
