//! HIP C++, as hipRTC takes it.

use space_device::{CudaStylePrelude, Dialect};

static PRELUDE: CudaStylePrelude = CudaStylePrelude::new(include_str!("prelude.hpp"));

/// HIP's spelling of a kernel, for wavefronts of 32 lanes and of 64 alike.
#[derive(Clone, Copy, Debug)]
pub struct HipDialect;

impl Dialect for HipDialect {
    fn prelude(&self) -> &str {
        PRELUDE.text()
    }

    fn largest_group(&self) -> usize {
        1024
    }

    fn lanes(&self) -> usize {
        32
    }

    fn guarantees_progress(&self) -> bool {
        true
    }
}
