//! Declares a backend's spaces, with their cells of the access table.

/// Declares the execution space of a device's `Runtime`, and its memory spaces, as `space_device::spaces!`
/// describes. The `unsafe` promises that no other backend has this identity.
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

            // SAFETY: the backend is made with this identity, and the instance is kept as given.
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
        // SAFETY: the host reaches shared memory.
        unsafe impl $crate::HostAccessible for $space {}
        // SAFETY: the backend's kernels reach shared memory as they do device memory.
        unsafe impl $crate::AssignableTo<$device> for $space {}
    };

    (@pinned $execution:ident, $device:ident, $(#[$doc:meta])* $visibility:vis $space:ident = $name:literal) => {
        $crate::declare_spaces!(@memory $execution, Pinned, Self, $crate::Threads, $(#[$doc])* $visibility $space = $name);
        // SAFETY: pinned memory is host memory.
        unsafe impl $crate::HostAccessible for $space {}
        // SAFETY: pinned memory is host memory.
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

            // SAFETY: the backend is the execution space's, whose driver allocates this kind.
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

            // SAFETY: a backend's kernels reach all the memory that it allocates.
            unsafe impl AccessibleFrom<$execution> for $space {}
        };
    };
}
