//! Runs the search of one size class on the program's launches, and then its winner.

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
    /// What runs when there is no trial. It is the best schedule as soon as that is loaded.
    current: &'static Program<D>,
    /// The trials of the first few schedules that the search wants, which have no time yet.
    trials: VecDeque<Pending<D>>,
    /// Whether trials are possible.
    is_searching: bool,
    review: Review<D>,
    account: Account,
    /// The fewest seconds that an item has taken with the current program, and with the first.
    item_time: f64,
    untuned_item_time: f64,
    key: Key,
    /// The number of samples that the store had at first.
    found: usize,
}

/// The best schedule is timed once more after it has been built for fewer numbers.
enum Review<D: Driver> {
    Needless,
    Due,
    /// With the number of the launch's items.
    Pending(Timing<D>, f64),
}

struct Pending<D: Driver> {
    /// None for a schedule that cannot run.
    timing: Option<Timing<D>>,
    items: f64,
}

impl<D: Driver> Tuned<D> {
    /// It goes on from a record, or from a launch that has taken so many `seconds`.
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

    /// Whether further launches would be timed, or would run a better program.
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
        // A launch that is only recorded takes no time, so it earns none.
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

    /// Starts the search again if the best schedule has turned out to need a number that has changed.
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

    /// Never runs a schedule again, and counts its pending trials as failures.
    pub(super) fn reject(&mut self, schedule: Schedule, first: &'static Program<D>) {
        self.programs.reject(schedule);
        let trials = self.trials.iter_mut().zip(self.search.wanted());
        trials.filter(|(_, tried)| **tried == schedule).for_each(|(trial, _)| trial.timing = None);
        if self.current.geometry.schedule == schedule {
            self.run(first);
        }
    }

    fn run(&mut self, program: &'static Program<D>) {
        self.current = program;
        self.update_times();
    }

    /// Takes the least times so far, since the first launches of a kernel may be much slower than
    /// the rest. What was earned at the slower rate shrinks with it.
    fn update_times(&mut self) {
        let before = self.untuned_item_time;
        if let Some(time) = self.search.time(self.search.first()).filter(|time| *time < before) {
            self.account.devalue(time / before);
            self.untuned_item_time = time;
        }
        let current = self.search.time(self.current.geometry.schedule);
        self.item_time = current.unwrap_or(f64::INFINITY).min(self.untuned_item_time);
    }

    /// Gives the search the times that have arrived, and says whether there were any.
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

    /// The next trial, if the search wants one, its program is ready, and the account can pay.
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

    /// The number of pending trials that may turn out much slower than the current program.
    fn risks(&self) -> usize {
        let is_risk = |(trial, schedule): &(&Pending<D>, &Schedule)| {
            trial.timing.is_some() && **schedule != self.current.geometry.schedule
        };
        self.trials.iter().zip(self.search.wanted()).filter(is_risk).count()
    }

    /// The program of a schedule, if it is ready, which is `Some(None)` for one that must not run.
    /// The rest of the round is built with it.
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
        // A dump that fails has already failed the kernel's first launch.
        drop(loader.dump(&occasion.optimised().label, &self.key, "tuning", || {
            self.search.report(occasion.items())
        }));
    }
}
