//! The execution spaces of the host: `Serial` and `Threads`.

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

        // SAFETY: `backend` returns a host backend, as `BACKEND` says, and `instance` returns the
        // instance that was passed to `from_instance`.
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

        // SAFETY: the kernels of this execution space run on the host, which can access every
        // `HostAccessible` space.
        unsafe impl<M: HostAccessible> AccessibleFrom<$name> for M {}
    };
}

host_execution_space! {
    /// The execution space that runs kernels on the calling thread.
    ///
    /// ```
    /// # use space_core::*;
    /// let exec = Serial::new()?;
    /// assert_eq!(exec.concurrency(), 1);
    /// assert_eq!(exec.parallel_reduce("sum", 1..5u32, Sum, kernel!(|i| i))?, 10);
    /// # Ok::<(), Error>(())
    /// ```
    Serial, SERIAL
}

host_execution_space! {
    /// The execution space that runs kernels on the calling thread and a pool of worker threads.
    ///
    /// By default there is one thread for each processor that the program may use.
    /// [`Settings::num_threads`](crate::Settings::num_threads) chooses another number.
    ///
    /// ```
    /// # use space_core::*;
    /// let exec = Threads::new()?;
    /// let mut squares = exec.new_view("squares", 4)?;
    /// exec.parallel_for("square", 0..4, kernel!(|i| squares[i] = i * i))?;
    /// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
    /// # Ok::<(), Error>(())
    /// ```
    Threads, THREADS
}
