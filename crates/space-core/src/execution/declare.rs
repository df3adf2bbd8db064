//! The macro that declares a device backend's spaces, and implements the access traits for them.

/// Declares the execution space and the memory spaces of a device's `Runtime`. The syntax is
/// documented at `space_device::spaces!`.
///
/// By writing `unsafe`, the caller guarantees that no other backend has the same `BackendId`.
#[doc(hidden)]
#[macro_export]
macro_rules! declare_spaces {
    (
        $(#[$doc:meta])* $visibility:vis $execution:ident = unsafe($identity:expr, $runtime:expr);
        $(#[$device_doc:meta])* device $device:ident = $device_name:literal;
        $($(#[$other_doc:meta])* $kind:ident $other:ident = $other_name:literal;)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        $visibility struct $execution($crate::backend::Instance);

        const _: () = {
            use $crate::backend::{Backend, Instance};
            use $crate::{BackendId, ExecutionSpace};

            // SAFETY: `backend` returns a backend that is created with `BACKEND` as its identity,
            // and `instance` returns the instance that was passed to `from_instance`.
            unsafe impl ExecutionSpace for $execution {
                const NAME: &'static str = stringify!($execution);
                const BACKEND: BackendId = $identity;
                type Memory = $device;
                type Staging = $crate::declare_spaces!(@staging $($other)*);
                type Size = u32;

                fn backend() -> &'static Backend {
                    static BACKEND: Backend =
                        Backend::new($execution::NAME, $execution::BACKEND, $runtime);
                    &BACKEND
                }

                unsafe fn from_instance(instance: Instance) -> Self {
                    Self(instance)
                }

                fn instance(&self) -> &Instance {
                    &self.0
                }
            }
        };

        $crate::declare_spaces!(@device $execution, $device, $(#[$device_doc])* $visibility $device = $device_name);
        $($crate::declare_spaces!(@$kind $execution, $device, $(#[$other_doc])* $visibility $other = $other_name);)*
        $crate::declare_spaces!(@sharing $execution $(, $kind $other)*);
    };

    (@staging $shared:ident $pinned:ident) => { $pinned };

    (@staging) => { $crate::HostSpace };

    (@sharing $execution:ident, shared $shared:ident, pinned $pinned:ident) => {
        impl $crate::SharesMemory for $execution {
            type Shared = $shared;
            type Pinned = $pinned;
        }
    };

    (@sharing $execution:ident) => {};

    (@device $execution:ident, $device:ident, $($declaration:tt)*) => {
        $crate::declare_spaces!(@memory $execution, Device, $crate::HostSpace, $execution, $($declaration)*);
    };

    (@shared $execution:ident, $device:ident, $(#[$doc:meta])* $visibility:vis $space:ident = $name:literal) => {
        $crate::declare_spaces!(@memory $execution, Shared, Self, $execution, $(#[$doc])* $visibility $space = $name);
        // SAFETY: the host can access managed memory.
        unsafe impl $crate::HostAccessible for $space {}
        // SAFETY: only this backend's kernels access its device memory, and they can also access
        // its managed memory.
        unsafe impl $crate::AssignableTo<$device> for $space {}
    };

    (@pinned $execution:ident, $device:ident, $(#[$doc:meta])* $visibility:vis $space:ident = $name:literal) => {
        $crate::declare_spaces!(@memory $execution, Pinned, Self, $crate::Threads, $(#[$doc])* $visibility $space = $name);
        // SAFETY: pinned memory is host memory, so the host can access it.
        unsafe impl $crate::HostAccessible for $space {}
        // SAFETY: pinned memory is host memory, so whatever can access `HostSpace` can access it.
        unsafe impl $crate::AssignableTo<$crate::HostSpace> for $space {}
    };

    (
        @memory $execution:ident, $kind:ident, $mirror:ty, $default:ty,
        $(#[$doc:meta])* $visibility:vis $space:ident = $name:literal
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        $visibility enum $space {}

        const _: () = {
            use $crate::backend::Backend;
            use $crate::{
                AccessibleFrom, BackendId, ExecutionSpace, Layout, MemoryKind, MemorySpace,
            };

            // SAFETY: `backend` returns the execution space's backend, whose driver allocates
            // memory of this kind. `Base` is the space itself, and so is `Mirror` unless the kind
            // is `Device`.
            unsafe impl MemorySpace for $space {
                const NAME: &'static str = $name;
                const BACKEND: BackendId = <$execution as ExecutionSpace>::BACKEND;
                const KIND: MemoryKind = MemoryKind::$kind;
                const LAYOUT: Layout = if matches!(Self::KIND, MemoryKind::Pinned) { Layout::Right } else { Layout::Left };
                type Base = Self;
                type Mirror = $mirror;
                type Execution = $default;

                fn backend() -> &'static Backend {
                    <$execution as ExecutionSpace>::backend()
                }
            }

            // SAFETY: the execution space belongs to the backend that allocates this space, and a
            // backend's kernels can access all the memory that it allocates.
            unsafe impl AccessibleFrom<$execution> for $space {}
        };
    };
}
