//! Times a kernel now and then, to see whether it takes long enough to be tuned.

use super::Choice;
use super::occasion::Occasion;
use super::timing::Timing;
use crate::Driver;

/// A kernel that takes fewer seconds is not tuned. A launch itself varies by a few microseconds.
pub(super) const SHORTEST: f64 = 50e-6;
/// A kernel that was too short is timed again once it has had so many times as many launches.
const PATIENCE: u64 = 64;

pub(super) struct Watch<D: Driver> {
    launches: u64,
    /// The launch that is timed next.
    next: u64,
    timing: Option<Timing<D>>,
    /// Whether the last time was long enough. One alone may be that of a cold start.
    was_long: bool,
}

impl<D: Driver> Watch<D> {
    pub(super) fn new() -> Self {
        Self { launches: 0, next: 0, timing: None, was_long: false }
    }

    /// Whether it wants to time the very next launch.
    pub(super) fn is_undecided(&self) -> bool {
        self.next == 0
    }

    /// The seconds of a launch, once two in a row have been long enough.
    pub(super) fn long_time(&mut self, occasion: &Occasion<'_, D>) -> Option<f64> {
        let seconds = self.timing.as_ref()?.seconds(occasion.waits()).transpose()?;
        let seconds = seconds.ok().filter(|seconds| *seconds >= SHORTEST);
        self.timing = None;
        self.next = if seconds.is_some() { 0 } else { self.launches.saturating_mul(PATIENCE) };
        let was_long = std::mem::replace(&mut self.was_long, seconds.is_some());
        seconds.filter(|_| was_long)
    }

    pub(super) fn choose(&mut self, occasion: &Occasion<'_, D>) -> Choice<D> {
        self.launches += 1;
        let is_due = self.timing.is_none() && self.launches >= self.next && occasion.may_search();
        let trial = occasion.stream.filter(|_| is_due).map(|stream| {
            let (timing, trial) = Timing::new(&occasion.device.driver, stream);
            self.timing = Some(timing);
            trial
        });
        (&occasion.compiled.first, trial)
    }
}
