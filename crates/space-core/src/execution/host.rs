//! `HostSpace`, `Serial` and `Threads`.

use super::ExecutionSpace;
use super::portable::SharesMemory;
use crate::instance::Instance;
use crate::registry::{Backend, SERIAL, THREADS};
use crate::runtime::BackendId;
use crate::space::{AccessibleFrom, HostAccessible, HostSpace};

macro_rules! host_execution_space {
    ($(#[$doc:meta])* $name:ident, $backend:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(Instance);

        // SAFETY: the backend is a host one, and the instance is kept as given.
        unsafe impl ExecutionSpace for $name {
            const NAME: &'static str = stringify!($name);
            const BACKEND: BackendId = BackendId::HOST;
            type Memory = HostSpace;
            type Staging = HostSpace;
            type Size = usize;

            fn backend() -> &'static Backend {
                &$backend
            }

            unsafe fn from_instance(instance: Instance) -> Self {
                Self(instance)
            }

            fn instance(&self) -> &Instance {
                &self.0
            }
        }

        impl SharesMemory for $name {
            type Shared = HostSpace;
            type Pinned = HostSpace;
        }

        // SAFETY: its kernels run on the host.
        unsafe impl<M: HostAccessible> AccessibleFrom<$name> for M {}
    };
}

host_execution_space! {
    /// Runs kernels on the calling thread.
    Serial, SERIAL
}

host_execution_space! {
    /// Runs kernels on the calling thread and a pool of others.
    ///
    /// There is one thread for each processor that the program may use, unless the
    /// [settings](crate::Settings::num_threads) give their number.
    Threads, THREADS
}
