//! What differs between the device compilers.

use crate::Pattern;

/// The name of every kernel's entry point. The default one takes one `Parameter` by value.
pub const ENTRY_POINT: &str = "granum_kernel";

/// A device compiler's way to spell what C++ does not say.
pub trait Dialect {
    /// The C++ that stands before every kernel, and defines the names in the tables below.
    ///
    #[doc = include_str!("contract.md")]
    fn prelude(&self) -> &str;

    /// The most threads in a group of a kernel's first schedule, a power of two.
    fn group_size(&self, _pattern: Pattern) -> usize {
        256
    }

    /// The most threads in a group that the tuner may try, a power of two.
    fn largest_group(&self) -> usize {
        self.group_size(Pattern::Teams)
    }

    /// Whether its compiler limits a thread's registers so that `GRANUM_LEAST_GROUPS` groups fit a multiprocessor.
    fn bounds_registers(&self) -> bool {
        false
    }

    /// The most lanes that a team's thread may have, a power of two up to 32. Above one, the prelude
    /// has `granum_shuffle` and `granum_sync_lanes`.
    fn lanes(&self) -> usize {
        1
    }

    /// Whether the device is a processor. Its loops are not unrolled, and its offsets keep 64 bits,
    /// or its compiler would not see that neighbouring items touch neighbouring elements. If its groups
    /// have one thread, each takes consecutive items, and the entry point may call `granum_run_groups`.
    fn is_processor(&self) -> bool {
        false
    }

    /// The most bytes that a group of a scan shares, if several groups are to fit a multiprocessor.
    /// It is at least 16 KiB.
    fn scan_memory(&self) -> Option<usize> {
        None
    }

    /// Whether the device computes with `f64`. If not, a kernel that uses that type is refused.
    fn has_f64(&self) -> bool {
        true
    }

    /// Whether a group that has started always goes on, so that a later one may wait for it.
    /// A scan then takes one launch instead of two.
    fn guarantees_progress(&self) -> bool {
        false
    }

    /// The C++ that ends every kernel, and defines the function [`ENTRY_POINT`]. The default suits a
    /// device that starts a grid of groups by itself. [`prelude`](Self::prelude) lists what another may use.
    fn entry_point(&self) -> &str {
        include_str!("source/entry.hpp")
    }
}
