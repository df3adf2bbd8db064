//! Temporary Views that a device does not zero, which saves one write of the whole View.

use space_core::{BackendId, Element, ExecutionSpace, Extents, Layout, Result, View};

/// Allocates a temporary View on `exec`. Its elements are uninitialised on a device, and zero on
/// the host.
///
/// # Safety
///
/// The caller must write each element before any operation reads or copies it, whatever safe code
/// does meanwhile. Two cases need care:
///
/// - A kernel that faults on a device leaves its output incomplete. The launch has already
///   returned `Ok` by then, and the operations that are queued after it still run.
/// - Another thread can write the caller's inputs between two launches, through a clone of a View.
pub(crate) unsafe fn buffer<E: ExecutionSpace, T: Element, const R: usize>(
    exec: &E,
    label: &str,
    extents: impl Extents<R>,
    layout: Layout,
) -> Result<View<T, R, E::Memory>> {
    let builder = View::builder(label, extents).layout(layout).on(exec);
    if E::BACKEND == BackendId::HOST {
        return builder.zeroed();
    }
    // SAFETY: `uninitialized` requires that no element is read, copied or put under a guard before
    // it is written. The caller guarantees the first two, and a guard counts as a read.
    unsafe { builder.uninitialized() }
}
