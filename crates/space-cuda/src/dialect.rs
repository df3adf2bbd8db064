//! The dialect of CUDA C++ that NVRTC compiles.

use space_device::{CudaStylePrelude, Dialect};

static PRELUDE: CudaStylePrelude = CudaStylePrelude::new(include_str!("prelude.cuh"));

/// Adapts generated kernels to CUDA C++.
#[derive(Clone, Copy, Debug)]
pub struct CudaDialect;

impl Dialect for CudaDialect {
    fn prelude(&self) -> &str {
        PRELUDE.text()
    }

    fn largest_group(&self) -> usize {
        1024
    }

    fn bounds_registers(&self) -> bool {
        true
    }

    fn lanes(&self) -> usize {
        32
    }

    fn guarantees_progress(&self) -> bool {
        true
    }
}
