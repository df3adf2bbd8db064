//! The two sides of a pairing, and what all operations on them share.

use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use granum_ir::Access;
use parking_lot::{Mutex, MutexGuard};

use super::marks::{Marks, Side};
use super::tie::Tie;
use crate::array::Footprint;
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::record::{Buffer, Claim, Part};

/// Is told the side and the bytes of each copy.
pub(crate) type Observer = Box<dyn Fn(Side, usize) + Send + Sync>;

/// Copies one side into the other: in order on an instance, or with none, before it returns. A copy
/// may launch a kernel, which belongs to a higher layer, so each link is given this function.
pub(crate) type Copier = fn(Option<&Instance>, Part<'_>, Part<'_>) -> Result<()>;

/// Two parts of equal extents that stand for the same elements. It keeps both alive, and their
/// records list it until it is [detached](Self::detach).
pub(crate) struct Link {
    sides: [Buffer; 2],
    footprints: [Footprint; 2],
    marks: Mutex<Marks>,
    pub(crate) turn: Mutex<()>,
    /// Whether another link has ever shared memory with it. Most never do, which saves a search.
    has_company: AtomicBool,
    tie: Weak<Tie>,
    pub(crate) observer: Observer,
    pub(super) copy: Copier,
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
    pub(crate) fn attach(
        parts: [Part<'_>; 2],
        tie: Weak<Tie>,
        observer: Observer,
        copy: Copier,
    ) -> Arc<Self> {
        let link = Arc::new(Self {
            sides: parts.map(Buffer::keeping),
            footprints: parts.map(|part| part.footprint()),
            marks: Mutex::default(),
            turn: Mutex::new(()),
            has_company: false.into(),
            tie,
            observer,
            copy,
        });
        for (side, part) in Side::BOTH.into_iter().zip(parts) {
            part.record.links().add(link.clone(), link.end(side).footprint());
            Self::for_each_under(&part.claim(Access::Read), |other| {
                if !Arc::ptr_eq(&other, &link) {
                    other.has_company.store(true, Relaxed);
                    link.has_company.store(true, Relaxed);
                }
            });
        }
        link
    }

    /// Visits the link of each side that shares memory with a claim, while the record's list is locked.
    pub(super) fn for_each_under(claim: &Claim<'_>, mut visit: impl FnMut(Arc<Self>)) {
        claim.record.links().for_each_touched(claim, |link| {
            visit(Arc::clone(link).downcast().expect("a record lists only links"));
        });
    }

    pub(crate) fn detach(self: &Arc<Self>) {
        for end in Side::BOTH.map(|side| self.end(side)) {
            end.part().record.links().remove(Arc::as_ptr(self).cast(), end.footprint());
        }
    }

    pub(crate) fn end<'a>(self: &'a Arc<Self>, side: Side) -> End<'a> {
        End { link: self, side }
    }

    /// The sides that share memory with a claim.
    pub(crate) fn ends_under<'a>(
        self: &'a Arc<Self>,
        claim: &Claim<'_>,
    ) -> impl Iterator<Item = End<'a>> {
        Side::BOTH.into_iter().map(|side| self.end(side)).filter(|end| end.overlaps(claim))
    }

    /// What keeps it in force, unless it is ending.
    pub(crate) fn tie(&self) -> Option<Arc<Tie>> {
        self.tie.upgrade()
    }

    pub(crate) fn marks(&self) -> MutexGuard<'_, Marks> {
        let mut marks = self.marks.lock();
        marks.expire();
        marks
    }

    pub(crate) fn has_company(&self) -> bool {
        self.has_company.load(Relaxed)
    }

    pub(crate) fn label(&self) -> &str {
        self.sides[Side::Device as usize].part().label()
    }

    pub(crate) fn both_modified(&self) -> Error {
        Error::both_modified(self.label())
    }

    pub(crate) fn has_unowned_memory(&self) -> bool {
        self.sides.iter().any(|side| side.part().record.is_unowned())
    }

    /// The instance for the copy that ends it, so that a drop need not wait. There is none if the
    /// owner of the memory may free it after the drop.
    pub(crate) fn queue_for_last_copy(&self) -> Option<&'static Instance> {
        let device = self.sides[Side::Device as usize].part().home().device;
        device.filter(|_| !self.has_unowned_memory()).map(|device| device.default_instance())
    }
}

impl<'a> End<'a> {
    pub(crate) fn opposite(self) -> Self {
        Self { side: self.side.other(), ..self }
    }

    pub(crate) fn part(self) -> Part<'a> {
        self.link.sides[self.side as usize].part()
    }

    pub(crate) fn claim(self, access: Access) -> Claim<'a> {
        let footprint = self.footprint().clone();
        Claim { record: self.part().record, access, footprint, is_synced: true }
    }

    pub(crate) fn footprint(self) -> &'a Footprint {
        &self.link.footprints[self.side as usize]
    }

    pub(crate) fn overlaps(self, claim: &Claim<'_>) -> bool {
        ptr::eq(self.part().record.ledger(), claim.record.ledger())
            && self.footprint().overlaps(&claim.footprint)
    }

    /// Whether a claim is sure to have all of this side.
    pub(crate) fn lies_within(self, claim: &Claim<'_>) -> bool {
        ptr::eq(self.part().record.ledger(), claim.record.ledger())
            && claim.footprint.covers(self.footprint())
    }

    /// What tells it from all other ends, and sorts them.
    pub(crate) fn key(self) -> (usize, usize) {
        (Arc::as_ptr(self.link).addr(), self.side as usize)
    }

    pub(crate) fn is_of(self, link: &Arc<Link>) -> bool {
        Arc::ptr_eq(self.link, link)
    }

    /// Whether anything but the link may still reach this side's memory.
    pub(crate) fn is_used_elsewhere(self) -> bool {
        let record = self.part().record;
        Arc::strong_count(record) > 1 || record.is_within_another()
    }

    /// Notes a recorded step that writes `claim`. Tells whether it replaces this whole side.
    pub(crate) fn defer_write(self, claim: &Claim<'_>) -> bool {
        self.link.marks().defer_promise(self.side) && self.lies_within(claim)
    }
}
