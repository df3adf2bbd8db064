//! Views to and from the arrays of other libraries without a copy, and to and from `.npy` files.
//!
//! Each module is behind the feature of its name. A View has no negative stride, and no two of its
//! indices share an address, so a reversed or a broadcast array is an error.

#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "faer")]
pub mod faer;
#[cfg(feature = "ndarray")]
pub mod ndarray;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "replacement")]
#[doc(hidden)]
pub mod replacement;
#[cfg(any(feature = "dlpack", feature = "faer", feature = "ndarray"))]
mod shape;
