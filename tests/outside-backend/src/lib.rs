//! An example backend that uses only Granum's documented API. `docs/backends/writing.md` explains
//! it.
//!
//! Its device memory is the process's heap. The system's `g++` compiles each kernel to a shared
//! library, which runs on OpenMP threads.

mod compile;
mod dialect;
mod driver;

space_device::spaces! {
    /// Runs kernels on the host's CPU, treating it as a device.
    pub Vault = unsafe(16, driver::VaultDriver);
    /// Device memory, which the host can access only by copying.
    device VaultSpace = "Vault";
    /// Memory that both the host and kernels can access.
    shared VaultSharedSpace = "VaultShared";
    /// Host memory that kernels can also access.
    pinned VaultPinnedSpace = "VaultPinned";
}
