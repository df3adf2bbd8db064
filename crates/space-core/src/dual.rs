//! The pairing of two Views, on which a `DualView` is built.
//!
//! This is the interface that `granum-containers` uses. The module [`pairing`](crate::pairing) has
//! the machinery behind it, and defines the terms link, tie and turn.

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
    /// Pairs two Views whose contents are assumed to be equal. Returns `None` if both cover the
    /// very same elements, in which case there is nothing to sync.
    ///
    /// `observer` is called after each copy with the side that was updated and the number of bytes.
    /// It is called at a time when it may start operations itself.
    ///
    /// # Errors
    ///
    /// If other pairings have uncopied changes to these elements, those changes are copied first.
    /// That can fail with [`Error::BothModified`] or one of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    ///
    /// # Panics
    ///
    /// If the extents of the two Views differ.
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

    /// Returns `view` as a handle that keeps this pairing in force, even after the pairing is
    /// dropped.
    pub fn tied<T, const R: usize, M>(&self, view: View<T, R, M>) -> View<T, R, M> {
        view.with_role(Role::Tied { _tie: Arc::clone(&self.tie) })
    }

    /// Returns `view` as a handle whose operations never sync.
    pub fn unsynced<T, const R: usize, M>(view: View<T, R, M>) -> View<T, R, M> {
        view.with_role(Role::Unsynced)
    }

    /// Returns whether `side` has changes that the other side lacks.
    pub fn is_modified(&self, side: Side) -> bool {
        self.link.marks().is_modified(side)
    }

    /// Flags `side` as modified.
    ///
    /// # Errors
    ///
    /// Returns [`Error::BothModified`], and sets no flag, if the other side is flagged as modified.
    pub fn modify(&self, side: Side) -> Result<()> {
        if !self.link.marks().modify(side) {
            return Err(self.link.both_modified());
        }
        self.announce(side);
        Ok(())
    }

    /// Replaces both modification flags. The host's flag comes first.
    pub fn set_marks(&self, modified: [bool; 2]) {
        self.link.marks().replace(modified);
    }

    /// Brings `side` up to date. The copy is ordered on `instance`, or has finished on return if
    /// there is no instance. If `instance` is recording, each replay of the graph syncs the side
    /// too.
    ///
    /// # Errors
    ///
    /// Returns [`Error::BothModified`] if both sides are modified, and [`Error::Unrecordable`] if
    /// the copy would run on `instance` ahead of a step that this thread is recording. The copy can
    /// also fail with the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn sync(&self, side: Side, instance: Option<&Instance>) -> Result<()> {
        let end = self.link.end(side);
        let group = Group::around(&self.link);
        if let Some(recording) = instance.and_then(Recording::of) {
            recording.add_sync(end.claim(Access::Read));
        } else if instance.is_some() {
            // The caller may go on to use an unsynced View, whose operations would not detect a
            // conflict with a recorded step on the other side. So the conflict is checked here.
            let source = Claim { is_synced: false, ..end.opposite().claim(Access::Read) };
            let operation = Operation("a sync of", self.link.label());
            order::refuse_overtaking(operation, &[source], &group)?;
        }
        let instance = instance.filter(|instance| !instance.is_recording());
        group.in_turn(|turn| turn.sync(end, instance))
    }

    /// Flags `side` as modified, for a caller who is about to write it. The side is brought up to
    /// date first, unless the caller will `overwrite` every element.
    ///
    /// # Errors
    ///
    /// Returns [`Error::BothModified`] if a side must be synced while both sides are modified. The
    /// copy can also fail with the [common errors](crate::Error#errors-common-to-all-operations).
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

    /// Calls `read`, which sees both sides as they are, with no sync and no write in between.
    /// Returns its result and the modification flags at that moment. `kind` names the operation in
    /// errors.
    ///
    /// # Errors
    ///
    /// Returns the error of `read`, or [`Error::Unrecordable`] if a step that this thread is
    /// recording writes either side. Changes that other pairings have to these elements are copied
    /// first, which can fail with the [common
    /// errors](crate::Error#errors-common-to-all-operations).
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

    /// Reports to the tools that `side` was flagged as modified.
    fn announce(&self, side: Side) {
        event::emit(|| Event::DualViewModify {
            memory: self.link.end(side).part().memory(),
            device: side == Side::Device,
        });
    }
}

impl Drop for Pairing {
    /// Ends the link early, so that its memory is freed, if one side has neither other users nor
    /// uncopied changes. The link also ends if Granum does not own the memory of a side, because
    /// the owner may free that memory after this drop.
    fn drop(&mut self) {
        let link = &self.link;
        let is_spent = |side| !link.end(side).is_used_elsewhere() && !self.is_modified(side);
        if link.has_unowned_memory() || Side::BOTH.into_iter().any(is_spent) {
            self.tie.end();
        }
    }
}
