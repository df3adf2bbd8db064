//! C++ with OpenMP's directives, as clang takes it.

use space_device::{Dialect, Pattern};

/// OpenMP's spelling of a kernel.
///
/// Its entry point is a host function that runs one `target` region and waits for it:
/// `void granum_kernel(const Parameter*, int device, int groups, int threads)`. With no groups, it
/// only makes the runtime load the region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenMpDialect {
    /// One team, whose threads take contiguous blocks of items.
    Cpu,
    /// A team for each group, in which neighbouring threads take neighbouring items.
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
