//! A backend that tests the generated CUDA source without a GPU. It is a stand-in, and shows
//! nothing about speed.
//!
//! The real NVRTC compiles every kernel for one of several GPU architectures, to check that the
//! source is valid CUDA. The system's C++ compiler then builds the same source for the CPU, with
//! traps on undefined behaviour, and that build is what runs. Streams do their work as late as
//! possible, so a missing wait always reads stale data.

mod compile;
mod driver;

pub use driver::StandInDriver;

space_device::spaces! {
    /// The execution space that runs CUDA source on the CPU.
    pub CudaStandIn = unsafe(255, StandInDriver);
    /// Host memory that imitates CUDA's device memory.
    device StandInSpace = "StandIn";
    /// Host memory that imitates CUDA's managed memory.
    shared StandInSharedSpace = "StandInShared";
    /// Host memory that imitates CUDA's pinned memory.
    pinned StandInPinnedSpace = "StandInPinned";
}
