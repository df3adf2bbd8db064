//! The access table, which says what is possible between two spaces. It is available as constants
//! and as trait bounds.

use super::memory::MemorySpace;
use crate::runtime::{BackendId, MemoryKind};

/// The relation between two spaces, like Kokkos's `SpaceAccessibility`. A value is one cell of the
/// access table, whose row is the first space and whose column is the second.
///
/// ```
/// # use space_core::*;
/// let access = SpaceAccess::between::<HostSpace, ScratchSpace<Threads>>();
/// assert!(access.accessible && !access.assignable && !access.deep_copy);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpaceAccess {
    /// Whether a View in the second space converts to a View in the first space without a copy.
    pub assignable: bool,
    /// Whether the execution space of the first space can access memory in the second space.
    pub accessible: bool,
    /// Whether `deep_copy` can copy between the two spaces.
    pub deep_copy: bool,
}

impl SpaceAccess {
    /// Returns the relation between the memory space `Row` and `Column`, which is a memory space or
    /// a [`ScratchSpace`](crate::ScratchSpace).
    pub const fn between<Row: MemorySpace, Column: sealed::Column>() -> Self {
        use MemoryKind::{Device, Host, Pinned, Shared};

        let (owner, kind) = Column::MEMORY;
        let executor = match Row::KIND {
            Host | Pinned => BackendId::HOST,
            Device | Shared => Row::BACKEND,
        };
        let Some(kind) = kind else {
            return Self { assignable: false, accessible: executor.is(owner), deep_copy: false };
        };
        Self {
            assignable: match (Row::KIND, kind) {
                (Host, Host | Pinned) => true,
                (Device, Device | Shared) | (Shared, Shared) | (Pinned, Pinned) => {
                    Row::BACKEND.is(owner)
                }
                _ => false,
            },
            accessible: executor.reaches(owner, kind),
            deep_copy: true,
        }
    }
}

pub(crate) mod sealed {
    use super::{BackendId, MemoryKind, MemorySpace};

    pub trait Column {
        /// The backend that owns the memory, and the kind of memory, which is `None` for scratch.
        const MEMORY: (BackendId, Option<MemoryKind>);
    }

    impl<M: MemorySpace> Column for M {
        const MEMORY: (BackendId, Option<MemoryKind>) = (M::BACKEND, Some(M::KIND));
    }
}

impl BackendId {
    /// Returns whether this backend's kernels can access memory of `kind` that `owner` allocated.
    pub(crate) const fn reaches(self, owner: BackendId, kind: MemoryKind) -> bool {
        if self.is(Self::HOST) { !matches!(kind, MemoryKind::Device) } else { self.is(owner) }
    }
}

/// A memory space that kernels on the execution space `E` can access.
///
/// Code that is generic over a memory space `M` states this bound as `M::Base: AccessibleFrom<E>`.
///
/// # Safety
///
/// Either `E` must belong to the backend that allocates this space, or `E` must run on the host and
/// this space must be [`HostAccessible`].
#[diagnostic::on_unimplemented(
    message = "kernels on `{E}` cannot touch memory in `{Self}`",
    label = "this uses a View that lives in `{Self}`",
    note = "make a View where the kernel runs, with `mirror` or `new_view`, and fill it with `deep_copy`",
    note = "code that is generic over a memory space `M` needs the bound `M::Base: granum::AccessibleFrom<E>`"
)]
pub unsafe trait AccessibleFrom<E>: MemorySpace {}

/// A memory space that the host can access.
///
/// # Safety
///
/// The host must be able to read and write memory in this space whenever no device work uses the
/// same elements.
#[diagnostic::on_unimplemented(
    message = "the host cannot touch memory in `{Self}`",
    label = "this uses a View that lives in `{Self}`",
    note = "make a host copy with `mirror` and `deep_copy`, or with `to_vec`"
)]
pub unsafe trait HostAccessible: MemorySpace {}

/// A memory space whose Views convert to Views in the space `M` without a copy; see
/// [`View::into_space`](crate::View::into_space).
///
/// # Safety
///
/// Every processor that can access memory in `M` must be able to access memory in this space.
#[diagnostic::on_unimplemented(
    message = "a View in `{Self}` cannot become one in `{M}` without a copy",
    note = "make a View in `{M}`, and fill it with `deep_copy`"
)]
pub unsafe trait AssignableTo<M>: MemorySpace {}

// SAFETY: both spaces are the same, so the same processors can access them.
unsafe impl<M: MemorySpace> AssignableTo<M> for M {}
