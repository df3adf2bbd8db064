//! A C interface to the SYCL runtime of oneAPI 2026.
//!
//! SYCL is a C++ interface, so Rust calls it through a small C++ library, the *shim*. With the
//! `runtime` feature, the shim is compiled and embedded in the program. The program does not link
//! SYCL, and can start on a machine without it.
//!
//! To use the shim, open [`LIBRARY`] and then call `Shim::load`. `shim/shim.h` documents each
//! function. The shim exists for `space-sycl`, and may change with that crate in any release.

#[allow(missing_docs, non_camel_case_types, unsafe_op_in_unsafe_fn, clippy::missing_errors_doc)]
#[allow(clippy::missing_safety_doc, clippy::too_many_arguments, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod bindings;
#[cfg(feature = "runtime")]
mod load;

#[doc(hidden)]
pub use bindings::*;

/// The file name of the SYCL runtime library, which the shim depends on.
pub const LIBRARY: &str = env!("SYCL_LIBRARY");

/// The folder that holds the `lib` and `include` folders that the shim was built against.
#[cfg(feature = "runtime")]
pub const BUILD_ROOT: &str = env!("SYCL_BUILD_ROOT");
