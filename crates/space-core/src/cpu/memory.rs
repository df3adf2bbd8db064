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

/// Below this many bytes, one thread is done before others have started.
const WORTH_SHARING: usize = 256 << 10;

/// A copy of this many bytes would not stay in a cache.
#[cfg(target_arch = "x86_64")]
const WORTH_STREAMING: usize = 32 << 20;

#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// How a failure names what allocates.
pub(crate) const MECHANISM: &str = "the global allocator";

/// Allocates `bytes`, which is not zero, with any content.
pub(crate) fn allocate(bytes: usize) -> Result<NonNull<u8>, RuntimeError> {
    let layout = Layout::from_size_align(bytes, Block::ALIGNMENT).map_err(RuntimeError::new)?;
    assert_ne!(bytes, 0);
    // SAFETY: the size is not zero.
    let data = NonNull::new(unsafe { alloc::alloc(layout) });
    let data = data.ok_or_else(|| RuntimeError::new("out of memory"))?;
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let skipped = data.align_offset(HUGE_PAGE);
        // SAFETY: the pages lie within the allocation, and the advice changes no content. If it
        // is not taken, they are only slower.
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

/// # Safety
///
/// `allocate` gave `data` for `bytes`, and nothing uses it any more.
pub(crate) unsafe fn deallocate(data: NonNull<u8>, bytes: usize) {
    // SAFETY: `allocate` accepted this layout, and gave `data` for it.
    unsafe {
        alloc::dealloc(data.as_ptr(), Layout::from_size_align_unchecked(bytes, Block::ALIGNMENT))
    }
}

/// # Safety
///
/// Both are valid for `bytes` and distinct. Nothing else uses `to`, or writes `from`.
pub(crate) unsafe fn copy(workers: &Workers, to: *mut u8, from: *mut u8, bytes: usize) {
    let to = AtomicPtr::new(to);
    let from = AtomicPtr::new(from);
    // SAFETY: the pieces lie within both, and each has one writer.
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

/// Copies with stores that pass the caches by, and so do not read the destination first.
///
/// # Safety
///
/// As for [`copy`].
#[cfg(target_arch = "x86_64")]
unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    let start = to.align_offset(64).min(bytes);
    let end = bytes - (bytes - start) % 64;
    // SAFETY: the three parts lie within both, the middle one is aligned, and the fence orders its
    // stores before whatever this thread does next.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for offset in (start..end).step_by(16) {
            _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
        }
        _mm_sfence();
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
    }
}

/// Each thread zeroes the share that it will work on, which puts new pages on its memory node.
///
/// # Safety
///
/// `to` is valid for `bytes`, and nothing else uses it.
pub(crate) unsafe fn zero(workers: &Workers, to: *mut u8, bytes: usize) {
    let to = AtomicPtr::new(to);
    // SAFETY: the pieces lie within it, and each has one writer.
    in_pieces(workers, bytes, &|piece| unsafe {
        to.load(Relaxed).add(piece.start).write_bytes(0, piece.len())
    });
}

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
            // SAFETY: both have room for that many bytes.
            unsafe { super::stream(to[skipped..].as_mut_ptr(), from.as_ptr(), bytes) };
            assert_eq!(to, expected);
        }
    }
}
