//! Host memory that imitates the memory of a device.

use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::ptr::NonNull;

/// The byte that fills new and freed memory, so that a test cannot pass by finding zeros or old
/// data there.
const POISON: u8 = 0xa5;

/// An allocator with a fixed capacity, which lets a test run out of device memory.
#[derive(Debug)]
pub struct Heap {
    free: usize,
    /// The layout of each allocation, by address.
    allocations: HashMap<usize, Layout>,
}

impl Heap {
    /// Creates a heap with a capacity of `bytes`.
    pub fn new(bytes: usize) -> Self {
        Self { free: bytes, allocations: HashMap::new() }
    }

    /// Allocates memory that is aligned to 256 bytes and filled with a nonzero pattern. Returns
    /// `None` if `bytes` is zero or more than is available.
    pub fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let free = self.free.checked_sub(bytes).filter(|_| bytes != 0)?;
        let layout = Layout::from_size_align(bytes, 256).ok()?;
        // SAFETY: `alloc` requires a nonzero size, and the filter above has rejected zero.
        let pointer = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: the pointer is a new allocation of `bytes` bytes, so all of them are writable.
        unsafe { pointer.write_bytes(POISON, bytes) };
        self.allocations.insert(pointer.addr().get(), layout);
        self.free = free;
        Some(pointer)
    }

    /// Frees an allocation. Returns `false`, and does nothing, if `pointer` is not the start of a
    /// live allocation of this heap.
    ///
    /// # Safety
    ///
    /// Nothing may use the memory afterwards, including work that is still queued.
    pub unsafe fn free(&mut self, pointer: *mut u8) -> bool {
        let Some(layout) = self.allocations.remove(&pointer.addr()) else { return false };
        // SAFETY: the table listed this address, so `allocate` got it from the global allocator
        // with this layout and it has not been freed. The caller guarantees that nothing else uses
        // it.
        unsafe {
            pointer.write_bytes(POISON, layout.size());
            alloc::dealloc(pointer, layout);
        }
        self.free += layout.size();
        true
    }
}
