//! What Granum's device backends share.
//!
//! A backend implements [`Driver`], which is its vendor's raw calls, and declares its spaces with
//! [`spaces!`]. This crate adds the rest of what the core asks of a backend: memory pools, the
//! kernel caches, launches, reductions and the reporting of faults. Kernels reach the driver as C++,
//! which a [`Dialect`] adapts to the device's compiler. `docs/backends/writing.md` in Granum's
//! repository is the guide.

mod cache;
mod compiler;
mod compiler_process;
mod device;
mod driver;
mod faults;
mod fusion;
mod graph;
mod library;
mod loader;
mod mailbox;
mod passing;
mod pool;
mod prelude;
mod profile;
mod program;
mod queue;
mod spaces;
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

/// What [`spaces!`] expands to. Nothing here is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use space_core as core;
}
