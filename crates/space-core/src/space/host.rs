//! Ordinary memory.

use super::access::HostAccessible;
use super::memory::MemorySpace;
use crate::array::Layout;
use crate::execution::Threads;
use crate::registry::{Backend, THREADS};
use crate::runtime::{BackendId, MemoryKind};

/// Ordinary memory.
#[derive(Clone, Copy, Debug)]
pub enum HostSpace {}

// SAFETY: the core itself allocates host memory, for a backend whose identity is the host's.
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

// SAFETY: it is the host's own memory.
unsafe impl HostAccessible for HostSpace {}
