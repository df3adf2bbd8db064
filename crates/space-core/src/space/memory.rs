//! The trait that all memory spaces implement.

use super::access::HostAccessible;
use crate::array::Layout;
use crate::execution::ExecutionSpace;
use crate::registry::Backend;
use crate::runtime::{BackendId, MemoryKind};

/// A kind of memory, such as host memory or a GPU's memory. The third type parameter of a
/// [`View`](crate::View) is its memory space.
///
/// To get a space with a name that you choose, use [`Logical`](crate::Logical).
///
/// # Safety
///
/// Only Granum and `space_device::spaces!` may implement this trait.
///
/// - The backend must allocate memory of the kind `KIND`.
/// - `Base` must have the same backend and kind as this space.
/// - Unless the kind is `Device`, it must be sound to treat a View in this space as a View in
///   `Mirror`.
pub unsafe trait MemorySpace: Sized + Send + Sync {
    /// The name of the space in errors and tools, such as `"Host"` or `"CudaUVM"`.
    const NAME: &'static str;
    /// The backend that allocates the memory.
    const BACKEND: BackendId;
    /// The kind of memory, which determines the processors that can access it.
    const KIND: MemoryKind;
    /// The default layout of Views in this space.
    const LAYOUT: Layout;

    /// The space whose access rules apply. It is `Self`, unless this space only renames another
    /// space, as [`Logical`](crate::Logical) and [`Borrowed`](crate::Borrowed) do.
    type Base: MemorySpace;
    /// The space of host mirrors: the same memory if the host can access it, and otherwise
    /// `HostSpace`.
    type Mirror: MemorySpace<Base: HostAccessible, Mirror = Self::Mirror>;
    /// The execution space that works on this memory by default.
    type Execution: ExecutionSpace;

    #[doc(hidden)]
    fn backend() -> &'static Backend;
}
