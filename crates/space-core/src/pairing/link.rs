//! A link: the two sides of a pairing, and the state that all operations on them share.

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

/// A function that is called after each copy, with the side that was updated and the number of
/// bytes.
pub(crate) type Observer = Box<dyn Fn(Side, usize) + Send + Sync>;

/// Copies one side into the other. The copy is ordered on the instance, or has finished on return
/// if there is none. A copy may launch a kernel, which belongs to a higher layer, so each link is
/// given this function.
pub(crate) type Copier = fn(Option<&Instance>, Part<'_>, Part<'_>) -> Result<()>;

/// Two parts of equal extents that represent the same elements. The link keeps both alive, and
/// their records list it until it is [detached](Self::detach).
pub(crate) struct Link {
    sides: [Buffer; 2],
    footprints: [Footprint; 2],
    marks: Mutex<Marks>,
    /// Locked by the thread that has the turn on this link.
    pub(crate) turn: Mutex<()>,
    /// Whether another link has ever shared memory with this one. For most links none has, which
    /// saves a search.
    has_company: AtomicBool,
    tie: Weak<Tie>,
    pub(crate) observer: Observer,
    pub(super) copy: Copier,
}

// SAFETY: only the raw pointers of `sides` are not `Send`. They point into allocations that the
// link keeps alive, and that any thread may use under a hold.
unsafe impl Send for Link {}
// SAFETY: only the raw pointers of `sides` are not `Sync`. They never change, and their memory is
// accessed only under a hold, which excludes conflicting accesses.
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

    /// Removes the link from the records of both sides.
    pub(crate) fn detach(self: &Arc<Self>) {
        for end in Side::BOTH.map(|side| self.end(side)) {
            end.part().record.links().remove(Arc::as_ptr(self).cast(), end.footprint());
        }
    }

    pub(crate) fn end<'a>(self: &'a Arc<Self>, side: Side) -> End<'a> {
        End { link: self, side }
    }

    /// Returns the sides that share memory with a claim.
    pub(crate) fn ends_under<'a>(
        self: &'a Arc<Self>,
        claim: &Claim<'_>,
    ) -> impl Iterator<Item = End<'a>> {
        Side::BOTH.into_iter().map(|side| self.end(side)).filter(|end| end.overlaps(claim))
    }

    /// Returns the tie that keeps the link in force, or `None` if the link is ending.
    pub(crate) fn tie(&self) -> Option<Arc<Tie>> {
        self.tie.upgrade()
    }

    /// Locks the modification flags.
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

    /// Returns the instance on which to queue the copy that ends the link, so that a drop need not
    /// wait. Returns `None` if the link has no device, or if the memory's owner may free it after
    /// the drop.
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

    /// Returns whether a claim is certain to cover all of this side.
    pub(crate) fn lies_within(self, claim: &Claim<'_>) -> bool {
        ptr::eq(self.part().record.ledger(), claim.record.ledger())
            && claim.footprint.covers(self.footprint())
    }

    /// Returns a key that distinguishes this end from all others, and by which ends are sorted.
    pub(crate) fn key(self) -> (usize, usize) {
        (Arc::as_ptr(self.link).addr(), self.side as usize)
    }

    pub(crate) fn is_of(self, link: &Arc<Link>) -> bool {
        Arc::ptr_eq(self.link, link)
    }

    /// Returns whether anything other than the link may still access this side's memory.
    pub(crate) fn is_used_elsewhere(self) -> bool {
        let record = self.part().record;
        Arc::strong_count(record) > 1 || record.is_within_another()
    }

    /// Notes a recorded step that writes `claim`, and returns whether it replaces this whole side.
    pub(crate) fn defer_write(self, claim: &Claim<'_>) -> bool {
        self.link.marks().defer_promise(self.side) && self.lies_within(claim)
    }
}
