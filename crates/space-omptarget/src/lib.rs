//! Granum's OpenMP target backend. Programs use it through the `omptarget` feature of the `granum`
//! crate.
//!
//! clang compiles each kernel to a shared library with one `target` region. LLVM 19's offloading
//! runtime, libomptarget, runs that region on an NVIDIA GPU or on one of its x86-64 offload
//! devices. The backend finds both clang and libomptarget at run time. The dialect is available
//! without the `runtime` feature.

#[cfg(feature = "runtime")]
mod compile;
mod dialect;
#[cfg(feature = "runtime")]
mod driver;
#[cfg(feature = "runtime")]
mod facade;
#[cfg(feature = "runtime")]
mod images;
#[cfg(feature = "runtime")]
mod installation;
#[cfg(feature = "runtime")]
mod nvidia;
#[cfg(all(test, feature = "runtime", target_os = "linux"))]
mod nvidia_tests;
#[cfg(all(test, feature = "runtime"))]
mod omptarget_tests;
#[cfg(feature = "runtime")]
mod runtime;
#[cfg(feature = "runtime")]
mod selection;
#[cfg(feature = "runtime")]
mod spaces;
#[cfg(feature = "runtime")]
mod target;

#[doc(hidden)]
pub use dialect::OpenMpDialect;
#[cfg(feature = "runtime")]
pub use spaces::{OpenMpTarget, OpenMpTargetSpace};
