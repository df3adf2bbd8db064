//! Backend-independent names for the memory spaces that belong to an execution space.

use std::marker::PhantomData;

use super::ExecutionSpace;
use crate::runtime::{BackendId, MemoryKind};
use crate::space::{AccessibleFrom, AssignableTo, HostAccessible, HostSpace, MemorySpace, sealed};

/// An execution space with memory that both its kernels and the host can access. Every backend
/// except OpenMP target has such memory.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no memory that it shares with the host",
    note = "use a `DualView`, or a mirror and `deep_copy`"
)]
pub trait SharesMemory: ExecutionSpace {
    /// Managed (unified) memory, which migrates to the host or the device when either accesses it.
    type Shared: MemorySpace<Base = Self::Shared>
        + HostAccessible
        + AccessibleFrom<Self>
        + AssignableTo<Self::Memory>
        + 'static;
    /// Pinned (page-locked) memory, which stays on the host while kernels access it.
    type Pinned: MemorySpace<Base = Self::Pinned>
        + HostAccessible
        + AccessibleFrom<Self>
        + AssignableTo<HostSpace>
        + 'static;
}

/// The default memory space of the execution space `E`.
pub type DefaultSpace<E> = <E as ExecutionSpace>::Memory;
/// The memory space of the host mirrors of Views in [`DefaultSpace<E>`].
pub type HostMirrorSpace<E> = <DefaultSpace<E> as MemorySpace>::Mirror;
/// The managed (unified) memory space of `E`, such as `CudaUvmSpace`.
pub type SharedSpace<E> = <E as SharesMemory>::Shared;
/// The pinned memory space of `E`, such as `CudaHostPinnedSpace`.
pub type PinnedSpace<E> = <E as SharesMemory>::Pinned;

/// The memory of [`Scratch`](crate::Scratch) arrays, which exists only inside the kernels of `E`.
///
/// No View can be allocated in this space. The type serves as a column of the [access
/// table](crate::SpaceAccess).
#[derive(Debug)]
pub struct ScratchSpace<E>(PhantomData<E>);

impl<E: ExecutionSpace> sealed::Column for ScratchSpace<E> {
    const MEMORY: (BackendId, Option<MemoryKind>) = (E::BACKEND, None);
}
