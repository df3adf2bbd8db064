//! The budget that limits how much time trials may cost an application. All times are in seconds.
//!
//! Each launch earns a small fraction of its own time, plus half of the time that tuning has saved
//! it. A trial is charged the time that it took beyond the best schedule's, and starts only if the
//! balance could pay for a slow trial.

/// The fraction of its own time that a launch earns. Together with the opening balance, it lets
/// trials take 3% of the time of a kernel's first 1,000 launches. That leaves room for a last trial
/// that is much slower than expected.
const SHARE: f64 = 0.025;
/// The opening balance, as a multiple of a launch's time.
const OPENING: f64 = 4.0;
/// The balance that a trial requires, as a multiple of a launch's time.
const LEAST: f64 = 2.0;
/// The amount that is set aside for each trial whose time is not yet known, as a multiple of a
/// launch's time. A host that is far ahead of its device could otherwise queue a whole round before
/// it learns that each trial took ten times as long.
const DEPOSIT: f64 = 9.0;
/// The cost of a trial's two timestamps.
const TIMING: f64 = 10e-6;
/// The approximate cost of loading a program.
const LOADING: f64 = 500e-6;

#[derive(Debug)]
pub(super) struct Account {
    balance: f64,
}

impl Account {
    /// Opens the account of a kernel whose launches each take `launch` seconds.
    pub(super) fn new(launch: f64) -> Self {
        Self { balance: OPENING * launch }
    }

    /// Credits a launch that takes `launch` seconds, and that would take `untuned` seconds with the
    /// first schedule.
    pub(super) fn earn(&mut self, launch: f64, untuned: f64) {
        self.balance += SHARE * launch + (untuned - launch).max(0.0) / 2.0;
    }

    /// Returns whether the balance can pay for a trial while `pending` other trials are unfinished.
    /// Unless `is_loaded` is set, it must also pay for loading the program.
    pub(super) fn affords(&self, launch: f64, pending: usize, is_loaded: bool) -> bool {
        let launches = LEAST + DEPOSIT * pending as f64;
        self.balance >= launches * launch + TIMING + if is_loaded { 0.0 } else { LOADING }
    }

    pub(super) fn charge(&mut self, time: f64) {
        self.balance -= time;
    }

    /// Charges for a trial that `took` this many seconds, in place of a launch of `launch` seconds.
    pub(super) fn charge_trial(&mut self, launch: f64, took: f64) {
        self.balance -= TIMING + (took - launch).max(0.0);
    }

    /// Scales a positive balance down, after launches have turned out to take only this `share` of
    /// the time that they were credited for.
    pub(super) fn devalue(&mut self, share: f64) {
        self.balance = self.balance.min(share * self.balance);
    }
}

#[cfg(test)]
mod tests {
    use super::{Account, LOADING, TIMING};

    #[test]
    fn useless_trials_cost_a_thousand_launches_less_than_five_percent() {
        for launch in [50e-6, 1e-3, 1.0] {
            for slowdown in [1.0, 1.1, 2.0, 5.0, 15.0] {
                let mut account = Account::new(launch);
                let mut lost = 0.0;
                for _ in 0..1000 {
                    account.earn(launch, launch);
                    if account.affords(launch, 0, false) {
                        account.charge(LOADING);
                        account.charge_trial(launch, slowdown * launch);
                        lost += LOADING + TIMING + (slowdown - 1.0) * launch;
                    }
                }
                assert!(lost > 0.0 && lost < 0.05 * 1000.0 * launch, "{launch} {slowdown}: {lost}");
            }
        }
    }
}
