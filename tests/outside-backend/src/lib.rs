//! A backend that uses only Granum's documented API, which `docs/backends/writing.md` explains.
//!
//! Its memory is the process's heap. The system's `g++` compiles each kernel to a shared library,
//! which runs on OpenMP's threads.

mod compile;
mod dialect;
mod driver;

space_device::spaces! {
    /// Runs kernels on the host's processor, as a device would.
    pub Vault = unsafe(16, driver::VaultDriver);
    /// Memory that the host reaches only by copying.
    device VaultSpace = "Vault";
    /// Memory that both the host and kernels reach.
    shared VaultSharedSpace = "VaultShared";
    /// The host's memory that kernels reach.
    pinned VaultPinnedSpace = "VaultPinned";
}
