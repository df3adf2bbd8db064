//! The tuning state of one size class, which comprises the launches of one version that have about
//! the same size.

use std::hash::BuildHasher;

use granum_codegen::Schedule;
use rustc_hash::FxBuildHasher;

use super::Choice;
use super::mode::Mode;
use super::occasion::Occasion;
use super::programs::{Programs, Progress};
use super::record::Record;
use super::tuned::Tuned;
use super::watch::Watch;
use crate::{Driver, RuntimeError};

pub(super) enum Class<D: Driver> {
    /// The first program is timed occasionally, to see whether the kernel runs long enough to be
    /// tuned.
    Watched(Watch<D>),
    /// A search is under way, or has ended.
    Tuned(Box<Tuned<D>>),
    /// `GRANUM_TUNE=random` has forced a schedule, for testing.
    Forced(Schedule, Programs<D>),
}

impl<D: Driver> Class<D> {
    pub(super) fn new(occasion: &Occasion<'_, D>) -> Self {
        if let Mode::Random(seed) = occasion.tuner().mode {
            let seed = FxBuildHasher.hash_one((seed, occasion.compiled.tuning.key.name()));
            let mut random = fastrand::Rng::with_seed(seed);
            let schedule = occasion.candidates().random(&mut |count| random.usize(..count));
            return Self::Forced(schedule, Programs::new(occasion, &Default::default()));
        }
        match Record::read(occasion.store(), &occasion.key()) {
            Some(record) => Self::Tuned(Box::new(Tuned::new(occasion, &record, None))),
            None => Self::Watched(Watch::new()),
        }
    }

    /// Returns whether further launches would be timed, or would run a better program.
    pub(super) fn is_active(&self, occasion: &Occasion<'_, D>) -> bool {
        match self {
            Self::Watched(watch) => watch.is_undecided() && occasion.may_search(),
            Self::Tuned(tuned) => tuned.is_active(),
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
                    programs.forget(*schedule);
                    error.with_advice(format_args!("GRANUM_TUNE has forced {schedule}"))
                })?;
                program.image.iter().for_each(|image| occasion.store().save_image(image));
                let first = &occasion.compiled.first;
                Ok((if program.resident_groups > 0 { program } else { first }, None))
            }
        }
    }
}
