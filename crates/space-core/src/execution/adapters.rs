//! The methods and impls of lower layers that take an execution space. They are defined here
//! because a lower layer may not name `ExecutionSpace`.

use super::ExecutionSpace;
use crate::array::Element;
use crate::capture::UniqueToken;
use crate::contents::ViewBuilder;
use crate::dispatch::patterns;
use crate::instance::Instance;
use crate::runtime::BackendId;
use crate::space::MemorySpace;

impl UniqueToken {
    /// Creates a token with one ID for each work item that `exec` can run at the same time.
    pub fn new(exec: &impl ExecutionSpace) -> Self {
        Self::with_size(exec.concurrency())
    }
}

impl<'a, T: Element, const R: usize, M: MemorySpace> ViewBuilder<'a, T, R, M> {
    /// Allocates the View on the device of `exec`, and initialises it on that instance. Without
    /// this option, the default instance is used.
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
