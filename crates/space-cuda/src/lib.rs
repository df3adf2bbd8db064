//! Granum's CUDA backend. Programs use it through the `cuda` feature of the `granum` crate.
//!
//! The backend loads NVIDIA's driver on first use, and loads NVRTC, NVIDIA's run-time compiler,
//! when a kernel has to be compiled. The dialect and the compiler need no GPU, and are available
//! without the `runtime` feature.

mod compile;
mod dialect;
#[cfg(feature = "runtime")]
mod driver;
#[cfg(feature = "runtime")]
mod runtime;
#[cfg(feature = "runtime")]
mod spaces;

#[doc(hidden)]
pub use compile::{Nvidia, Nvrtc};
#[doc(hidden)]
pub use dialect::CudaDialect;
#[cfg(feature = "runtime")]
#[doc(hidden)]
pub use driver::CudaDriver;
#[cfg(feature = "runtime")]
pub use spaces::{Cuda, CudaHostPinnedSpace, CudaSpace, CudaUvmSpace};
