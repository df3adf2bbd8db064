//! SYCL without its headers, as the runtime's kernel compiler takes it.

use space_device::{Dialect, Pattern};

/// SYCL's spelling of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct SyclDialect {
    largest_group: usize,
    is_cpu: bool,
    has_f64: bool,
}

impl SyclDialect {
    /// For a processor or a GPU whose work-groups have at most `largest_group` items.
    pub fn new(largest_group: usize, is_cpu: bool) -> Self {
        Self { largest_group: 1 << largest_group.max(1).ilog2(), is_cpu, has_f64: true }
    }

    /// The same for a device that has double precision, or lacks it.
    pub fn with_f64(self, has_f64: bool) -> Self {
        Self { has_f64, ..self }
    }
}

impl Dialect for SyclDialect {
    fn prelude(&self) -> &str {
        if self.is_cpu {
            concat!(include_str!("prelude.hpp"), include_str!("processor.hpp"))
        } else {
            include_str!("prelude.hpp")
        }
    }

    /// A processor pays for each group, and one that never waits may as well be large.
    fn group_size(&self, pattern: Pattern) -> usize {
        self.largest_group.min(if self.is_cpu && pattern == Pattern::For { 4096 } else { 256 })
    }

    fn is_processor(&self) -> bool {
        self.is_cpu
    }

    fn has_f64(&self) -> bool {
        self.has_f64
    }
}
