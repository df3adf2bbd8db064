//! The execution space and its memory spaces.

use crate::driver::CudaDriver;

space_device::spaces! {
    /// The execution space that runs kernels on an NVIDIA GPU. Each instance is a stream of the
    /// device's primary context.
    pub Cuda = unsafe(2, CudaDriver);
    /// The GPU's device memory, which the host cannot access directly.
    device CudaSpace = "Cuda";
    /// Managed (unified) memory, which both the host and the GPU can access. Its pages migrate to
    /// whichever of the two touches them.
    shared CudaUvmSpace = "CudaUVM";
    /// Pinned (page-locked) host memory. Kernels access it over the bus, and copies between it and
    /// the GPU run at full speed.
    pinned CudaHostPinnedSpace = "CudaHostPinned";
}
