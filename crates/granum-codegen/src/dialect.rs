//! What differs between the device compilers.

use crate::{Geometry, Pattern};

/// The name of every kernel's entry point. It takes one `Parameter` by value.
pub const ENTRY_POINT: &str = "granum_kernel";

/// A device compiler's way to spell what C++ does not say.
pub trait Dialect {
    /// Source that may use the types `i8` to `f64` and `GRANUM_GROUP_SIZE`, and that provides:
    ///
    /// | Name | Meaning |
    /// |---|---|
    /// | `GRANUM_FUNCTION` | the qualifiers of an inline device function |
    /// | `sqrt`, `sqrtf` and so on | C's math functions |
    /// | `granum_load_constant(p)` | loads memory that nothing writes during the kernel |
    /// | `granum_load_relaxed(p)`, `granum_store_relaxed(p, v)` | relaxed atomics, of 1 to 8 bytes |
    /// | `granum_fetch_add(p, v)` | a relaxed atomic addition, of `u32`, `u64`, `f32` or `f64` |
    /// | `granum_compare_exchange(p, expected, wanted)` | the same for `u32` and `u64`; it gives the old value |
    /// | `GRANUM_THREAD` | the thread's place in its group |
    /// | `granum_barrier()` | waits for the group, and orders its accesses |
    /// | `granum_device_fence()`, `granum_system_fence()` | order this thread's accesses, as other groups or the host see them |
    ///
    /// The default entry point needs these too:
    ///
    /// | Name | Meaning |
    /// |---|---|
    /// | `GRANUM_KERNEL` | the qualifiers and the `void` of an entry point |
    /// | `GRANUM_GROUP`, `GRANUM_GROUPS` | the group, and their number |
    /// | `GRANUM_LOCAL(type, name, count)` | declares an array that a group shares |
    ///
    /// And these are for devices that have them:
    ///
    /// | Name | Meaning |
    /// |---|---|
    /// | `GRANUM_CONSTANT` | the qualifiers of an array in constant memory |
    /// | `granum_shuffle(v, lane, width)`, `granum_sync_lanes(width)` | a `u32` from, and a wait for, `width` neighbouring [lanes](Self::lanes) |
    /// | `GRANUM_BALLOTS` | says that `granum_ballot(vote)` gives a bit for each lane of the thread, `granum_alike(bits, bit)` for each that has that bit as this lane does, and `granum_count_ones` counts them |
    /// | `GRANUM_LOADS_AHEAD` | says that `granum_load_ahead(p)` is `granum_load_constant(p)`, but also fetches what follows into a cache |
    /// | `GRANUM_WIDE_LOADS` | says that `granum_load_wide_constant(p)` is `granum_load_constant(p)` for an aligned structure of 4, 8 or 16 bytes |
    /// | `GRANUM_ADDS` | says that `granum_add(p, v)` is `granum_fetch_add(p, v)` with no result |
    /// | `GRANUM_COLD` | the qualifiers of a function that is never inlined, if a call of it costs its caller nothing until it is made |
    /// | `GRANUM_OUTLINED` | the qualifiers of a device function that is never inlined, which keeps very long kernels quick to compile |
    /// | `GRANUM_LOCAL_ATOMICS` | says that a group's memory has its own `granum_local_fetch_add` and `granum_local_compare_exchange` |
    /// | `GRANUM_RSQRT` | says that `rsqrt` and `rsqrtf` are fast reciprocal square roots |
    /// | `GRANUM_EXACT_PRODUCT` | says that `granum_product(a, b)` is never fused with a sum, for a compiler without clang's pragma |
    /// | `GRANUM_VECTOR_START`, `_SIZE`, `_LANE` | on a processor that runs a group as one vector of threads after another: the vector's first thread, its number of threads, and this thread's place in it |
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

    /// The most lanes that a team's thread may have, a power of two up to 32.
    fn lanes(&self) -> usize {
        1
    }

    /// Whether the device is a processor. Its loops are not unrolled, and its offsets keep 64 bits,
    /// or its compiler would not see that neighbouring items touch neighbouring elements.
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
    fn guarantees_progress(&self) -> bool {
        false
    }

    /// A `granum_work(arguments, group)` to use in place of the default one, which suits a GPU.
    #[doc(hidden)]
    fn work(&self, _geometry: &Geometry) -> Option<&str> {
        None
    }

    /// The entry point. For each group, all its threads call
    /// `granum_group(granum_arguments(parameter), memory, group, groups)`, where `memory` points to
    /// a `GroupMemory` that they share. Unless `GRANUM_GROUP_MEMORY` is set, it may be null.
    fn entry_point(&self) -> &str {
        include_str!("source/entry.hpp")
    }
}
