//! The two sides of a pairing, and what all operations on them share.

use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::{Marks, Side, Tie};
use crate::backend::Instance;
use crate::order::{Claim, Footprint};
use crate::view::{Buffer, Part};
use crate::{Access, Error};

/// Is told the side and the bytes of each copy.
pub(super) type Observer = Box<dyn Fn(Side, usize) + Send + Sync>;

/// Two parts of equal extents that stand for the same elements. It keeps both alive, and their
/// records list it until it is [detached](Self::detach).
pub(crate) struct Link {
    sides: [Buffer; 2],
    footprints: [Footprint; 2],
    marks: Mutex<Marks>,
    pub(super) turn: Mutex<()>,
    /// Whether another link has ever shared memory with it. Most never do, which saves a search.
    has_company: AtomicBool,
    tie: Weak<Tie>,
    pub(super) observer: Observer,
}

// SAFETY: its pointers are to memory of its records, which is touched only under a hold.
unsafe impl Send for Link {}
// SAFETY: as for `Send`.
unsafe impl Sync for Link {}

/// One side of a link.
#[derive(Clone, Copy)]
pub(crate) struct End<'a> {
    pub(crate) link: &'a Arc<Link>,
    pub(crate) side: Side,
}

impl Link {
    /// Makes a link, and lists it in the records of both parts.
    pub(super) fn attach(parts: [Part<'_>; 2], tie: Weak<Tie>, observer: Observer) -> Arc<Self> {
        let link = Arc::new(Self {
            sides: parts.map(Buffer::keeping),
            footprints: parts.map(|part| part.footprint()),
            marks: Mutex::default(),
            turn: Mutex::new(()),
            has_company: false.into(),
            tie,
            observer,
        });
        for (side, part) in Side::BOTH.into_iter().zip(parts) {
            part.record.links().add(link.end(side));
            part.record.links().for_each_touched(&part.claim(Access::Read), |other| {
                if !Arc::ptr_eq(other, &link) {
                    other.has_company.store(true, Relaxed);
                    link.has_company.store(true, Relaxed);
                }
            });
        }
        link
    }

    pub(super) fn detach(self: &Arc<Self>) {
        for end in Side::BOTH.map(|side| self.end(side)) {
            end.part().record.links().remove(end);
        }
    }

    pub(crate) fn end<'a>(self: &'a Arc<Self>, side: Side) -> End<'a> {
        End { link: self, side }
    }

    /// The sides that share memory with a claim.
    pub(super) fn ends_under<'a>(
        self: &'a Arc<Self>,
        claim: &Claim<'_>,
    ) -> impl Iterator<Item = End<'a>> {
        Side::BOTH.into_iter().map(|side| self.end(side)).filter(|end| end.overlaps(claim))
    }

    /// What keeps it in force, unless it is ending.
    pub(crate) fn tie(&self) -> Option<Arc<Tie>> {
        self.tie.upgrade()
    }

    pub(super) fn marks(&self) -> MutexGuard<'_, Marks> {
        let mut marks = self.marks.lock();
        marks.expire();
        marks
    }

    pub(super) fn has_company(&self) -> bool {
        self.has_company.load(Relaxed)
    }

    pub(super) fn label(&self) -> &str {
        self.sides[Side::Device as usize].part().label()
    }

    pub(super) fn both_modified(&self) -> Error {
        Error::both_modified(self.label())
    }

    pub(super) fn has_unowned_memory(&self) -> bool {
        self.sides.iter().any(|side| side.part().record.is_unowned())
    }

    /// The instance for the copy that ends it, so that a drop need not wait. There is none if the
    /// owner of the memory may free it after the drop.
    pub(super) fn queue_for_last_copy(&self) -> Option<&'static Instance> {
        let device = self.sides[Side::Device as usize].part().home().device;
        device.filter(|_| !self.has_unowned_memory()).map(|device| device.default_instance())
    }
}

impl<'a> End<'a> {
    pub(super) fn opposite(self) -> Self {
        Self { side: self.side.other(), ..self }
    }

    pub(super) fn part(self) -> Part<'a> {
        self.link.sides[self.side as usize].part()
    }

    pub(super) fn claim(self, access: Access) -> Claim<'a> {
        let footprint = self.footprint().clone();
        Claim { record: self.part().record, access, footprint, is_synced: true }
    }

    pub(super) fn footprint(self) -> &'a Footprint {
        &self.link.footprints[self.side as usize]
    }

    pub(super) fn overlaps(self, claim: &Claim<'_>) -> bool {
        ptr::eq(self.part().record.ledger(), claim.record.ledger())
            && self.footprint().overlaps(&claim.footprint)
    }

    /// Whether a claim is sure to have all of this side.
    pub(super) fn lies_within(self, claim: &Claim<'_>) -> bool {
        ptr::eq(self.part().record.ledger(), claim.record.ledger())
            && claim.footprint.covers(self.footprint())
    }

    /// What tells it from all other ends, and sorts them.
    pub(crate) fn key(self) -> (usize, usize) {
        (Arc::as_ptr(self.link).addr(), self.side as usize)
    }

    pub(super) fn is_of(self, link: &Arc<Link>) -> bool {
        Arc::ptr_eq(self.link, link)
    }

    /// Whether anything but the link may still reach this side's memory.
    pub(super) fn is_used_elsewhere(self) -> bool {
        let record = self.part().record;
        Arc::strong_count(record) > 1 || record.is_within_another()
    }

    /// Notes a recorded step that writes `claim`. Tells whether it replaces this whole side.
    pub(crate) fn defer_write(self, claim: &Claim<'_>) -> bool {
        self.link.marks().defer_promise(self.side) && self.lies_within(claim)
    }
}
