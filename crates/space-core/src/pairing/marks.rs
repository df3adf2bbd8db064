//! Which side of a link has changes that the other lacks.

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

#[derive(Default)]
pub(crate) struct Marks {
    modified: [bool; 2],
    promise: Option<Promise>,
    /// Set when the link ends. A thread that found it before then copies nothing.
    is_over: bool,
}

/// A side that was taken for writing and is not yet written. It is marked at once, but the write may
/// turn out to be a step of a graph, which changes nothing until it is replayed.
struct Promise {
    side: Side,
    purpose: Purpose,
    /// The marks to go back to in that case.
    before: [bool; 2],
}

/// Why and when a side is taken for writing.
pub(crate) struct Purpose {
    /// Every element will be written, so the other side's changes are not needed.
    pub(crate) overwrite: bool,
    /// The recording that the caller is describing.
    pub(crate) recording: Option<Weak<dyn Send + Sync>>,
}

impl Marks {
    /// Those of a link that has ended.
    pub(crate) const OVER: Self = Self { modified: [false; 2], promise: None, is_over: true };

    pub(crate) fn is_modified(&self, side: Side) -> bool {
        self.modified[side as usize] && !self.is_over
    }

    pub(crate) fn replace(&mut self, modified: [bool; 2]) {
        self.modified = modified;
        self.promise = None;
    }

    /// Marks a side, unless the other is marked.
    pub(crate) fn modify(&mut self, side: Side) -> bool {
        self.keep_promise(side);
        self.settle();
        let is_free = !self.is_modified(side.other());
        self.modified[side as usize] |= is_free;
        is_free
    }

    /// Marks a side that is about to be written, and no longer the other.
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

    /// Notes that a step which writes `side` was recorded. Tells whether it writes every element.
    pub(crate) fn defer_promise(&mut self, side: Side) -> bool {
        let Some(promise) = self.promise.take_if(|promise| promise.side == side) else {
            return false;
        };
        self.modified = promise.before;
        promise.purpose.overwrite
    }

    /// Decides an open promise, because the marks are about to be acted on. Outside a recording the
    /// caller is taken at their word.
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

    pub(crate) fn written(&mut self, side: Side) {
        self.settle();
        self.modified[side as usize] = true;
    }

    pub(crate) fn overwritten(&mut self, side: Side) {
        self.replace(Side::BOTH.map(|each| each == side));
    }

    /// Notes that `side` has got the other side's changes.
    pub(crate) fn synced(&mut self, side: Side) {
        self.settle();
        self.modified[side.other() as usize] = false;
    }
}
