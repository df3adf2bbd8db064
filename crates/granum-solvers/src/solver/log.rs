//! The convergence log, which lets the device stop iterating without involving the host.
//!
//! The log is a small View of residual norms, with one *slot* for each step of a batch. The log
//! *stops* when a step converges or fails. The remaining steps of the batch still run, but they do
//! not change the result.

use granum::prelude::*;

use crate::{Field, Status};

/// The number of iterations that the host may launch before it reads the log.
pub(super) const SLOTS: usize = 10;

/// The indices of the two elements after the slots, which hold the target norm and the latest norm.
const TARGET: usize = SLOTS;
const LATEST: usize = SLOTS + 1;

/// The value that an iteration logs in place of a norm after a breakdown.
const BROKE_DOWN: i32 = -1;

/// The estimated residual norms of the most recent iterations.
pub(super) struct Log<R, E: ExecutionSpace> {
    pub(super) entries: View<R, 1, E::Memory>,
    /// The residual norm at which the log stops.
    pub(super) target: R,
    /// The result of the last step, if the method computed it on the host.
    told: Option<Result<R, Status>>,
}

impl<R: Real, E: ExecutionSpace> Log<R, E> {
    pub(super) fn new(exec: &E) -> Result<Self> {
        Ok(Self { entries: exec.new_view("log", LATEST + 1)?, target: R::ZERO, told: None })
    }

    /// Resets the log, so that iterations run until one fails or logs a norm of at most `target`.
    pub(super) fn open(&mut self, exec: &E, target: R) -> Result<()> {
        self.target = target;
        let entries = &mut self.entries;
        let reset = kernel!(|i| entries[i] = if i == TARGET { target } else { R::HIGHEST });
        exec.parallel_for("open the log", TARGET..LATEST + 1, reset)
    }

    /// Records the result of a step whose scalars are computed on the host.
    pub(super) fn tell(&mut self, estimate: Result<R, Status>) {
        self.told = Some(estimate);
    }

    /// Waits for the device, and returns the first `count` slots. Any slots after the one that
    /// stopped the log are meaningless.
    pub(super) fn read(
        &mut self,
        count: usize,
    ) -> Result<impl Iterator<Item = Result<R, Status>> + use<R, E>> {
        let told = self.told.take();
        let entries = if told.is_some() { Vec::new() } else { self.entries.to_vec()? };
        Ok(told.into_iter().chain(entries.into_iter().take(count).map(|entry| match entry {
            _ if entry == BROKE_DOWN.cast() => Err(Status::Breakdown),
            _ if entry.is_finite() => Ok(entry),
            _ => Err(Status::NotFinite),
        })))
    }
}

#[device]
pub(super) fn is_running<R: Real>(log: Shared<'_, R, 1>) -> bool {
    log[LATEST] > log[TARGET]
}

#[device]
pub(super) fn report<R: Real>(log: Shared<'_, R, 1>, slot: usize, norm: R) {
    let entry = if norm.is_finite() { norm } else { R::NAN };
    log[slot] = entry;
    log[LATEST] = entry;
}

#[device]
pub(super) fn report_breakdown<R: Real>(log: Shared<'_, R, 1>, slot: usize) {
    report(log, slot, BROKE_DOWN.cast::<R>());
}

/// Returns the step length `numerator / denominator`, or zero if the log has stopped. If the
/// quotient is zero or not finite, stops the log and returns zero.
#[device]
pub(super) fn step_length<T: Field>(
    log: Shared<'_, T::Real, 1>,
    slot: usize,
    numerator: T,
    denominator: T,
) -> T {
    if is_running(log) {
        let length = numerator.over(denominator);
        if numerator.vanishes() || denominator.vanishes() {
            report_breakdown(log, slot);
        } else if length.vanishes() || !length.has_finite_parts() {
            report(log, slot, T::Real::NAN);
        } else {
            return length;
        }
    }
    T::zero()
}
