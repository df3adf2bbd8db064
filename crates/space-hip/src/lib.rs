//! Granum's HIP backend. Programs use it through the `hip` feature of the `granum` crate.
//!
//! It opens AMD's runtime on first use, and hipRTC when a kernel is not in the disk cache. The
//! dialect and the compiler need no GPU, and are there without the `runtime` feature.

mod compile;
mod dialect;
#[cfg(feature = "runtime")]
mod driver;
#[cfg(feature = "runtime")]
mod managed;
#[cfg(feature = "runtime")]
mod runtime;
#[cfg(feature = "runtime")]
mod spaces;

#[doc(hidden)]
pub use compile::{Amd, HipRtc};
#[doc(hidden)]
pub use dialect::HipDialect;
#[cfg(feature = "runtime")]
#[doc(hidden)]
pub use driver::HipDriver;
#[cfg(feature = "runtime")]
pub use spaces::{Hip, HipHostPinnedSpace, HipManagedSpace, HipSpace};
