//! A shared library with the ABI of AMD's HIP runtime and of its compiler hipRTC, which tests the
//! HIP backend without an AMD GPU. It is a stand-in, and shows nothing about that hardware or its
//! speed.
//!
//! The backend calls the functions in `abi`, which validate their arguments as AMD's runtime does.
//! They pass the work to a *platform*, which the variable `GRANUM_HIP_STAND_IN` selects:
//!
//! - A list of architectures, such as `gfx90a,gfx942`, creates one device for each. The real hipRTC
//!   compiles every kernel for that architecture, and the module `processor` runs the resulting
//!   LLVM bitcode on the CPU.
//! - The value `cuda` uses the machine's NVIDIA GPUs, through the CUDA driver and NVRTC.

mod abi;
mod cuda;
mod platform;
mod processor;
