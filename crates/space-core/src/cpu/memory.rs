//! Allocates, copies and zeroes host memory.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::workers::Workers;
use crate::error::{Result, RuntimeError};
use crate::runtime::Block;

/// The smallest copy or fill that uses the pool. Below this size, one thread finishes before the
/// others have started.
const WORTH_SHARING: usize = 256 << 10;

/// The smallest copy that uses non-temporal stores. A copy of this size would not stay in a cache.
#[cfg(target_arch = "x86_64")]
const WORTH_STREAMING: usize = 32 << 20;

/// The size of a cache line.
#[cfg(target_arch = "x86_64")]
const CACHE_LINE: usize = 64;

/// The size of a transparent huge page.
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// The name of the host's allocator in an allocation error.
pub(crate) const MECHANISM: &str = "the global allocator";

/// Allocates `bytes` of uninitialised memory. `bytes` must not be zero.
pub(crate) fn allocate(bytes: usize) -> Result<NonNull<u8>, RuntimeError> {
    let layout = Layout::from_size_align(bytes, Block::ALIGNMENT).map_err(RuntimeError::new)?;
    assert_ne!(bytes, 0);
    // SAFETY: `alloc` needs a size that is not zero, which was just asserted.
    let data = NonNull::new(unsafe { alloc::alloc(layout) });
    let data = data.ok_or_else(|| RuntimeError::new("out of memory"))?;
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let skipped = data.align_offset(HUGE_PAGE);
        // SAFETY: `skipped` is less than one huge page, so the range lies within the allocation.
        // The advice changes no content, and if it is ignored the memory is only slower.
        unsafe {
            libc::madvise(
                data.as_ptr().add(skipped).cast(),
                (bytes - skipped) / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    Ok(data)
}

/// Frees memory that [`allocate`] returned.
///
/// # Safety
///
/// `allocate(bytes)` must have returned `data`, and nothing may use the memory afterwards.
pub(crate) unsafe fn deallocate(data: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller guarantees that `allocate` returned `data` for this size, so the layout is
    // valid and is the one that the memory was allocated with.
    unsafe {
        alloc::dealloc(data.as_ptr(), Layout::from_size_align_unchecked(bytes, Block::ALIGNMENT))
    }
}

/// Copies `bytes`, in parallel if the copy is large.
///
/// # Safety
///
/// Both pointers must be valid for `bytes`, and the ranges must not overlap. During the call
/// nothing else may access `to` or write `from`.
pub(crate) unsafe fn copy(workers: &Workers, to: *mut u8, from: *mut u8, bytes: usize) {
    let to = AtomicPtr::new(to);
    let from = AtomicPtr::new(from);
    // SAFETY: the caller guarantees two valid, disjoint ranges without conflicting accesses. The
    // pieces partition `0..bytes`, so each is in bounds and has one writer.
    in_pieces(workers, bytes, &|piece| unsafe {
        let to = to.load(Relaxed);
        let from = from.load(Relaxed);
        let to = to.add(piece.start);
        let from = from.add(piece.start);
        #[cfg(target_arch = "x86_64")]
        if bytes >= WORTH_STREAMING {
            return stream(to, from, piece.len());
        }
        to.copy_from_nonoverlapping(from, piece.len());
    });
}

/// Copies with non-temporal stores, which bypass the caches and so do not read the destination
/// first.
///
/// # Safety
///
/// Both pointers must be valid for `bytes`, and the ranges must not overlap. During the call
/// nothing else may access `to` or write `from`.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    let start = to.align_offset(CACHE_LINE).min(bytes);
    let end = bytes - (bytes - start) % CACHE_LINE;
    // SAFETY: `0..start`, `start..end` and `end..bytes` lie within both of the caller's ranges. The
    // middle part of `to` consists of whole cache lines, so each 16-byte store is aligned. The
    // fence orders the non-temporal stores before this thread's later accesses.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for offset in (start..end).step_by(16) {
            _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
        }
        _mm_sfence();
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
    }
}

/// Zeroes `bytes`, in parallel if the range is large. Each thread zeroes the chunk that it will
/// later work on, so the first-touch policy puts new pages on that thread's NUMA node.
///
/// # Safety
///
/// `to` must be valid for `bytes`, and nothing else may access the range during the call.
pub(crate) unsafe fn zero(workers: &Workers, to: *mut u8, bytes: usize) {
    let to = AtomicPtr::new(to);
    // SAFETY: the caller guarantees a valid range that nothing else accesses. The pieces partition
    // `0..bytes`, so each is in bounds and has one writer.
    in_pieces(workers, bytes, &|piece| unsafe {
        to.load(Relaxed).add(piece.start).write_bytes(0, piece.len())
    });
}

/// Calls `work` with disjoint pieces that together cover `0..bytes`.
fn in_pieces(workers: &Workers, bytes: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    if bytes < WORTH_SHARING {
        return work(0..bytes);
    }
    workers
        .run(bytes, workers.shares(bytes, None), &|_, piece| work(piece))
        .unwrap_or_else(|panic| resume_unwind(panic.payload));
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    #[test]
    fn streaming_copies_exactly_its_bytes_at_any_alignment() {
        let from: Vec<u8> = (1..=255).collect();
        for (skipped, bytes) in (0..64).flat_map(|n| [0, 1, 63, 64, 200, 255].map(|m| (n, m))) {
            let mut to = [0; 320];
            let mut expected = [0; 320];
            expected[skipped..][..bytes].copy_from_slice(&from[..bytes]);
            // SAFETY: the two buffers are distinct, `from` has 255 bytes, and `to` has at least 257
            // after `skipped`.
            unsafe { super::stream(to[skipped..].as_mut_ptr(), from.as_ptr(), bytes) };
            assert_eq!(to, expected);
        }
    }
}
