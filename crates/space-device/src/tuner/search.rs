//! The search for a kernel's fastest schedule, as a function of the times so far.
//!
//! It makes one [`Move`] after another. A move's schedules are each timed once, beside the best so
//! far. Those that beat it are timed against it again, so that one lucky launch decides nothing.
//! The launches of such a round do not depend on each other, so all may be queued at once.

use granum_codegen::{Candidates, Move, Schedule};
use rustc_hash::FxHashSet;

/// The most launches that a search times. A short run loses the time of its last one, and the first
/// run spends two more, so that the search ends within 200 launches even over ten runs.
pub(super) const MOST_SAMPLES: usize = 185;
/// A schedule gets a second launch if it takes at most this share of the best one's time.
const PROMISING: f64 = 0.99;
/// It wins if the second takes at most this share.
const CONFIRMED: f64 = 0.995;
/// A runner-up gets a second launch too, if it is this close.
const CLOSE: f64 = 1.03;
/// The most launches of such a second round.
const FINAL: usize = 3;

/// The time of one launch, in seconds for each item. It is infinite for a schedule that cannot run.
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
    /// The launches of the present round that have no time yet. The best schedule leads a round.
    wanted: Vec<Schedule>,
    samples: Vec<Sample>,
    /// Where the present round starts among those.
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

    /// The schedules whose times it needs next, in order. There are none once it has ended.
    pub(super) fn wanted(&self) -> &[Schedule] {
        &self.wanted
    }

    pub(super) fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The least time that a schedule has taken.
    pub(super) fn time(&self, schedule: Schedule) -> Option<f64> {
        let own = self.samples.iter().filter(|sample| sample.schedule == schedule);
        own.map(|sample| sample.time).filter(|time| time.is_finite()).min_by(f64::total_cmp)
    }

    /// A line for each sample, with the microseconds of a launch of so many items, and then the best.
    pub(super) fn report(&self, items: f64) -> String {
        let line =
            |Sample { schedule, time }: &Sample| format!("{:.1}\t{schedule}\n", 1e6 * time * items);
        let verdict = if self.wanted.is_empty() { "settled" } else { "best so far" };
        self.samples.iter().map(line).chain([format!("{verdict}\t{}\n", self.best)]).collect()
    }

    /// Takes the time of the first wanted schedule.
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

    /// Starts the round of the next move that has anything new to try.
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
