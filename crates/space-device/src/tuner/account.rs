//! The time that trials may take from a program. All times are seconds.
//!
//! Each launch earns a small share of its own time, and half of what tuning has saved it. A trial is
//! charged what it took beyond the best schedule, and starts only if the balance could pay for a bad one.

/// The share of a launch's time that it earns. With the opening balance, trials may take 3% of a
/// kernel's first 1,000 launches, which leaves room for a last one that is much worse than expected.
const SHARE: f64 = 0.025;
/// The opening balance, in launches.
const OPENING: f64 = 4.0;
/// The balance that a trial needs, in launches.
const LEAST: f64 = 2.0;
/// What is set aside for each candidate whose time is not known yet, in launches. A host that is far
/// ahead of its device queues a whole round before it learns that each took ten times as long.
const DEPOSIT: f64 = 9.0;
/// What the two timestamps of a trial cost.
const TIMING: f64 = 10e-6;
/// About what it takes to load a program.
const LOADING: f64 = 500e-6;

#[derive(Debug)]
pub(super) struct Account {
    balance: f64,
}

impl Account {
    /// That of a kernel whose launches take this long.
    pub(super) fn new(launch: f64) -> Self {
        Self { balance: OPENING * launch }
    }

    /// Takes note of a launch that takes this long, and would take `untuned` with the first schedule.
    pub(super) fn earn(&mut self, launch: f64, untuned: f64) {
        self.balance += SHARE * launch + (untuned - launch).max(0.0) / 2.0;
    }

    /// Whether it can pay for a trial, and for loading its program unless that `is_loaded`, while
    /// so many others are `pending`.
    pub(super) fn affords(&self, launch: f64, pending: usize, is_loaded: bool) -> bool {
        let launches = LEAST + DEPOSIT * pending as f64;
        self.balance >= launches * launch + TIMING + if is_loaded { 0.0 } else { LOADING }
    }

    pub(super) fn charge(&mut self, time: f64) {
        self.balance -= time;
    }

    /// Pays for a trial that `took` so long, in the place of a launch of this time.
    pub(super) fn charge_trial(&mut self, launch: f64, took: f64) {
        self.balance -= TIMING + (took - launch).max(0.0);
    }

    /// Takes note that launches take only this share of the time for which they have earned.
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
