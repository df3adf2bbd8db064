//! Tunes one size class. It runs the search's trials on the application's launches, within a time
//! budget, and otherwise runs the best schedule found so far.

use std::collections::VecDeque;
use std::ptr;
use std::time::Instant;

use granum_codegen::Schedule;

use super::Choice;
use super::account::Account;
use super::occasion::Occasion;
use super::programs::{Programs, Progress, is_worth_trying};
use super::record::Record;
use super::search::Search;
use super::timing::{Timing, Untimed};
use super::watch::SHORTEST;
use crate::Driver;
use crate::program::Program;
use crate::store::Key;
use crate::stream::Stream;

pub(super) struct Tuned<D: Driver> {
    search: Search,
    programs: Programs<D>,
    /// The program for launches that are not trials. It becomes the best schedule's program as soon
    /// as that is loaded.
    current: &'static Program<D>,
    /// The trials whose times have not been read yet. They correspond, in order, to the first
    /// schedules of `search.wanted()`.
    trials: VecDeque<Pending<D>>,
    /// Whether trials are possible.
    is_searching: bool,
    review: Review<D>,
    account: Account,
    /// The shortest time per item with the current program, in seconds.
    item_time: f64,
    /// The shortest time per item with the first program, in seconds.
    untuned_item_time: f64,
    key: Key,
    /// The number of samples in the stored record that this search started from, or in the search
    /// that a restart has discarded. A stored record of this length may be overwritten by a shorter
    /// one.
    found: usize,
}

/// The state of the review of the best schedule. When the schedule is rebuilt with fewer
/// specialised values, it is timed once more, because it may have become slow.
enum Review<D: Driver> {
    Needless,
    Due,
    /// The review is being timed, on a launch with this number of items.
    Pending(Timing<D>, f64),
}

/// A trial whose time has not been read yet.
struct Pending<D: Driver> {
    /// `None` for a schedule that cannot run.
    timing: Option<Timing<D>>,
    items: f64,
}

impl<D: Driver> Tuned<D> {
    /// Starts from a stored `record`, or from an empty record and a launch that took `seconds`.
    pub(super) fn new(occasion: &Occasion<'_, D>, record: &Record, seconds: Option<f64>) -> Self {
        let mut search = Search::new(occasion.candidates());
        record.replay(&mut search);
        let mut programs = Programs::new(occasion, &record.varying);
        programs.build_if_stored(occasion, search.best());
        let current = &occasion.compiled.first;
        let item_time = (search.time(current.geometry.schedule))
            .unwrap_or(seconds.unwrap_or(SHORTEST) / occasion.items());
        Self {
            search,
            programs,
            current,
            trials: VecDeque::new(),
            is_searching: occasion.may_search(),
            review: Review::Needless,
            account: Account::new(item_time * occasion.items()),
            item_time,
            untuned_item_time: item_time,
            key: occasion.key(),
            found: record.len(),
        }
    }

    /// Returns whether further launches would be timed, or would run a better program.
    pub(super) fn is_active(&self) -> bool {
        let best = self.search.best();
        let is_coming = !matches!(self.programs.progress(best), Some(Progress::Done(_)));
        self.is_searching && (is_coming || !self.search.wanted().is_empty())
    }

    pub(super) fn choose(&mut self, occasion: &Occasion<'_, D>) -> Choice<D> {
        let has_changed = self.programs.generalise(occasion.launch);
        if has_changed {
            self.review = Review::Due;
            self.run(&occasion.compiled.first);
        }
        if self.collect(occasion) | self.restart_if_slower(occasion) || has_changed {
            self.store(occasion);
        }
        let best = self.search.best();
        if self.current.geometry.schedule != best
            && let Some(Some(program)) = self.program(occasion, best, true)
        {
            program.image.iter().for_each(|image| occasion.store().save_image(image));
            self.run(program);
        }
        // A launch that is only being recorded takes no time, so it adds nothing to the budget.
        let Some(stream) = occasion.stream else { return (self.current, None) };
        let items = occasion.items();
        self.account.earn(self.item_time * items, self.untuned_item_time * items);
        if matches!(self.review, Review::Due) && self.current.geometry.schedule.is_specialised {
            let (timing, trial) = Timing::new(&occasion.device.driver, stream);
            self.review = Review::Pending(timing, items);
            return (self.current, Some(trial));
        }
        self.trial(occasion, stream).unwrap_or((self.current, None))
    }

    /// Restarts the search if the review shows that the best schedule is now slower than the first,
    /// because it depended on a specialised value that has changed. Returns whether it restarted.
    fn restart_if_slower(&mut self, occasion: &Occasion<'_, D>) -> bool {
        let Review::Pending(timing, items) = &self.review else { return false };
        let Some(seconds) = timing.seconds(occasion.waits()).transpose() else { return false };
        let is_slower = seconds.is_ok_and(|seconds| seconds / items > self.untuned_item_time);
        self.review = Review::Needless;
        if is_slower {
            self.found = self.found.max(self.search.samples().len());
            self.search = Search::new(occasion.candidates());
            self.trials.clear();
            self.run(&occasion.compiled.first);
        }
        is_slower
    }

    /// Excludes a schedule from further launches, and counts its pending trials as failures.
    pub(super) fn reject(&mut self, schedule: Schedule, first: &'static Program<D>) {
        self.programs.reject(schedule);
        let trials = self.trials.iter_mut().zip(self.search.wanted());
        trials.filter(|(_, tried)| **tried == schedule).for_each(|(trial, _)| trial.timing = None);
        if self.current.geometry.schedule == schedule {
            self.run(first);
        }
    }

    /// Makes `program` the current program.
    fn run(&mut self, program: &'static Program<D>) {
        self.current = program;
        self.update_times();
    }

    /// Updates the times per item to the shortest so far, because a kernel's first launches may be
    /// much slower than the rest. The budget that was earned at the slower rate is scaled down to
    /// match.
    fn update_times(&mut self) {
        let before = self.untuned_item_time;
        if let Some(time) = self.search.time(self.search.first()).filter(|time| *time < before) {
            self.account.devalue(time / before);
            self.untuned_item_time = time;
        }
        let current = self.search.time(self.current.geometry.schedule);
        self.item_time = current.unwrap_or(f64::INFINITY).min(self.untuned_item_time);
    }

    /// Passes the times of the finished trials to the search. Returns whether there were any.
    fn collect(&mut self, occasion: &Occasion<'_, D>) -> bool {
        let before = self.search.samples().len();
        while let Some(&Pending { ref timing, items }) = self.trials.front() {
            match timing.as_ref().map(|timing| timing.seconds(occasion.waits())) {
                None => self.search.add(f64::INFINITY),
                Some(Ok(Some(seconds))) => {
                    self.search.add(seconds / items);
                    self.update_times();
                    self.account.charge_trial(self.item_time * items, seconds);
                }
                Some(Ok(None)) => break,
                Some(Err(Untimed)) => {
                    self.is_searching = false;
                    self.trials.clear();
                }
            }
            self.trials.pop_front();
        }
        self.search.samples().len() > before
    }

    /// Returns the next trial, if the search needs one, its program is ready, and the budget allows
    /// it.
    fn trial(
        &mut self,
        occasion: &Occasion<'_, D>,
        stream: &'static Stream<D>,
    ) -> Option<Choice<D>> {
        let items = occasion.items();
        let expected = self.item_time * items;
        while self.is_searching {
            let schedule = *self.search.wanted().get(self.trials.len())?;
            let risks = self.risks();
            let affords =
                |is_loaded| occasion.waits() || self.account.affords(expected, risks, is_loaded);
            let may_load = affords(false);
            if !affords(true) {
                return None;
            }
            match self.program(occasion, schedule, may_load)? {
                Some(program) => {
                    let (timing, trial) = Timing::new(&occasion.device.driver, stream);
                    self.trials.push_back(Pending { timing: Some(timing), items });
                    return Some((program, Some(trial)));
                }
                None => self.trials.push_back(Pending { timing: None, items }),
            }
        }
        None
    }

    /// Counts the pending trials that may turn out to be much slower than the current program.
    fn risks(&self) -> usize {
        let is_risk = |(trial, schedule): &(&Pending<D>, &Schedule)| {
            trial.timing.is_some() && **schedule != self.current.geometry.schedule
        };
        self.trials.iter().zip(self.search.wanted()).filter(is_risk).count()
    }

    /// Returns the program of a schedule. The result is `None` while the program is not ready, and
    /// `Some(None)` if the schedule must not run.
    ///
    /// The first request for a schedule starts to build it, along with the other schedules of the
    /// search's current round.
    fn program(
        &mut self,
        occasion: &Occasion<'_, D>,
        schedule: Schedule,
        may_load: bool,
    ) -> Option<Option<&'static Program<D>>> {
        if self.programs.progress(schedule).is_none() {
            let is_trying = self.is_searching && occasion.stream.is_some();
            let round =
                self.search.wanted().iter().filter(|other| is_trying && **other != schedule);
            let schedules: Vec<_> = [schedule].into_iter().chain(round.copied()).collect();
            match occasion.waits() {
                true => self.programs.build_now(occasion, &schedules),
                false => schedules.iter().for_each(|new| self.programs.build_later(occasion, *new)),
            }
        }
        match self.programs.progress(schedule)? {
            Progress::Done(program) => {
                let first = &occasion.compiled.first;
                let may_run = |program: &&Program<D>| {
                    ptr::eq(*program, first) || is_worth_trying(program, first)
                };
                return Some(program.ok().filter(may_run));
            }
            Progress::Built if may_load => {
                let start = Instant::now();
                self.programs.load(occasion, schedule);
                self.account.charge(start.elapsed().as_secs_f64());
                return self.program(occasion, schedule, false);
            }
            Progress::Impossible => self.is_searching = false,
            Progress::Building | Progress::Built => {}
        }
        None
    }

    /// Saves the search's progress in the disk cache and in the pack, and dumps it if the user has
    /// asked for dumps.
    fn store(&self, occasion: &Occasion<'_, D>) {
        let loader = &occasion.device.kernels.loader;
        let record = Record::of(&self.search, self.programs.varying());
        let key = self.key.clone();
        let found = self.found;
        loader.store.save_record(&key, || record.text());
        let write = move || record.write(&loader.store, &key, found);
        if occasion.waits() {
            write()
        } else {
            occasion.tuner().worker.submit(write)
        }
        // An error is ignored, because an unwritable dump folder has already failed the kernel's
        // first launch.
        drop(loader.dump(&occasion.optimised().label, &self.key, "tuning", || {
            self.search.report(occasion.items())
        }));
    }
}
