//! HIP C++, as hipRTC takes it.

use space_device::{CudaStylePrelude, Dialect};

static PRELUDE: CudaStylePrelude = CudaStylePrelude::new(include_str!("prelude.hpp"));

/// A compute unit has 64 KiB of local data share. A scan leaves a part of this room unused, so three
/// of its groups fit, and one computes while another waits for the tiles before it.
const SCAN_MEMORY: usize = 22 << 10;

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

    fn scan_memory(&self) -> Option<usize> {
        Some(SCAN_MEMORY)
    }

    fn guarantees_progress(&self) -> bool {
        true
    }
}
