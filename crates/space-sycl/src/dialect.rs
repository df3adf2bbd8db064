//! The dialect that the SYCL runtime's kernel compiler accepts: SYCL C++ without SYCL's headers.

use space_device::{Dialect, Pattern};

/// Adapts generated kernels to SYCL.
#[derive(Clone, Copy, Debug)]
pub struct SyclDialect {
    largest_group: usize,
    is_cpu: bool,
    has_f64: bool,
}

impl SyclDialect {
    /// Creates the dialect for a CPU or a GPU whose work-groups have at most `largest_group` items.
    pub fn new(largest_group: usize, is_cpu: bool) -> Self {
        Self { largest_group: 1 << largest_group.max(1).ilog2(), is_cpu, has_f64: true }
    }

    /// Sets whether the device supports `f64`. By default it does.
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

    /// On a CPU each group has an overhead, so a `parallel_for` gets large groups. Its threads
    /// never wait for each other, so their number costs nothing.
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
