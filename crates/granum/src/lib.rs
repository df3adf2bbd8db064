//! Performance portability for Rust: write a kernel once, and run it on CPU threads or a GPU.
//!
//! Granum follows the programming model of Kokkos. A [`View`] is a multidimensional array whose
//! type says which memory it is stored in. An [`ExecutionSpace`], such as CPU threads or a GPU,
//! runs a [`kernel!`] once for each index of a range, on Views in memory that it can access.
//!
//! Safe code cannot corrupt memory or read stale data. Every access is bounds-checked, and
//! operations take effect in program order without explicit synchronisation.
//!
//! ```
//! use granum::prelude::*;
//!
//! fn axpy<E: ExecutionSpace, T: Real>(
//!     exec: &E,
//!     a: T,
//!     x: &ConstView<T, 1, E::Memory>,
//!     y: &mut View<T, 1, E::Memory>,
//! ) -> Result<()> {
//!     exec.parallel_for("axpy", 0..y.len(), kernel!(|i| y[i] += a * x[i]))
//! }
//!
//! let exec = Threads::new()?;
//! let x = exec.view_from_slice("x", &[1.0, 2.0, 3.0])?;
//! let mut y = exec.new_view("y", 3)?;
//! axpy(&exec, 2.0, &x, &mut y)?;
//! let dot = exec.parallel_reduce("dot", 0..3, Sum, kernel!(|i| x[i] * y[i]))?;
//! assert_eq!(dot, 28.0);
//! # Ok::<(), Error>(())
//! ```
//!
//! Cargo features add backends, and never change an existing type. A program selects a backend by
//! naming its type, through the aliases that [`default_spaces!`] declares, or at run time with
//! [`BackendName`].

#![forbid(unsafe_code)]

mod defaults;
mod select;

pub use granum_algorithms as algorithms;
pub use granum_containers::*;
pub use granum_interop as interop;
pub use granum_math as math;
pub use granum_tasks as tasks;
pub use select::{BackendName, UnknownBackend, Visitor};
pub use space_checked::{Checked, CheckedPinnedSpace, CheckedSharedSpace, CheckedSpace};
pub use space_core::*;
#[cfg(feature = "cuda")]
pub use space_cuda::{Cuda, CudaHostPinnedSpace, CudaSpace, CudaUvmSpace};
#[cfg(feature = "hip")]
pub use space_hip::{Hip, HipHostPinnedSpace, HipManagedSpace, HipSpace};
#[cfg(feature = "omptarget")]
pub use space_omptarget::{OpenMpTarget, OpenMpTargetSpace};
#[cfg(feature = "sycl")]
pub use space_sycl::{Sycl, SyclDeviceUsmSpace, SyclHostUsmSpace, SyclSharedUsmSpace};

#[doc(hidden)]
pub use self::defaults::Best as __Best;

/// The types, traits and macros that most code needs. Import them with `use granum::prelude::*`.
pub mod prelude {
    pub use granum_containers::DualView;
    pub use space_core::{
        Atomic, Capture, ConstOffsetView, ConstView, Element, Error, ExecutionSpace, HostSpace,
        Integer, Layout, Max, MaxLoc, MdRange, MemorySpace, Min, MinLoc, Number, OffsetView, Own,
        Plain, Policy, Product, Read, Real, Reducer, Result, Scatter, Scratch, Serial, Shared, Sum,
        Team, TeamPolicy, Threads, Value, View, deep_copy, device, kernel,
    };
}
