//! Names for an execution space's other memory, which hold on every backend.

use std::marker::PhantomData;

use super::ExecutionSpace;
use crate::runtime::{BackendId, MemoryKind};
use crate::space::{AccessibleFrom, AssignableTo, HostAccessible, HostSpace, MemorySpace, sealed};

/// An execution space that has memory which the host reaches too. All but OpenMP target do.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no memory that it shares with the host",
    note = "use a `DualView`, or a mirror and `deep_copy`"
)]
pub trait SharesMemory: ExecutionSpace {
    /// Memory that moves to whichever of the two touches it.
    type Shared: MemorySpace<Base = Self::Shared>
        + HostAccessible
        + AccessibleFrom<Self>
        + AssignableTo<Self::Memory>
        + 'static;
    /// Memory that stays on the host.
    type Pinned: MemorySpace<Base = Self::Pinned>
        + HostAccessible
        + AccessibleFrom<Self>
        + AssignableTo<HostSpace>
        + 'static;
}

/// The default memory of `E`.
pub type DefaultSpace<E> = <E as ExecutionSpace>::Memory;
/// Where the mirrors of Views in the default memory of `E` live.
pub type HostMirrorSpace<E> = <DefaultSpace<E> as MemorySpace>::Mirror;
/// The shared memory of `E`, such as `CudaUvmSpace`.
pub type SharedSpace<E> = <E as SharesMemory>::Shared;
/// The pinned memory of `E`, such as `CudaHostPinnedSpace`.
pub type PinnedSpace<E> = <E as SharesMemory>::Pinned;

/// The memory that exists only inside the kernels of `E`. No View is allocated in it, and it is a
/// column of the [access table](crate::SpaceAccess).
#[derive(Debug)]
pub struct ScratchSpace<E>(PhantomData<E>);

impl<E: ExecutionSpace> sealed::Column for ScratchSpace<E> {
    const MEMORY: (BackendId, Option<MemoryKind>) = (E::BACKEND, None);
}
