//! The default execution and memory spaces of an application, selected by Cargo features.

/// Declares type aliases for the default spaces, as Kokkos has them, in the module that calls the
/// macro.
///
/// The aliases are `DefaultExecutionSpace`, `DefaultMemorySpace`, `DefaultHostExecutionSpace`,
/// `DefaultHostMirrorSpace`, `DefaultSharedSpace` and `DefaultPinnedSpace`. The default execution
/// space is the first device backend in [`BackendName::ALL`](crate::BackendName::ALL) whose Cargo
/// feature is enabled, or `Threads` if there is none.
///
/// Only an application should call this macro. Any crate in a program can enable a feature, and so
/// change the default. A library should be generic over its
/// [`ExecutionSpace`](crate::ExecutionSpace) instead.
///
/// ```no_run
/// use granum::prelude::*;
///
/// granum::default_spaces!();
///
/// fn main() -> Result<()> {
///     let x = View::<f64, 1, DefaultMemorySpace>::new("x", 100)?;
///     let sum = DefaultExecutionSpace::new()?.parallel_reduce("sum", 0..100, Sum, kernel!(|i| x[i]))?;
///     assert_eq!(sum, 0.0);
///     Ok(())
/// }
/// ```
#[macro_export]
macro_rules! default_spaces {
    () => {
        /// The most preferred of the execution spaces that this program was built with.
        #[allow(dead_code)]
        pub(crate) type DefaultExecutionSpace = $crate::__Best;
        /// The memory space of the default execution space.
        #[allow(dead_code)]
        pub(crate) type DefaultMemorySpace = <$crate::__Best as $crate::ExecutionSpace>::Memory;
        /// The preferred execution space on the host.
        #[allow(dead_code)]
        pub(crate) type DefaultHostExecutionSpace = $crate::Threads;
        /// The memory space that holds the host mirrors of Views in the default memory space.
        #[allow(dead_code)]
        pub(crate) type DefaultHostMirrorSpace =
            <DefaultMemorySpace as $crate::MemorySpace>::Mirror;
        /// The memory that both the host and the default execution space can access, if the backend
        /// has such memory.
        #[allow(dead_code)]
        pub(crate) type DefaultSharedSpace = $crate::SharedSpace<DefaultExecutionSpace>;
        /// The pinned host memory of the default execution space, if the backend has such memory.
        #[allow(dead_code)]
        pub(crate) type DefaultPinnedSpace = $crate::PinnedSpace<DefaultExecutionSpace>;
    };
}

cfg_select! {
    feature = "cuda" => {
        #[doc(hidden)]
        pub type Best = crate::Cuda;
    }
    feature = "hip" => {
        #[doc(hidden)]
        pub type Best = crate::Hip;
    }
    feature = "sycl" => {
        #[doc(hidden)]
        pub type Best = crate::Sycl;
    }
    feature = "omptarget" => {
        #[doc(hidden)]
        pub type Best = crate::OpenMpTarget;
    }
    _ => {
        #[doc(hidden)]
        pub type Best = crate::Threads;
    }
}
