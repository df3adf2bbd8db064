//! The code that Granum's device backends share.
//!
//! A backend implements [`Driver`], a thin layer over its vendor's runtime, and declares its
//! execution and memory spaces with [`spaces!`]. This crate builds everything else on the driver:
//! memory pools, kernel caches, launches, reductions, tuning, graphs and the reporting of kernel
//! faults. Kernels reach the driver as C++ source, which a [`Dialect`] adapts to the device's
//! compiler.
//!
//! The guide to writing a backend is `docs/backends/writing.md` in Granum's repository.

// The private modules use these terms:
//
// - A *variant* is a kernel together with the facts about a launch that change its code, such as
//   unit strides and overlaps between Views.
// - A *version* (`Compiled`) is a variant that is optimised under one proof that its indices are in
//   bounds. It runs only the launches for which the proof holds.
// - A *schedule* is one way to run a version: the group size, tiles, unrolling and so on.
// - A `Program` is a version with one schedule, loaded on the device. The cost model chooses the
//   schedule of a version's *first program*, and the tuner tries others.
// - An *image* is the output of the device's compiler.
mod cache;
mod compiler;
mod compiler_process;
mod device;
mod driver;
mod environment;
mod faults;
mod fusion;
mod graph;
mod library;
mod loader;
mod mailbox;
mod optimised;
mod passing;
mod pool;
mod prelude;
mod profile;
mod program;
mod queue;
mod spaces;
mod stack;
mod staging;
mod store;
mod stream;
mod temporary;
mod timestamp;
mod tuner;
mod version;
mod work;

#[doc(hidden)]
pub use compiler::{Compiler, CompilerVendor};
#[doc(hidden)]
pub use compiler_process::CompilerProcess;
#[doc(hidden)]
pub use device::DriverRuntime;
pub use driver::{Driver, GraphHandle, Grid, Resources, Timestamp};
pub use granum_codegen::{CONSTANTS, Dialect, ENTRY_POINT, Pattern};
pub use library::{Library, Search};
pub use prelude::CudaStylePrelude;
#[doc(hidden)]
pub use space_core::__private::warn;
pub use space_core::{DeviceInfo, MemoryKind, RuntimeError};
#[doc(hidden)]
pub use store::compile_or_unpack;
pub use store::require_compiler;
#[doc(hidden)]
pub use temporary::{blame_temporary_folder, require_temporary_folder};

/// The items that the expansion of [`spaces!`] needs. Nothing here is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use space_core as core;
}
