//! Times a kernel occasionally, to see whether it runs long enough to be worth tuning.

use super::Choice;
use super::occasion::Occasion;
use super::timing::Timing;
use crate::Driver;

/// A kernel that takes fewer seconds than this is not tuned, because the time of any launch varies
/// by a few microseconds.
pub(super) const SHORTEST: f64 = 50e-6;
/// A kernel that was too short is timed again once its number of launches has grown by this factor.
const PATIENCE: u64 = 64;

pub(super) struct Watch<D: Driver> {
    launches: u64,
    /// The number of launches at which the kernel is timed next.
    next: u64,
    timing: Option<Timing<D>>,
    /// Whether the previous time was long enough. Two are required, because a single long time may
    /// be due to a cold start.
    was_long: bool,
}

impl<D: Driver> Watch<D> {
    pub(super) fn new() -> Self {
        Self { launches: 0, next: 0, timing: None, was_long: false }
    }

    /// Returns whether the very next launch should be timed.
    pub(super) fn is_undecided(&self) -> bool {
        self.next == 0
    }

    /// Returns the seconds that a launch takes, once two consecutive timings have been long enough.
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
