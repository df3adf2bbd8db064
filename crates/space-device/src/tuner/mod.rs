//! The online autotuner. It chooses the `Program` for each launch, and finds faster ones by timing
//! the application's own launches.
//!
//! No launch runs twice. A *trial* is an ordinary launch that uses a candidate schedule and is
//! queued between two timestamps. Launches of about the same size form a *size class*, and each
//! class of each version is tuned separately.
//!
//! A failure in the tuner costs only time, because a version's first program can run any of its
//! launches.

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
use crate::optimised::Optimised;
use crate::program::Program;
use crate::store::Key;
use crate::stream::Stream;
use crate::version::Compiled;
use crate::{Driver, RuntimeError};

/// The number of items below which a kernel without loops is too short to be worth timing.
const LEAST_ITEMS: usize = 1 << 16;
/// The largest number of size classes for one version. Launches of further classes run the first
/// program.
const MOST_CLASSES: usize = 64;

/// The program for a launch, with its trial if the launch is to be timed.
pub(crate) type Choice<D> = (&'static Program<D>, Option<Trial<D>>);

/// The tuning state that all the kernels of one device share.
pub(crate) struct Tuner {
    mode: Mode,
    worker: Worker,
}

/// The tuning state of one version of a kernel.
pub(crate) struct Tuning<D: Driver> {
    /// A launch with fewer items runs the first program without looking up its size class.
    least_items: usize,
    /// The key of the first program's source, which identifies the kernel in the store.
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

    /// Creates the tuning state of a version. `optimised` is `None` if the IR was too large to
    /// keep.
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

/// Chooses the program for a launch. `stream` is `None` if the launch is being recorded in a graph.
/// This fails only if `GRANUM_TUNE=random` has forced a schedule that cannot be built.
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

/// Records that the driver has rejected a launch of `program`. Returns whether the program was a
/// candidate of the tuner's, in which case the caller should retry with the first program.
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

/// Returns whether the tuner needs more launches of this launch's size class. [`choose`] must
/// already have seen the class.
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
