//! Granum's HIP backend. Programs use it through the `hip` feature of the `granum` crate.
//!
//! The backend loads AMD's HIP runtime on first use, and loads hipRTC, AMD's run-time compiler,
//! when a kernel is not in the disk cache. The dialect and the compiler need no GPU, and are
//! available without the `runtime` feature.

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
