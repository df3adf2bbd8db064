//! Converts Views to and from the arrays of other libraries without copying, and saves and loads
//! them as NumPy's `.npy` files.
//!
//! Each module is enabled by the Cargo feature of the same name. A View cannot have a negative
//! stride, and no two of its indices may refer to the same address. So converting a reversed or a
//! broadcast array to a View is an error.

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
