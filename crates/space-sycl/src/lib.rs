//! Granum's SYCL backend. Programs use it through the `sycl` feature of the `granum` crate.
//!
//! The backend loads the SYCL runtime on first use, and compiles kernels with that runtime's own
//! compiler. SYCL is a C++ interface, so every call passes through the *shim*, the C interface in
//! `sycl-sys`. The dialect is available without the `runtime` feature.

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
