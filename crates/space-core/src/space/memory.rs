//! Where a View lives.

use super::access::HostAccessible;
use crate::array::Layout;
use crate::execution::ExecutionSpace;
use crate::registry::Backend;
use crate::runtime::{BackendId, MemoryKind};

/// A kind of memory, named by the third parameter of a [`View`](crate::View).
///
/// # Safety
///
/// Only Granum and `space_device::spaces!` implement it; a space of your own is a
/// [`Logical`](crate::Logical) one. Its backend must allocate memory of `KIND`.
/// `Base` must have the same backend and kind. Unless that is `Device`, it must be sound to take a
/// View in this space for one in `Mirror`.
pub unsafe trait MemorySpace: Sized + Send + Sync {
    /// The name in errors and tools, such as `"Host"` or `"CudaUVM"`.
    const NAME: &'static str;
    /// The backend that allocates it.
    const BACKEND: BackendId;
    /// Who reaches it.
    const KIND: MemoryKind;
    /// The layout of a View that names none.
    const LAYOUT: Layout;

    /// The space whose access rules apply: this one, unless it only renames another.
    type Base: MemorySpace;
    /// Where mirrors live: this space if the host reaches it, and `HostSpace` if not.
    type Mirror: MemorySpace<Base: HostAccessible, Mirror = Self::Mirror>;
    /// The execution space that works on it by default.
    type Execution: ExecutionSpace;

    #[doc(hidden)]
    fn backend() -> &'static Backend;
}
