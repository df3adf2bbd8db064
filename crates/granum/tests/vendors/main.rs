//! Checks Granum against the vendors' compilers and runtimes, without their hardware.

#![cfg(any(feature = "hip", feature = "omptarget", feature = "sycl"))]

#[cfg(feature = "hip")]
mod hip;
mod packs;
mod support;
#[cfg(feature = "sycl")]
mod sycl;
mod temporary_folder;
