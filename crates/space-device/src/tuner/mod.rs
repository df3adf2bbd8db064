//! Chooses the program of each launch, and finds faster ones by timing the launches themselves.
//!
//! No launch runs twice: a trial is an ordinary launch with another schedule, between two timestamps.
//! Whatever goes wrong here only costs time, since a version's first program can run any of its launches.

mod account;
mod class;
mod mode;
mod occasion;
mod programs;
mod record;
mod search;
mod timing;
mod tuned;
mod watch;
mod worker;

use std::ptr;

use granum_ir::Statement;
use parking_lot::Mutex;
use space_core::backend::Launch;

use self::class::Class;
use self::mode::Mode;
use self::occasion::{Occasion, size_class};
pub(crate) use self::timing::Trial;
use self::worker::Worker;
use crate::device::DriverDevice;
use crate::program::Program;
use crate::store::Key;
use crate::stream::Stream;
use crate::version::{Compiled, Optimised};
use crate::{Driver, RuntimeError};

/// A kernel without loops needs so many items before it could take long enough to be tuned.
const LEAST_ITEMS: usize = 1 << 16;
/// The most size classes of one version. Launches of further ones run its first program.
const MOST_CLASSES: usize = 64;

/// The program for a launch, with its trial if the launch is to be timed.
pub(crate) type Choice<D> = (&'static Program<D>, Option<Trial<D>>);

/// What the kernels of one device share.
pub(crate) struct Tuner {
    mode: Mode,
    worker: Worker,
}

/// The tuning of one version of a kernel.
pub(crate) struct Tuning<D: Driver> {
    /// A launch with fewer items runs the first program without a look at the classes.
    least_items: usize,
    /// That of the first program's source, which stands for the kernel in the store.
    key: Key,
    classes: Mutex<Vec<(u64, Class<D>)>>,
}

impl Tuner {
    pub(crate) fn new() -> Result<Self, RuntimeError> {
        Ok(Self { mode: Mode::from_environment()?, worker: Worker::default() })
    }

    pub(crate) fn is_eager(&self) -> bool {
        self.mode == Mode::Eager
    }

    /// The tuning of a version, whose IR may have been too long to keep.
    pub(crate) fn tuning<D: Driver>(&self, optimised: Option<&Optimised>, key: Key) -> Tuning<D> {
        let least_items = match (self.mode, optimised) {
            (Mode::Off, _) | (_, None) => usize::MAX,
            (Mode::Random(_), _) => 1,
            _ if !D::TIMESTAMPS => usize::MAX,
            (_, Some(optimised)) if optimised.kernel.any(&Statement::is_loop) => 1,
            (_, Some(optimised)) => {
                LEAST_ITEMS / optimised.variant.team.map_or(1, |team| team.size.into())
            }
        };
        Tuning { least_items, key, classes: Mutex::default() }
    }
}

/// Without a `stream`, the launch is recorded. It fails only where a test has forced a schedule.
#[inline]
pub(crate) fn choose<D: Driver>(
    device: &'static DriverDevice<D>,
    compiled: &'static Compiled<D>,
    launch: &Launch<'_>,
    stream: Option<&'static Stream<D>>,
) -> Result<Choice<D>, RuntimeError> {
    if launch.plan.items.count < compiled.tuning.least_items {
        return Ok((&compiled.first, None));
    }
    let is_random = matches!(device.kernels.tuner.mode, Mode::Random(_));
    let class = if is_random { 0 } else { size_class(launch) };
    choose_in_class(&Occasion { device, compiled, launch, class, stream })
}

/// Takes note that the driver has refused to launch a program, and says whether the tuner had chosen it.
#[cold]
pub(crate) fn reject<D: Driver>(
    compiled: &'static Compiled<D>,
    launch: &Launch<'_>,
    program: &Program<D>,
) -> bool {
    let size = size_class(launch);
    let mut classes = compiled.tuning.classes.lock();
    match classes.iter_mut().find(|(class, _)| *class == size) {
        Some((_, Class::Tuned(tuned))) if !ptr::eq(program, &compiled.first) => {
            tuned.reject(program.geometry.schedule, &compiled.first);
            true
        }
        _ => false,
    }
}

/// Whether the tuner wants further launches like one that it has been asked to [`choose`] for.
pub(crate) fn is_active<D: Driver>(
    device: &'static DriverDevice<D>,
    compiled: &'static Compiled<D>,
    launch: &Launch<'_>,
) -> bool {
    let occasion = Occasion { device, compiled, launch, class: size_class(launch), stream: None };
    let classes = compiled.tuning.classes.lock();
    classes.iter().any(|(size, class)| *size == occasion.class && class.is_active(&occasion))
}

#[inline(never)]
fn choose_in_class<D: Driver>(occasion: &Occasion<'_, D>) -> Result<Choice<D>, RuntimeError> {
    let mut classes = occasion.compiled.tuning.classes.lock();
    let class = match classes.iter().position(|(class, _)| *class == occasion.class) {
        Some(position) => &mut classes[position],
        None if classes.len() == MOST_CLASSES => return Ok((&occasion.compiled.first, None)),
        None => classes.push_mut((occasion.class, Class::new(occasion))),
    };
    class.1.choose(occasion)
}
