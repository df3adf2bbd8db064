//! The modification flags of a link, which say which side has changes that the other lacks.
//!
//! The code calls these flags *marks*. They are unrelated to the marks of a queue.

use std::sync::Weak;

/// One side of a pairing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The mirror.
    Host,
    /// The View that is mirrored.
    Device,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Host, Self::Device];

    pub(crate) fn other(self) -> Self {
        if self == Self::Host { Self::Device } else { Self::Host }
    }
}

/// The modification flags of one link.
#[derive(Default)]
pub(crate) struct Marks {
    modified: [bool; 2],
    promise: Option<Promise>,
    /// Set when the link ends, so that a thread which found the link earlier copies nothing.
    is_over: bool,
}

/// A side that was taken for writing but is not yet written. The side is flagged at once. However,
/// the write may turn out to be a step of a graph, which changes nothing until it is replayed.
struct Promise {
    side: Side,
    purpose: Purpose,
    /// The flags to restore if the write is only recorded.
    before: [bool; 2],
}

/// Why and when a side is taken for writing.
pub(crate) struct Purpose {
    /// Every element will be written, so the other side's changes are not needed.
    pub(crate) overwrite: bool,
    /// The recording that the caller is describing, if any.
    pub(crate) recording: Option<Weak<dyn Send + Sync>>,
}

impl Marks {
    /// The flags of a link that has ended.
    pub(crate) const OVER: Self = Self { modified: [false; 2], promise: None, is_over: true };

    pub(crate) fn is_modified(&self, side: Side) -> bool {
        self.modified[side as usize] && !self.is_over
    }

    pub(crate) fn replace(&mut self, modified: [bool; 2]) {
        self.modified = modified;
        self.promise = None;
    }

    /// Flags a side unless the other side is flagged, and returns whether it did so.
    pub(crate) fn modify(&mut self, side: Side) -> bool {
        self.keep_promise(side);
        self.settle();
        let is_free = !self.is_modified(side.other());
        self.modified[side as usize] |= is_free;
        is_free
    }

    /// Flags a side that is about to be written, and clears the other side's flag.
    pub(crate) fn take(&mut self, side: Side, purpose: Purpose) {
        let before = self.modified;
        self.overwritten(side);
        if purpose.overwrite || purpose.recording.is_some() {
            self.promise = Some(Promise { side, purpose, before });
        }
    }

    /// Notes that an operation which writes `side` is about to run.
    pub(crate) fn keep_promise(&mut self, side: Side) {
        self.promise.take_if(|promise| promise.side == side);
    }

    /// Notes that a step which writes `side` was recorded, and restores the flags from before the
    /// promise. Returns whether the promise was to write every element.
    pub(crate) fn defer_promise(&mut self, side: Side) -> bool {
        let Some(promise) = self.promise.take_if(|promise| promise.side == side) else {
            return false;
        };
        self.modified = promise.before;
        promise.purpose.overwrite
    }

    /// Resolves an open promise, because the flags are about to be used. A promise made inside a
    /// recording is withdrawn. Outside a recording, the write is assumed to have happened.
    pub(crate) fn settle(&mut self) {
        if let Some(promise) = self.promise.take().filter(|open| open.purpose.recording.is_some()) {
            self.modified = promise.before;
        }
    }

    /// Withdraws a promise whose recording has ended without the step.
    pub(crate) fn expire(&mut self) {
        let recording = self.promise.as_ref().and_then(|open| open.purpose.recording.as_ref());
        if recording.is_some_and(|recording| recording.strong_count() == 0) {
            self.settle();
        }
    }

    /// Notes that some elements of `side` were written.
    pub(crate) fn written(&mut self, side: Side) {
        self.settle();
        self.modified[side as usize] = true;
    }

    /// Notes that every element of `side` was written, which discards the other side's changes.
    pub(crate) fn overwritten(&mut self, side: Side) {
        self.replace(Side::BOTH.map(|each| each == side));
    }

    /// Notes that `side` has received the other side's changes.
    pub(crate) fn synced(&mut self, side: Side) {
        self.settle();
        self.modified[side.other() as usize] = false;
    }
}
