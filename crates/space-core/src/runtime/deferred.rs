//! Frees memory that belongs to no pool, once the work on it has finished.
//!
//! Dropping a View never waits for a device. If work on its memory is still pending, the memory is
//! put on a list, and a later fence or allocation frees it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::pending::Pending;
use crate::lifecycle;

/// If more bytes than this are on the list, an allocation first waits for their work and frees
/// them.
const MOST_BYTES: usize = 256 << 20;
/// Each entry counts as at least this many bytes, so that [`MOST_BYTES`] also bounds their number.
const LEAST_COUNTED_BYTES: usize = 64 << 10;

/// A function that frees some memory.
pub(crate) type Release = Box<dyn FnOnce() + Send>;

/// The memory that is waiting to be freed: its pending work, its counted size and its deallocator.
static WAITING: Mutex<Vec<(Pending, usize, Release)>> = Mutex::new(Vec::new());
/// The total counted size of [`WAITING`].
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Calls `release` once `pending` has finished, which is at once if it already has.
pub(crate) fn after(pending: Pending, bytes: usize, release: impl FnOnce() + Send + 'static) {
    // A panic in one deallocator must not keep the others from running.
    let release = || lifecycle::contain(release).unwrap_or_default();
    if pending.is_over() {
        return release();
    }
    let bytes = bytes.max(LEAST_COUNTED_BYTES);
    BYTES.fetch_add(bytes, Relaxed);
    WAITING.lock().push((pending, bytes, Box::new(release)));
}

/// Frees the memory whose work is known to have finished.
pub(crate) fn release_finished() {
    release(Pending::is_over);
}

/// Waits for all the pending work, and frees its memory. If a wait fails, that memory stays on the
/// list for the next call.
pub(crate) fn release_all() {
    release(|_| true);
}

/// Frees the waiting memory if it exceeds [`MOST_BYTES`]. Each allocation calls this first.
pub(crate) fn relieve() {
    if BYTES.load(Relaxed) > MOST_BYTES {
        release_all();
    }
}

fn release(chosen: impl Fn(&Pending) -> bool) {
    if BYTES.load(Relaxed) == 0 {
        return;
    }
    // A deallocator may itself drop Views, so none runs under the lock.
    let due: Vec<_> = WAITING.lock().extract_if(.., |(pending, ..)| chosen(pending)).collect();
    for (pending, bytes, release) in due {
        if pending.wait().is_ok() {
            BYTES.fetch_sub(bytes, Relaxed);
            release();
        } else {
            WAITING.lock().push((pending, bytes, release));
        }
    }
}
