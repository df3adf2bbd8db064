//! The dialect of HIP C++ that hipRTC compiles.

use space_device::{CudaStylePrelude, Dialect};

static PRELUDE: CudaStylePrelude = CudaStylePrelude::new(include_str!("prelude.hpp"));

/// The limit on the shared memory of a scan's group. A compute unit has 64 KiB of local data share
/// (AMD's shared memory). A scan uses somewhat less than this limit, so three groups fit, and one
/// can compute while another waits for the tiles before its own.
const SCAN_MEMORY: usize = 22 << 10;

/// Adapts generated kernels to HIP C++, for wavefronts of either 32 or 64 lanes.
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
