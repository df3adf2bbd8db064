//! The memory space of ordinary host memory.

use super::access::HostAccessible;
use super::memory::MemorySpace;
use crate::array::Layout;
use crate::execution::Threads;
use crate::registry::{Backend, THREADS};
use crate::runtime::{BackendId, MemoryKind};

/// The memory space of ordinary host memory. Its default layout is [`Layout::Right`].
#[derive(Clone, Copy, Debug)]
pub enum HostSpace {}

// SAFETY: this crate allocates host memory itself, on behalf of the host backend that `backend`
// returns. `Base` and `Mirror` are the space itself.
unsafe impl MemorySpace for HostSpace {
    const NAME: &'static str = "Host";
    const BACKEND: BackendId = BackendId::HOST;
    const KIND: MemoryKind = MemoryKind::Host;
    const LAYOUT: Layout = Layout::Right;
    type Base = Self;
    type Mirror = Self;
    type Execution = Threads;

    fn backend() -> &'static Backend {
        &THREADS
    }
}

// SAFETY: the host can always access its own memory.
unsafe impl HostAccessible for HostSpace {}
