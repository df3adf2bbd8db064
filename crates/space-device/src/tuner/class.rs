//! The tuning of the launches of one version that have about one size.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::time::Instant;

use granum_codegen::{Arguments, Candidates, Schedule};
use rustc_hash::FxBuildHasher;

use super::account::Account;
use super::mode::Mode;
use super::programs::{Programs, Progress, is_worth_trying};
use super::record::Record;
use super::search::Search;
use super::timing::{Timing, Untimed};
use super::{Choice, Occasion, rounded};
use crate::disk::Key;
use crate::program::Program;
use crate::{Driver, RuntimeError, passing, work};

/// A kernel that takes fewer seconds is not tuned. A launch itself varies by a few microseconds.
const SHORTEST: f64 = 50e-6;
/// A kernel that was too short is timed again once it has had so many times as many launches.
const PATIENCE: u64 = 64;

pub(super) enum Class<D: Driver> {
    /// Its first program is timed now and then, to see whether it takes long enough to be tuned.
    Watched(Watch<D>),
    Tuned(Box<Tuned<D>>),
    /// A test has forced a schedule on it.
    Forced(Schedule, Programs<D>),
}

pub(super) struct Watch<D: Driver> {
    launches: u64,
    /// The launch that is timed next.
    next: u64,
    timing: Option<Timing<D>>,
    /// Whether the last time was long enough. One alone may be that of a cold start.
    was_long: bool,
}

pub(super) struct Tuned<D: Driver> {
    search: Search,
    programs: Programs<D>,
    /// What runs when there is no trial. It is the best schedule as soon as that is loaded.
    current: &'static Program<D>,
    /// The trials of the first few schedules that the search wants, which have no time yet.
    trials: VecDeque<Pending<D>>,
    /// Whether trials are possible.
    is_searching: bool,
    account: Account,
    /// The seconds that an item takes with the current program, and with the first.
    item_time: f64,
    untuned_item_time: f64,
    key: Key,
    /// The number of samples that the disk had at first.
    found: usize,
}

struct Pending<D: Driver> {
    /// None for a schedule that cannot run.
    timing: Option<Timing<D>>,
    items: f64,
    /// The seconds that the launch would have taken with the current program.
    expected: f64,
}

impl<D: Driver> Class<D> {
    pub(super) fn new(occasion: &Occasion<'_, D>) -> Self {
        if let Mode::Random(seed) = occasion.tuner().mode {
            let seed = FxBuildHasher.hash_one((seed, occasion.compiled.tuning.key.name()));
            let mut random = fastrand::Rng::with_seed(seed);
            let schedule = occasion.candidates().random(&mut |count| random.usize(..count));
            return Self::Forced(schedule, Programs::new(occasion, &Default::default()));
        }
        let disk = occasion.device.kernels.loader.disk.as_ref();
        match disk.and_then(|disk| Record::read(disk, &occasion.key())) {
            Some(record) => Self::Tuned(Box::new(Tuned::new(occasion, &record, None))),
            None => Self::Watched(Watch { launches: 0, next: 0, timing: None, was_long: false }),
        }
    }

    /// Whether further launches would be timed, or would run a better program.
    pub(super) fn is_active(&self, occasion: &Occasion<'_, D>) -> bool {
        match self {
            Self::Watched(watch) => watch.next == 0 && occasion.may_search(),
            Self::Tuned(tuned) => {
                let is_behind = tuned.current.geometry.schedule != tuned.search.best();
                tuned.is_searching && (is_behind || !tuned.search.wanted().is_empty())
            }
            Self::Forced(..) => false,
        }
    }

    pub(super) fn choose(&mut self, occasion: &Occasion<'_, D>) -> Result<Choice<D>, RuntimeError> {
        match self {
            Self::Watched(watch) => match watch.long_time(occasion) {
                Some(seconds) => {
                    let tuned = Tuned::new(occasion, &Record::default(), Some(seconds));
                    *self = Self::Tuned(Box::new(tuned));
                    self.choose(occasion)
                }
                None => Ok(watch.choose(occasion)),
            },
            Self::Tuned(tuned) => Ok(tuned.choose(occasion)),
            Self::Forced(schedule, programs) => {
                programs.generalise(occasion.launch);
                programs.build_now(occasion, &[*schedule]);
                programs.load(occasion, *schedule);
                let Some(Progress::Done(program)) = programs.progress(*schedule) else {
                    unreachable!("it has been built and loaded")
                };
                let program = program.map_err(|error| {
                    error.with_advice(format_args!("GRANUM_TUNE has forced {schedule}"))
                })?;
                let first = &occasion.compiled.first;
                Ok((if program.resident_groups > 0 { program } else { first }, None))
            }
        }
    }
}

impl<D: Driver> Watch<D> {
    /// The seconds of a launch, once two in a row have been long enough.
    fn long_time(&mut self, occasion: &Occasion<'_, D>) -> Option<f64> {
        let seconds = self.timing.as_ref()?.seconds(occasion.waits()).transpose()?;
        let seconds = seconds.ok().filter(|seconds| *seconds >= SHORTEST);
        self.timing = None;
        self.next = if seconds.is_some() { 0 } else { self.launches.saturating_mul(PATIENCE) };
        let was_long = std::mem::replace(&mut self.was_long, seconds.is_some());
        seconds.filter(|_| was_long)
    }

    fn choose(&mut self, occasion: &Occasion<'_, D>) -> Choice<D> {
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

impl<D: Driver> Tuned<D> {
    /// It goes on from a record, or from a launch that has taken so many `seconds`.
    fn new(occasion: &Occasion<'_, D>, record: &Record, seconds: Option<f64>) -> Self {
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
            account: Account::new(item_time * occasion.items()),
            item_time,
            untuned_item_time: item_time,
            key: occasion.key(),
            found: record.len(),
        }
    }

    fn choose(&mut self, occasion: &Occasion<'_, D>) -> Choice<D> {
        let has_changed = self.programs.generalise(occasion.launch);
        if has_changed {
            self.run(&occasion.compiled.first);
        }
        if self.collect(occasion) || has_changed {
            self.store(occasion);
        }
        let best = self.search.best();
        if self.current.geometry.schedule != best
            && let Some(Ok(program)) = self.program(occasion, best, true)
        {
            self.run(program);
        }
        let items = occasion.items();
        self.account.earn(self.item_time * items, self.untuned_item_time * items);
        self.trial(occasion).unwrap_or((self.current, None))
    }

    fn run(&mut self, program: &'static Program<D>) {
        self.current = program;
        self.item_time = self.search.time(program.geometry.schedule).unwrap_or(self.item_time);
    }

    /// Gives the search the times that have arrived, and says whether there were any.
    fn collect(&mut self, occasion: &Occasion<'_, D>) -> bool {
        let before = self.search.samples().len();
        while let Some(Pending { timing, items, expected }) = self.trials.front() {
            match timing.as_ref().map(|timing| timing.seconds(occasion.waits())) {
                None => self.search.add(f64::INFINITY),
                Some(Ok(Some(seconds))) => {
                    self.account.end_trial(*expected, seconds);
                    self.search.add(seconds / items);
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
    fn trial(&mut self, occasion: &Occasion<'_, D>) -> Option<Choice<D>> {
        let stream = occasion.stream.filter(|_| self.is_searching)?;
        let items = occasion.items();
        let expected = self.item_time * items;
        loop {
            let schedule = *self.search.wanted().get(self.trials.len())?;
            let affords = |is_loaded| occasion.waits() || self.account.affords(expected, is_loaded);
            let may_load = affords(false);
            if !affords(true) {
                return None;
            }
            let program = self.program(occasion, schedule, may_load)?.ok();
            match program.filter(|program| is_worth_trying(program, &occasion.compiled.first)) {
                Some(program) => {
                    let (timing, trial) = Timing::new(&occasion.device.driver, stream);
                    self.trials.push_back(Pending { timing: Some(timing), items, expected });
                    self.account.begin_trial(expected);
                    return Some((program, Some(trial)));
                }
                None => self.trials.push_back(Pending { timing: None, items, expected }),
            }
        }
    }

    /// The program of a schedule, if it is ready. The rest of the round is built with it.
    fn program(
        &mut self,
        occasion: &Occasion<'_, D>,
        schedule: Schedule,
        may_load: bool,
    ) -> Option<Result<&'static Program<D>, RuntimeError>> {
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
            Progress::Done(program) => return Some(program),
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
        let write = move || loader.disk.iter().for_each(|disk| record.write(disk, &key, found));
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

impl<D: Driver> Occasion<'_, D> {
    /// Whether a launch waits for compilers and for the time of the trial before it.
    fn waits(&self) -> bool {
        self.tuner().is_eager()
    }

    /// On a processor, a compiler in the background would take its time from the kernels.
    fn may_search(&self) -> bool {
        self.waits() || !self.device.driver.dialect().is_processor()
    }

    /// The name of its class's record.
    fn key(&self) -> Key {
        let context = format!("tuning {} on {}", env!("CARGO_PKG_VERSION"), self.tuner().device);
        Key::new(&context, &format!("{} {}", self.compiled.tuning.key.name(), self.class))
    }

    fn candidates(&self) -> Candidates {
        let Self { compiled, launch, .. } = *self;
        let mut arguments = Arguments::new();
        work::pack_captures(launch, &mut arguments);
        let rank = launch.plan.variant.traversal.rank.into();
        let bytes = (arguments.words().len() + work::tiled_item_words(rank)) * size_of::<u64>();
        let has_room = passing::choose::<D>(bytes, launch.plan.mechanisms) == Ok(compiled.passing);
        let optimised = self.optimised();
        Candidates::new(
            &optimised.kernel,
            &optimised.variant,
            &compiled.first.geometry,
            self.device.driver.dialect(),
            launch.plan.items.extents.map(rounded),
            has_room,
        )
    }
}
