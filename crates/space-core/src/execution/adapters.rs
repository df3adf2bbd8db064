//! The constructors and options of lower layers that take an execution space.

use super::ExecutionSpace;
use crate::array::Element;
use crate::capture::UniqueToken;
use crate::contents::ViewBuilder;
use crate::dispatch::patterns;
use crate::instance::Instance;
use crate::runtime::BackendId;
use crate::space::MemorySpace;

impl UniqueToken {
    /// As many numbers as `exec` runs items at once.
    pub fn new(exec: &impl ExecutionSpace) -> Self {
        Self::with_size(exec.concurrency())
    }
}

impl<'a, T: Element, const R: usize, M: MemorySpace> ViewBuilder<'a, T, R, M> {
    /// Puts the View on this instance's device and writes its content there, rather than on the
    /// default instance.
    pub fn on(self, exec: &'a impl ExecutionSpace) -> Self {
        self.on_instance(exec.instance())
    }
}

impl<E: ExecutionSpace> patterns::Launches for E {
    const BACKEND: BackendId = <E as ExecutionSpace>::BACKEND;

    #[inline(always)]
    fn launch_instance(&self) -> &Instance {
        self.instance()
    }
}
