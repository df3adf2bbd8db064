//! The execution space and its memory spaces.

use crate::driver::HipDriver;

space_device::spaces! {
    /// The execution space that runs kernels on an AMD GPU. Each instance is a HIP stream.
    pub Hip = unsafe(3, HipDriver);
    /// The GPU's device memory, which the host cannot access directly.
    device HipSpace = "HIP";
    /// Managed memory, which both the host and the GPU can access. Its pages migrate only if XNACK
    /// (the GPU's retry of an access after a page fault) is on. Otherwise the first allocation
    /// prints a warning, unless the GPU is integrated.
    shared HipManagedSpace = "HIPManaged";
    /// Pinned (page-locked), coherent host memory. Kernels access it over the bus, and copies
    /// between it and the GPU run at full speed.
    pinned HipHostPinnedSpace = "HIPHostPinned";
}
