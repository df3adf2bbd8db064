//! Tables of the handles that callers hold. A handle that is stale or of the wrong kind causes an
//! error instead of a crash.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::platform::{INVALID_HANDLE, Object, Result};

/// A number that takes the place of HIP's pointer to an opaque structure. It is never zero.
pub(super) type Handle = usize;

/// The live objects of one kind, by handle.
pub(super) struct Handles<T = Object>(Mutex<BTreeMap<Handle, T>>);

impl<T: Clone> Handles<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(super) fn add(&self, object: T) -> Handle {
        // HIP reserves the first few values for its special streams.
        static NEXT: AtomicUsize = AtomicUsize::new(16);
        let handle = NEXT.fetch_add(1, Relaxed);
        self.set(handle, object);
        handle
    }

    pub(super) fn set(&self, handle: Handle, object: T) {
        self.0.lock().insert(handle, object);
    }

    pub(super) fn get(&self, handle: Handle) -> Result<T> {
        self.0.lock().get(&handle).cloned().ok_or(INVALID_HANDLE)
    }

    pub(super) fn all(&self) -> Vec<T> {
        self.0.lock().values().cloned().collect()
    }

    pub(super) fn remove(&self, handle: Handle) -> Result<T> {
        self.0.lock().remove(&handle).ok_or(INVALID_HANDLE)
    }
}
