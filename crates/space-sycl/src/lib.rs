//! Granum's SYCL backend. Programs use it through the `sycl` feature of the `granum` crate.
//!
//! It opens the SYCL runtime on first use, and has that runtime compile its kernels. The dialect
//! is there without the `runtime` feature.

#[cfg(feature = "runtime")]
mod compile;
mod dialect;
#[cfg(feature = "runtime")]
mod driver;
#[cfg(feature = "runtime")]
mod error;
#[cfg(feature = "runtime")]
mod locals;
#[cfg(feature = "runtime")]
mod runtime;
#[cfg(feature = "runtime")]
mod spaces;

#[doc(hidden)]
pub use dialect::SyclDialect;
#[cfg(feature = "runtime")]
pub use spaces::{Sycl, SyclDeviceUsmSpace, SyclHostUsmSpace, SyclSharedUsmSpace};
