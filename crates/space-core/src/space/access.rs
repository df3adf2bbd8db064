//! The access table, as constants and as trait bounds.

use super::memory::MemorySpace;
use crate::runtime::{BackendId, MemoryKind};

/// One cell of the access table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpaceAccess {
    /// Whether a View in the second space converts, without a copy, to one in the first.
    pub assignable: bool,
    /// Whether the first space's execution space may touch memory of the second.
    pub accessible: bool,
    /// Whether `deep_copy` works between them.
    pub deep_copy: bool,
}

impl SpaceAccess {
    /// The cell from `Row` to `Column`, which is a memory space or a [`ScratchSpace`](crate::ScratchSpace).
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
        /// Whose it is, and its kind unless it is scratch.
        const MEMORY: (BackendId, Option<MemoryKind>);
    }

    impl<M: MemorySpace> Column for M {
        const MEMORY: (BackendId, Option<MemoryKind>) = (M::BACKEND, Some(M::KIND));
    }
}

impl BackendId {
    /// Whether this backend's kernels may touch `owner`'s memory of `kind`.
    pub(crate) const fn reaches(self, owner: BackendId, kind: MemoryKind) -> bool {
        if self.is(Self::HOST) { !matches!(kind, MemoryKind::Device) } else { self.is(owner) }
    }
}

/// Memory that kernels on `E` may touch.
///
/// # Safety
///
/// They really may: `E` is of the backend that allocates this space, or runs on the host and the
/// space is [`HostAccessible`].
#[diagnostic::on_unimplemented(
    message = "kernels on `{E}` cannot touch memory in `{Self}`",
    label = "this uses a View that lives in `{Self}`",
    note = "make a View where the kernel runs, with `mirror` or `new_view`, and fill it with `deep_copy`",
    note = "code that is generic over a memory space `M` needs the bound `M::Base: granum::AccessibleFrom<E>`"
)]
pub unsafe trait AccessibleFrom<E>: MemorySpace {}

/// Memory that the host may touch.
///
/// # Safety
///
/// It really may, whenever no device work uses the same elements.
#[diagnostic::on_unimplemented(
    message = "the host cannot touch memory in `{Self}`",
    label = "this uses a View that lives in `{Self}`",
    note = "make a host copy with `mirror` and `deep_copy`, or with `to_vec`"
)]
pub unsafe trait HostAccessible: MemorySpace {}

/// Memory whose Views convert, without a copy, to Views in `M`.
///
/// # Safety
///
/// Everything that may touch memory in `M` may touch this memory.
#[diagnostic::on_unimplemented(
    message = "a View in `{Self}` cannot become one in `{M}` without a copy",
    note = "make a View in `{M}`, and fill it with `deep_copy`"
)]
pub unsafe trait AssignableTo<M>: MemorySpace {}

// SAFETY: the spaces are one.
unsafe impl<M: MemorySpace> AssignableTo<M> for M {}
