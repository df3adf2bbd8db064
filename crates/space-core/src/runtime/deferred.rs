//! Memory outside the pools whose last View is gone, but whose work may not be over.
//!
//! Dropping a View waits for nothing, so such memory is freed by a later fence or allocation.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::pending::Pending;
use crate::lifecycle;

/// With this many bytes waiting, an allocation waits for their work rather than add to them.
const MOST_BYTES: usize = 256 << 20;

/// Frees some memory.
pub(crate) type Release = Box<dyn FnOnce() + Send>;

static WAITING: Mutex<Vec<(Pending, usize, Release)>> = Mutex::new(Vec::new());
/// Their size. Each counts as 64 KiB at least, which bounds their number too.
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Calls `release` once `pending` is over: now, if it is.
pub(crate) fn after(pending: Pending, bytes: usize, release: impl FnOnce() + Send + 'static) {
    // One deallocator's panic must not keep the others from their turn.
    let release = || lifecycle::contain(release).unwrap_or_default();
    if pending.is_over() {
        return release();
    }
    let bytes = bytes.max(64 << 10);
    BYTES.fetch_add(bytes, Relaxed);
    WAITING.lock().push((pending, bytes, Box::new(release)));
}

/// Frees what is known to be unused.
pub(crate) fn release_finished() {
    release(Pending::is_over);
}

/// Waits for all the work, and frees what it used. If a wait fails, that memory waits for the next call.
pub(crate) fn release_all() {
    release(|_| true);
}

/// Keeps the waiting memory within bounds, before more is allocated.
pub(crate) fn relieve() {
    if BYTES.load(Relaxed) > MOST_BYTES {
        release_all();
    }
}

fn release(chosen: impl Fn(&Pending) -> bool) {
    if BYTES.load(Relaxed) == 0 {
        return;
    }
    // A deallocator may drop Views of its own, so none runs under the lock.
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
