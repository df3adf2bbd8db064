//! The list of the links that have a side in one allocation. A link joins the two sides of a
//! `DualView`.

use std::any::Any;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use granum_ir::Access;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::claim::Claim;
use crate::array::{Footprint, UseMap};

/// The number of entries in the lists of all allocations.
static LISTED: AtomicUsize = AtomicUsize::new(0);

/// A link between the two sides of a `DualView`. The module `pairing` knows its type.
pub(crate) type AnyLink = Arc<dyn Any + Send + Sync>;

pub(crate) struct Links {
    /// Whether the list has any entry. Operations read this flag without taking the lock.
    any: AtomicBool,
    /// The links by the bytes of their sides. Each side is entered as a write, so that every claim
    /// on those bytes conflicts with it and finds it.
    list: Mutex<UseMap<SmallVec<[AnyLink; 1]>>>,
}

impl Links {
    pub(crate) const fn new() -> Self {
        Self { any: AtomicBool::new(false), list: Mutex::new(UseMap::new()) }
    }

    /// Returns whether any allocation has a link. While none has, an operation need not check its
    /// own allocations.
    #[inline]
    pub(crate) fn exist() -> bool {
        LISTED.load(Acquire) > 0
    }

    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.any.load(Acquire)
    }

    pub(crate) fn add(&self, link: AnyLink, footprint: &Footprint) {
        let mut list = self.list.lock();
        list.entry(Access::Write, footprint).push(link);
        self.any.store(true, Release);
        LISTED.fetch_add(1, Release);
    }

    pub(crate) fn remove(&self, link: *const (), footprint: &Footprint) {
        let mut list = self.list.lock();
        let Some(links) = list.get_mut(Access::Write, footprint) else { return };
        let before = links.len();
        links.retain(|listed| !ptr::addr_eq(Arc::as_ptr(listed), link));
        LISTED.fetch_sub(before - links.len(), Release);
        if links.is_empty() {
            list.remove(Access::Write, footprint);
        }
        self.any.store(!list.is_empty(), Release);
    }

    /// Visits the link of each side that shares memory with a claim, while the list is locked.
    pub(crate) fn for_each_touched(&self, claim: &Claim<'_>, mut visit: impl FnMut(&AnyLink)) {
        if self.any() {
            self.list.lock().find_conflict(claim.access, &claim.footprint, |_, _, links| {
                links.iter().for_each(&mut visit);
                None::<()>
            });
        }
    }
}
