//! The device's record of how iterations went, by which it stops without the host.

use granum::prelude::*;

use crate::{Field, Status};

/// The iterations that the host may start before it reads the log.
pub(super) const SLOTS: usize = 10;

/// The places after the slots.
const TARGET: usize = SLOTS;
const LATEST: usize = SLOTS + 1;

/// What an iteration that broke down reports in place of a norm.
const BROKE_DOWN: i32 = -1;

/// The norm of the residual that each recent iteration estimated.
pub(super) struct Log<R, E: ExecutionSpace> {
    pub(super) entries: View<R, 1, E::Memory>,
    /// The norm at which it stops.
    pub(super) target: R,
    /// How the last step went, if the host knows that without the device.
    told: Option<Result<R, Status>>,
}

impl<R: Real, E: ExecutionSpace> Log<R, E> {
    pub(super) fn new(exec: &E) -> Result<Self> {
        Ok(Self { entries: exec.new_view("log", LATEST + 1)?, target: R::ZERO, told: None })
    }

    /// Lets iterations run until one fails, or reports at most `target`.
    pub(super) fn open(&mut self, exec: &E, target: R) -> Result<()> {
        self.target = target;
        let entries = &mut self.entries;
        let reset = kernel!(|i| entries[i] = if i == TARGET { target } else { R::HIGHEST });
        exec.parallel_for("open the log", TARGET..LATEST + 1, reset)
    }

    /// Reports a step whose scalars the host has.
    pub(super) fn tell(&mut self, estimate: Result<R, Status>) {
        self.told = Some(estimate);
    }

    /// Waits for the first `count` slots. Those after the one that stopped the log mean nothing.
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

/// The quotient, as the length of a step. It is zero once the log has stopped, and stops the log if
/// no step can be taken.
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
