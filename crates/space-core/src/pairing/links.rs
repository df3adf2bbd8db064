//! The links that have a side in one allocation.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{End, Link};
use crate::Access;
use crate::order::{Claim, UseMap};

/// The number of entries in the lists of all allocations.
static LISTED: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Links {
    /// Whether the list has any, which every operation asks without the lock.
    any: AtomicBool,
    /// Each side is entered as a write of its bytes, which every claim on them conflicts with.
    list: Mutex<UseMap<SmallVec<[Arc<Link>; 1]>>>,
}

impl Links {
    pub(crate) const fn new() -> Self {
        Self { any: AtomicBool::new(false), list: Mutex::new(UseMap::new()) }
    }

    /// Whether any allocation has a link. While none has, an operation need not look at its own.
    #[inline]
    pub(crate) fn exist() -> bool {
        LISTED.load(Acquire) > 0
    }

    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.any.load(Acquire)
    }

    pub(super) fn add(&self, end: End<'_>) {
        let mut list = self.list.lock();
        list.entry(Access::Write, end.footprint()).push(Arc::clone(end.link));
        self.any.store(true, Release);
        LISTED.fetch_add(1, Release);
    }

    pub(super) fn remove(&self, end: End<'_>) {
        let mut list = self.list.lock();
        let Some(links) = list.get_mut(Access::Write, end.footprint()) else { return };
        let before = links.len();
        links.retain(|listed| !end.is_of(listed));
        LISTED.fetch_sub(before - links.len(), Release);
        if links.is_empty() {
            list.remove(Access::Write, end.footprint());
        }
        self.any.store(!list.is_empty(), Release);
    }

    /// Visits the link of each side that shares memory with a claim, while the list is locked.
    pub(super) fn for_each_touched(&self, claim: &Claim<'_>, mut visit: impl FnMut(&Arc<Link>)) {
        if self.any() {
            self.list.lock().find_conflict(claim.access, &claim.footprint, |_, _, links| {
                links.iter().for_each(&mut visit);
                None::<()>
            });
        }
    }
}
