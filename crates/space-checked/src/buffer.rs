//! The host memory that `Checked` uses in place of device memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use space_core::RuntimeError;
use space_core::backend::Block;

/// An owned allocation of zeroed memory, with the alignment of a [`Block`]. Its pages take no
/// physical memory until they are touched.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the buffer is the sole owner of its allocation, which has no tie to a thread. The global
// allocator lets any thread free it.
unsafe impl Send for Buffer {}
// SAFETY: a shared reference only reads the immutable fields, to return an address. It never
// accesses the memory, so whoever dereferences that address is responsible for synchronisation.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub(crate) fn new(bytes: usize) -> Result<Self, RuntimeError> {
        // The system's allocator zeroes lazily only at a small alignment. The buffer is therefore
        // padded, and `data` aligns the address.
        let padded = bytes.saturating_add(Block::ALIGNMENT);
        let layout = Layout::array::<u8>(padded).map_err(RuntimeError::new)?;
        // SAFETY: `alloc_zeroed` requires a non-zero size, and `padded` is at least
        // `Block::ALIGNMENT`.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        Ok(Self { start: start.ok_or_else(|| RuntimeError::new("out of memory"))?, layout })
    }

    /// Returns the aligned address of the first usable byte.
    pub(crate) fn data(&self) -> NonNull<u8> {
        let skipped = self.start.addr().get().wrapping_neg() % Block::ALIGNMENT;
        // SAFETY: the result must stay inside the allocation. `skipped` is less than
        // `Block::ALIGNMENT`, and the allocation has at least that many bytes.
        unsafe { self.start.add(skipped) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `alloc_zeroed` returned `start` for this same `layout`, and only this drop frees
        // it.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
