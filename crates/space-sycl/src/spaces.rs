//! The execution space and its memory spaces.

use crate::driver::SyclDriver;

space_device::spaces! {
    /// The execution space that runs kernels on a SYCL device.
    ///
    /// Its native stream is a pointer to a `sycl::queue` in the platform's default context. If an
    /// instance is to take ownership of a caller's queue, that queue must have been created with
    /// C++'s `new`.
    pub Sycl = unsafe(7, SyclDriver);
    /// The device's memory, which the host cannot access directly.
    device SyclDeviceUsmSpace = "SYCLDeviceUSM";
    /// Shared memory in SYCL's sense: both the host and the device can access it, and it migrates
    /// to whichever of the two touches it.
    shared SyclSharedUsmSpace = "SYCLSharedUSM";
    /// Host memory that the device can also access.
    pinned SyclHostUsmSpace = "SYCLHostUSM";
}
