//! The search for a kernel's fastest schedule. It is a coordinate descent, and is a deterministic
//! function of the times measured so far.
//!
//! Each [`Move`] varies one aspect of the best schedule. In a first *round*, each of the resulting
//! schedules is timed once, along with the best schedule. Those that beat it are timed against it
//! again in a final round, so that one lucky launch decides nothing. The launches of a round do not
//! depend on each other, so all of them may be queued at once.

use granum_codegen::{Candidates, Move, Schedule};
use rustc_hash::FxHashSet;

/// The largest number of launches that a search times. Each run loses the time of its last trial,
/// and the first run spends two launches on deciding whether to tune. This limit therefore ends the
/// search within 200 launches, even if they are spread over ten runs.
pub(super) const MOST_SAMPLES: usize = 185;
/// A schedule enters the final round if its time is below this fraction of the best schedule's
/// time.
const PROMISING: f64 = 0.99;
/// A schedule wins the final round if its time is below this fraction of the best schedule's time.
const CONFIRMED: f64 = 0.995;
/// A runner-up also enters the final round if its time is within this factor of the leader's.
const CLOSE: f64 = 1.03;
/// The largest number of launches in a final round, including that of the best schedule.
const FINAL: usize = 3;

/// The time of one launch, in seconds per item. It is infinite for a schedule that cannot run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    pub(super) schedule: Schedule,
    pub(super) time: f64,
}

#[derive(Debug)]
pub(super) struct Search {
    candidates: Candidates,
    best: Schedule,
    tried: FxHashSet<Schedule>,
    /// The number of moves so far.
    moves: usize,
    /// The schedules of the current round that have no time yet. Each round starts with the best
    /// schedule.
    wanted: Vec<Schedule>,
    samples: Vec<Sample>,
    /// The position in `samples` at which the current round starts.
    start: usize,
    is_final: bool,
}

impl Search {
    pub(super) fn new(candidates: Candidates) -> Self {
        let mut search = Self {
            best: candidates.first(),
            tried: FxHashSet::from_iter([candidates.first()]),
            candidates,
            moves: 0,
            wanted: Vec::new(),
            samples: Vec::new(),
            start: 0,
            is_final: false,
        };
        search.next_move();
        search
    }

    pub(super) fn first(&self) -> Schedule {
        self.candidates.first()
    }

    pub(super) fn best(&self) -> Schedule {
        self.best
    }

    /// Returns the schedules to time next, in order. The list is empty once the search has ended.
    pub(super) fn wanted(&self) -> &[Schedule] {
        &self.wanted
    }

    pub(super) fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// Returns the shortest time that a schedule has taken.
    pub(super) fn time(&self, schedule: Schedule) -> Option<f64> {
        let own = self.samples.iter().filter(|sample| sample.schedule == schedule);
        own.map(|sample| sample.time).filter(|time| time.is_finite()).min_by(f64::total_cmp)
    }

    /// Formats the search as text. Each sample has a line with the microseconds for a launch of
    /// `items` items, and the last line names the best schedule.
    pub(super) fn report(&self, items: f64) -> String {
        let line =
            |Sample { schedule, time }: &Sample| format!("{:.1}\t{schedule}\n", 1e6 * time * items);
        let verdict = if self.wanted.is_empty() { "settled" } else { "best so far" };
        self.samples.iter().map(line).chain([format!("{verdict}\t{}\n", self.best)]).collect()
    }

    /// Records the time of the first schedule in [`wanted`](Self::wanted).
    pub(super) fn add(&mut self, time: f64) {
        self.samples.push(Sample { schedule: self.wanted.remove(0), time });
        if !self.wanted.is_empty() {
            return;
        }
        let (incumbent, others) = self.samples[self.start..].split_first().expect("it has one");
        let bar = incumbent.time * if self.is_final { CONFIRMED } else { PROMISING };
        let mut faster: Vec<_> = others.iter().copied().filter(|other| other.time < bar).collect();
        self.start = self.samples.len();
        let least = |sample: &Sample| self.time(sample.schedule).unwrap_or(sample.time);
        faster.sort_by(|one, other| least(one).total_cmp(&least(other)));
        match faster.first() {
            Some(leader) if !self.is_final => {
                let close = faster.iter().filter(|other| other.time <= CLOSE * leader.time);
                self.wanted.push(self.best);
                self.wanted.extend(close.take(FINAL - 1).map(|sample| sample.schedule));
                self.is_final = true;
            }
            winner => {
                self.best = winner.map_or(self.best, |winner| winner.schedule);
                self.next_move();
            }
        }
    }

    /// Starts the first round of the next move that has an untried schedule.
    fn next_move(&mut self) {
        self.is_final = false;
        let room = MOST_SAMPLES.saturating_sub(self.samples.len() + 1 + FINAL);
        for _ in Move::ALL {
            let step = Move::ALL[self.moves % Move::ALL.len()];
            self.moves += 1;
            let schedules = self.candidates.after(step, &self.best).into_iter();
            self.wanted = schedules.filter(|new| self.tried.insert(*new)).take(room).collect();
            if !self.wanted.is_empty() {
                return self.wanted.insert(0, self.best);
            }
        }
    }
}
