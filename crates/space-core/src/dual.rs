//! The pairing of two Views that a `DualView` is built on.

use std::sync::Arc;

use granum_ir::Access;
use parking_lot::Mutex;

use crate::array::Element;
use crate::error::{Error, Operation, Result};
use crate::event::Event;
use crate::instance::Instance;
use crate::pairing::{Group, Link, Purpose, Role, Side, Tie};
use crate::record::Claim;
use crate::recording::Recording;
use crate::space::MemorySpace;
use crate::view::View;
use crate::{copy, event, order};

/// Keeps two Views of equal extents up to date with each other.
pub struct Pairing {
    link: Arc<Link>,
    tie: Arc<Tie>,
}

impl Pairing {
    /// Pairs two Views that are taken to be equal, unless they are one and the same. `observer` is
    /// told the side and the bytes of each copy, at a time when it may start operations of its own.
    ///
    /// # Errors
    ///
    /// Changes that other pairings have for these elements are copied first, which may fail.
    pub fn new<T: Element, const R: usize>(
        host: &View<T, R, impl MemorySpace + 'static>,
        device: &View<T, R, impl MemorySpace + 'static>,
        observer: impl Fn(Side, usize) + Send + Sync + 'static,
    ) -> Result<Option<Self>> {
        assert_eq!(host.extents(), device.extents());
        let parts = [host.part(), device.part()];
        if parts[0].is_identical_to(&parts[1]) {
            return Ok(None);
        }
        let claims = parts.map(|part| part.synced().claim(Access::Read));
        Group::of(&claims)
            .in_turn(|turn| turn.prepare(Operation("pairing", device.label()), &claims))?;
        let tie = Arc::new(Tie(Mutex::new(None)));
        let link = Link::attach(parts, Arc::downgrade(&tie), Box::new(observer), copy::copy);
        *tie.0.lock() = Some(Arc::clone(&link));
        Ok(Some(Self { link, tie }))
    }

    /// A handle to the same elements, which keeps this pairing in force.
    pub fn tied<T, const R: usize, M>(&self, view: View<T, R, M>) -> View<T, R, M> {
        view.with_role(Role::Tied { _tie: Arc::clone(&self.tie) })
    }

    /// A handle to the same elements, whose operations never sync.
    pub fn unsynced<T, const R: usize, M>(view: View<T, R, M>) -> View<T, R, M> {
        view.with_role(Role::Unsynced)
    }

    /// Whether a side has changes that the other lacks.
    pub fn is_modified(&self, side: Side) -> bool {
        self.link.marks().is_modified(side)
    }

    /// Marks a side as modified.
    ///
    /// # Errors
    ///
    /// If the other side is modified, nothing is marked.
    pub fn modify(&self, side: Side) -> Result<()> {
        if !self.link.marks().modify(side) {
            return Err(self.link.both_modified());
        }
        self.announce(side);
        Ok(())
    }

    /// Replaces the marks. The host's comes first.
    pub fn set_marks(&self, modified: [bool; 2]) {
        self.link.marks().replace(modified);
    }

    /// Brings a side up to date: in order on `instance`, or with none, to the end. If `instance` is
    /// recording, each replay does so too.
    ///
    /// # Errors
    ///
    /// Both sides are modified, or the copy fails, or it would run on `instance` ahead of a step
    /// that this thread is recording.
    pub fn sync(&self, side: Side, instance: Option<&Instance>) -> Result<()> {
        let end = self.link.end(side);
        let group = Group::around(&self.link);
        if let Some(recording) = instance.and_then(Recording::of) {
            recording.add_sync(end.claim(Access::Read));
        } else if instance.is_some() {
            // The caller may go on to use an unsynced View, which would not notice the step.
            let source = Claim { is_synced: false, ..end.opposite().claim(Access::Read) };
            let operation = Operation("a sync of", self.link.label());
            order::refuse_overtaking(operation, &[source], &group)?;
        }
        let instance = instance.filter(|instance| !instance.is_recording());
        group.in_turn(|turn| turn.sync(end, instance))
    }

    /// Marks a side as modified for a caller who is about to write it. The side is brought up to
    /// date first, unless the caller will `overwrite` every element.
    ///
    /// # Errors
    ///
    /// As for [`sync`](Self::sync).
    pub fn take(&self, side: Side, overwrite: bool) -> Result<()> {
        let end = self.link.end(side);
        let purpose = Purpose { overwrite, recording: order::current_recording() };
        Group::around(&self.link).in_turn(|turn| {
            if overwrite {
                turn.gather(end)?;
            } else {
                turn.sync(end, None)?;
            }
            self.link.marks().take(side, purpose);
            Ok::<_, Error>(())
        })?;
        self.announce(side);
        Ok(())
    }

    /// Lets `read` see both sides as they stand, with no sync and no write in between. Gives its
    /// result, and the marks that go with what it saw.
    ///
    /// # Errors
    ///
    /// Those of `read`, or a step that this thread is recording writes either side.
    pub fn snapshot<R>(
        &self,
        kind: &'static str,
        read: impl FnOnce() -> Result<R>,
    ) -> Result<(R, [bool; 2])> {
        let ends = Side::BOTH.map(|side| self.link.end(side));
        let claims = ends.map(|end| end.claim(Access::Read));
        let group = Group::around(&self.link);
        order::refuse_overtaking(Operation(kind, self.link.label()), &claims, &group)?;
        group.in_turn(|turn| {
            ends.into_iter().try_for_each(|end| turn.gather(end))?;
            Ok((read()?, Side::BOTH.map(|side| self.is_modified(side))))
        })
    }

    fn announce(&self, side: Side) {
        event::emit(|| Event::DualViewModify {
            memory: self.link.end(side).part().memory(),
            device: side == Side::Device,
        });
    }
}

impl Drop for Pairing {
    /// Ends the link early if a side can no longer matter, so that its memory is freed. Memory that
    /// someone else owns may be gone after this, so the link never outlasts its pairing there.
    fn drop(&mut self) {
        let link = &self.link;
        let is_spent = |side| !link.end(side).is_used_elsewhere() && !self.is_modified(side);
        if link.has_unowned_memory() || Side::BOTH.into_iter().any(is_spent) {
            self.tie.end();
        }
    }
}
