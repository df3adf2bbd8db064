//! The [`Dialect`] trait, which describes how the device compilers differ from each other.

use crate::Pattern;

/// The name of every kernel's entry point. The default entry point takes one `Parameter` by value.
pub const ENTRY_POINT: &str = "granum_kernel";

/// Adapts the C++ that Granum generates to one device compiler, and describes the device's limits.
///
/// Only [`prelude`](Self::prelude) is required. The defaults of the other methods suit a GPU. A
/// *group* is a work-group, which CUDA calls a block.
///
/// # Examples
///
/// A dialect for a CPU, on which each group is one thread:
///
/// ```
/// # use granum_codegen::{Dialect, Pattern};
/// struct Cpu;
///
/// impl Dialect for Cpu {
///     fn prelude(&self) -> &str {
///         // A real prelude defines every required name.
///         "#define GRANUM_THREAD 0u\n"
///     }
///
///     fn group_size(&self, _: Pattern) -> usize {
///         1
///     }
///
///     fn is_processor(&self) -> bool {
///         true
///     }
/// }
///
/// assert_eq!(Cpu.largest_group(), 1);
/// ```
pub trait Dialect {
    /// The C++ that precedes every kernel. It defines the names in the tables below.
    ///
    #[doc = include_str!("contract.md")]
    fn prelude(&self) -> &str;

    /// The largest group size that a kernel of this pattern starts with, before any tuning. It must
    /// be a power of two.
    fn group_size(&self, _pattern: Pattern) -> usize {
        256
    }

    /// The largest group size that the tuner may try. It must be a power of two.
    fn largest_group(&self) -> usize {
        self.group_size(Pattern::Teams)
    }

    /// Whether the compiler limits a thread's registers so that `GRANUM_LEAST_GROUPS` groups fit on
    /// a multiprocessor, as CUDA's `__launch_bounds__` does.
    fn bounds_registers(&self) -> bool {
        false
    }

    /// The most lanes that a team's thread may have (Kokkos's vector length), a power of two up
    /// to 32. If it is above one, the prelude must define `granum_shuffle` and `granum_sync_lanes`.
    fn lanes(&self) -> usize {
        1
    }

    /// Whether the device is a CPU.
    ///
    /// On a CPU, Granum does not unroll loops and keeps offsets in 64 bits. Otherwise the compiler
    /// would not see that neighbouring items access neighbouring elements. If the groups also have
    /// one thread, each group runs consecutive items, and the entry point may call
    /// `granum_run_groups`.
    fn is_processor(&self) -> bool {
        false
    }

    /// A limit on the bytes of memory that a group of a scan shares, so that several groups fit on
    /// a multiprocessor. It must be at least 16 KiB. `None` sets no further limit.
    fn scan_memory(&self) -> Option<usize> {
        None
    }

    /// Whether the device supports `f64`. If not, launching a kernel that uses `f64` is an error.
    fn has_f64(&self) -> bool {
        true
    }

    /// Whether the device guarantees forward progress: a group that has started keeps running while
    /// later groups wait for it. A scan then takes one launch (with decoupled look-back) instead of
    /// two.
    fn guarantees_progress(&self) -> bool {
        false
    }

    /// The C++ that follows every kernel and defines the function [`ENTRY_POINT`].
    ///
    /// The default suits a device that launches a grid of groups, as a GPU does. The documentation
    /// of [`prelude`](Self::prelude) lists the names that a custom entry point may use.
    fn entry_point(&self) -> &str {
        include_str!("source/entry.hpp")
    }
}
