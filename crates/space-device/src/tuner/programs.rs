//! Builds and loads the `Program`s of one size class.
//!
//! A schedule may be *specialised*: its code then has the launch's extents, strides and some
//! scalars as constants. Each such value is called a `Number`.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Arc, OnceLock};
use std::thread;

use granum_codegen::{Geometry, Schedule};
use granum_passes::{Known, Number, WIDEST, numbers};
use rustc_hash::FxHashMap;
use space_core::backend::Launch;

use super::occasion::Occasion;
use crate::device::DriverDevice;
use crate::loader::Source;
use crate::optimised::Optimised;
use crate::program::Program;
use crate::stack::BUILD_STACK;
use crate::store::Image;
use crate::version::Compiled;
use crate::{Driver, RuntimeError};

/// A candidate is never run if each thread uses over this many more bytes of local memory than in
/// the first program. Such register spilling would be slow, and the driver would reserve the memory
/// for every thread that the device can hold.
const MOST_SPILLED: usize = 512;

pub(super) struct Programs<D: Driver> {
    /// All the values that a program could be specialised for.
    numbers: Vec<Number>,
    /// The values that have been the same in every launch so far. Specialised programs are built
    /// for these.
    known: Arc<Known>,
    slots: FxHashMap<Schedule, Slot<D>>,
}

enum Slot<D: Driver> {
    Building(Arc<OnceLock<Built>>),
    Done(Result<&'static Program<D>, RuntimeError>),
}

/// A source with its image, or the reason why there is none.
type Built = Result<(Source, Image), NotBuilt>;

enum NotBuilt {
    /// The store lacks the image, and the source could not be compiled in the requested way.
    NoWayToCompile,
    Failed(RuntimeError),
}

impl From<RuntimeError> for NotBuilt {
    fn from(error: RuntimeError) -> Self {
        Self::Failed(error)
    }
}

/// How a source is compiled if the store does not have its image.
#[derive(Clone, Copy)]
enum Compiling {
    /// In this process, with `Driver::compile`.
    Here,
    /// With `Driver::compile_apart`.
    Apart,
    /// It is not compiled.
    Nowhere,
}

/// The state of a schedule's program.
pub(super) enum Progress<D: Driver> {
    Building,
    /// The image is ready to be loaded.
    Built,
    Done(Result<&'static Program<D>, RuntimeError>),
    /// The driver cannot compile in the background.
    Impossible,
}

/// Builds the programs of one version for one set of specialised values. It can be sent to any
/// thread.
struct Builder<D: Driver> {
    device: &'static DriverDevice<D>,
    compiled: &'static Compiled<D>,
    optimised: &'static Optimised,
    known: Arc<Known>,
}

impl<D: Driver> Programs<D> {
    /// `varying` holds the positions of the values that are known to change between launches. No
    /// program is specialised for those.
    pub(super) fn new(occasion: &Occasion<'_, D>, varying: &BTreeSet<usize>) -> Self {
        let optimised = occasion.optimised();
        let numbers = numbers(&optimised.kernel, &optimised.variant);
        let steady = numbers.iter().enumerate().filter(|(position, _)| !varying.contains(position));
        let known = steady.map(|(_, number)| (*number, value(occasion.launch, *number))).collect();
        let first = &occasion.compiled.first;
        let slots = FxHashMap::from_iter([(first.geometry.schedule, Slot::Done(Ok(first)))]);
        Self { numbers, known: Arc::new(known), slots }
    }

    pub(super) fn varying(&self) -> BTreeSet<usize> {
        (0..self.numbers.len()).filter(|at| !self.known.contains_key(&self.numbers[*at])).collect()
    }

    /// Stops specialising for each value that differs in `launch`, and discards the specialised
    /// programs if there is such a value. Returns whether there was. This must be called before any
    /// of these programs runs the launch.
    pub(super) fn generalise(&mut self, launch: &Launch<'_>) -> bool {
        let holds = |number: &Number, known: &i128| value(launch, *number) == *known;
        if self.known.iter().all(|(number, known)| holds(number, known)) {
            return false;
        }
        Arc::make_mut(&mut self.known).retain(|number, known| holds(number, known));
        self.slots.retain(|schedule, _| !schedule.is_specialised);
        true
    }

    /// Forgets a schedule that has failed, so that it can be built again.
    pub(super) fn forget(&mut self, schedule: Schedule) {
        self.slots.remove(&schedule);
    }

    pub(super) fn reject(&mut self, schedule: Schedule) {
        self.slots.insert(schedule, Slot::Done(Err(RuntimeError::new("its launch has failed"))));
    }

    /// Returns `None` if the schedule has not been requested.
    pub(super) fn progress(&self, schedule: Schedule) -> Option<Progress<D>> {
        Some(match self.slots.get(&schedule)? {
            Slot::Done(outcome) => Progress::Done(outcome.clone()),
            Slot::Building(built) => match built.get() {
                None => Progress::Building,
                Some(Err(NotBuilt::NoWayToCompile)) => Progress::Impossible,
                Some(_) => Progress::Built,
            },
        })
    }

    /// Asks the background thread to build a schedule, unless the schedule has already been
    /// requested.
    pub(super) fn build_later(&mut self, occasion: &Occasion<'_, D>, schedule: Schedule) {
        if self.slots.contains_key(&schedule) {
            return;
        }
        let builder = self.builder(occasion);
        let built = Arc::new(OnceLock::new());
        let wanted = Arc::downgrade(&built);
        self.slots.insert(schedule, Slot::Building(built));
        occasion.tuner().worker.submit(move || {
            if let Some(built) = wanted.upgrade() {
                built.get_or_init(|| builder.build(schedule, Compiling::Apart));
            }
        });
    }

    /// Builds the schedules that have not been requested yet, in parallel, and waits for them.
    pub(super) fn build_now(&mut self, occasion: &Occasion<'_, D>, schedules: &[Schedule]) {
        let builder = &self.builder(occasion);
        let is_new = |schedule: &Schedule| !self.slots.contains_key(schedule);
        let new: Vec<_> = schedules.iter().copied().filter(is_new).collect();
        if new.is_empty() {
            return;
        }
        let built: Vec<_> = new.iter().map(|_| Arc::new(OnceLock::new())).collect();
        let build = |(schedule, built): (&Schedule, &Arc<OnceLock<_>>)| {
            built.get_or_init(|| builder.build(*schedule, Compiling::Here));
        };
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(new.len());
        thread::scope(|scope| {
            for first in 1..threads {
                let share = new.iter().zip(&built).skip(first).step_by(threads);
                let thread = thread::Builder::new().stack_size(BUILD_STACK);
                drop(thread.spawn_scoped(scope, move || share.for_each(build)));
            }
            // This thread also builds any schedule that another thread has not started.
            stacker::grow(BUILD_STACK, || new.iter().zip(&built).for_each(build));
        });
        self.slots.extend(new.into_iter().zip(built.into_iter().map(Slot::Building)));
    }

    /// Builds a schedule only if the store has its image, so that no compiler is needed.
    pub(super) fn build_if_stored(&mut self, occasion: &Occasion<'_, D>, schedule: Schedule) {
        if self.slots.contains_key(&schedule) {
            return;
        }
        let builder = self.builder(occasion);
        let built = stacker::grow(BUILD_STACK, || builder.build(schedule, Compiling::Nowhere));
        if !matches!(built, Err(NotBuilt::NoWayToCompile)) {
            self.slots.insert(schedule, Slot::Building(Arc::new(built.into())));
        }
    }

    /// Loads the program of a schedule, if it has been built.
    pub(super) fn load(&mut self, occasion: &Occasion<'_, D>, schedule: Schedule) {
        let Some(Slot::Building(built)) = self.slots.get(&schedule) else { return };
        let loaded = match built.get() {
            None | Some(Err(NotBuilt::NoWayToCompile)) => return,
            Some(Err(NotBuilt::Failed(error))) => Err(error.clone()),
            Some(Ok((source, image))) => self.builder(occasion).load(schedule, source, image),
        };
        self.slots.insert(schedule, Slot::Done(loaded));
    }

    fn builder(&self, occasion: &Occasion<'_, D>) -> Builder<D> {
        let Occasion { device, compiled, .. } = *occasion;
        Builder {
            device,
            compiled,
            optimised: occasion.optimised(),
            known: Arc::clone(&self.known),
        }
    }
}

impl<D: Driver> Builder<D> {
    fn geometry(&self, schedule: Schedule) -> Geometry {
        self.compiled.first.geometry.with(&self.optimised.variant, schedule)
    }

    fn build(&self, schedule: Schedule, compiling: Compiling) -> Built {
        let driver = &self.device.driver;
        let loader = &self.device.kernels.loader;
        let geometry = self.geometry(schedule);
        let passing = self.compiled.passing;
        let (_, source) = self.optimised.source::<D>(
            loader,
            driver.dialect(),
            &geometry,
            &self.known,
            passing,
        )?;
        if let Some(image) = loader.store.image(&source.key) {
            return Ok((source, image));
        }
        let compile = match compiling {
            Compiling::Here => |driver: &D, text: &str| Some(driver.compile(text)),
            Compiling::Apart => D::compile_apart,
            Compiling::Nowhere => return Err(NotBuilt::NoWayToCompile),
        };
        let image = loader.store.compile_once(&source.key, || {
            let compiled = compile(driver, &source.text).ok_or(NotBuilt::NoWayToCompile)?;
            compiled.map_err(NotBuilt::Failed)
        })?;
        Ok((source, image))
    }

    fn load(
        &self,
        schedule: Schedule,
        source: &Source,
        image: &Image,
    ) -> Result<&'static Program<D>, RuntimeError> {
        let driver = &self.device.driver;
        // SAFETY: the image comes from `Driver::compile` or `Driver::compile_apart`, in this run or
        // in one that stored it. Its key includes the image target or the compiler's identity, and
        // stored images are checksummed.
        let function = unsafe { driver.load(&image.bytes, &source.entry_point) }?;
        let mut program =
            Program::new(driver, function, source, self.geometry(schedule), self.compiled.passing)?;
        program.image = self.device.kernels.loader.store.is_saving().then(|| image.clone());
        Ok(Box::leak(Box::new(program)))
    }
}

/// Returns whether a program fits the device, and does not spill much more than the version's first
/// program.
pub(super) fn is_worth_trying<D: Driver>(program: &Program<D>, first: &Program<D>) -> bool {
    let local_bytes = |program: &Program<D>| program.resources.map_or(0, |used| used.local_bytes);
    program.resident_groups > 0 && local_bytes(program) <= local_bytes(first) + MOST_SPILLED
}

fn value(launch: &Launch<'_>, number: Number) -> i128 {
    match number {
        Number::Input(input) => launch.fact(input),
        Number::Stride(view, dimension) => launch.views[view.0].strides()[dimension] as i128,
        Number::Misalignment(view) => (launch.views[view.0].data().addr() % WIDEST) as i128,
    }
}
