//! The dialect of C++ with OpenMP directives that clang compiles.

use space_device::{Dialect, Pattern};

/// Adapts generated kernels to OpenMP offloading.
///
/// The entry point is a host function that runs one `target` region and waits for it: `void
/// granum_kernel(const Parameter*, int device, int groups, int threads)`. If `groups` is zero, the
/// call runs no items and only makes libomptarget load the region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenMpDialect {
    /// For x86-64 devices: one OpenMP team, whose threads take contiguous blocks of items.
    Cpu,
    /// For GPUs: one OpenMP team for each group, in which neighbouring threads take neighbouring
    /// items.
    Gpu,
}

impl Dialect for OpenMpDialect {
    fn prelude(&self) -> &str {
        match self {
            Self::Cpu => {
                concat!(include_str!("source/prelude.hpp"), include_str!("source/cpu_groups.hpp"))
            }
            Self::Gpu => {
                concat!(include_str!("source/prelude.hpp"), include_str!("source/gpu_groups.hpp"))
            }
        }
    }

    fn group_size(&self, _: Pattern) -> usize {
        if self.is_processor() { 1 } else { 256 }
    }

    fn is_processor(&self) -> bool {
        *self == Self::Cpu
    }

    fn entry_point(&self) -> &str {
        if self.is_processor() {
            include_str!("source/cpu.hpp")
        } else {
            include_str!("source/gpu.hpp")
        }
    }
}
