//! The programs of one size class, on their way from a schedule to the device.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Arc, OnceLock};
use std::thread;

use granum_codegen::{Geometry, Schedule};
use granum_passes::{Known, Number, WIDEST, numbers};
use rustc_hash::FxHashMap;
use space_core::backend::Launch;

use super::occasion::Occasion;
use crate::cache::BUILD_STACK;
use crate::device::DriverDevice;
use crate::loader::Source;
use crate::program::Program;
use crate::store::Image;
use crate::version::{Compiled, Optimised};
use crate::{Driver, RuntimeError};

/// A candidate whose threads spill so many more bytes than the first program's is never run. It would
/// be slow, and the driver would reserve that memory for every thread that the device can hold.
const MOST_SPILLED: usize = 512;

pub(super) struct Programs<D: Driver> {
    /// All the numbers that code could be built for.
    numbers: Vec<Number>,
    /// Those that every launch so far has had, for which specialised programs are built.
    known: Arc<Known>,
    slots: FxHashMap<Schedule, Slot<D>>,
}

enum Slot<D: Driver> {
    Building(Arc<OnceLock<Built>>),
    Done(Result<&'static Program<D>, RuntimeError>),
}

/// A source with its image. It is `None` if there was no way to compile it.
type Built = Option<Result<(Source, Image), RuntimeError>>;

/// Where a source is compiled, if the store does not have it.
#[derive(Clone, Copy)]
enum Compiling {
    Here,
    Apart,
    Nowhere,
}

/// How far a schedule has got.
pub(super) enum Progress<D: Driver> {
    Building,
    /// It can be loaded.
    Built,
    Done(Result<&'static Program<D>, RuntimeError>),
    /// The driver cannot compile in the background.
    Impossible,
}

/// What builds the programs of a version for some numbers, on any thread.
struct Builder<D: Driver> {
    device: &'static DriverDevice<D>,
    compiled: &'static Compiled<D>,
    optimised: &'static Optimised,
    known: Arc<Known>,
}

impl<D: Driver> Programs<D> {
    /// The numbers at the `varying` positions are not built for.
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

    /// Gives up each number that a launch does not have, and the programs that were built for it.
    /// Says whether there was any. Only after this may a program run the launch.
    pub(super) fn generalise(&mut self, launch: &Launch<'_>) -> bool {
        let holds = |number: &Number, known: &i128| value(launch, *number) == *known;
        if self.known.iter().all(|(number, known)| holds(number, known)) {
            return false;
        }
        Arc::make_mut(&mut self.known).retain(|number, known| holds(number, known));
        self.slots.retain(|schedule, _| !schedule.is_specialised);
        true
    }

    /// Lets a schedule that has failed be built again.
    pub(super) fn forget(&mut self, schedule: Schedule) {
        self.slots.remove(&schedule);
    }

    pub(super) fn reject(&mut self, schedule: Schedule) {
        self.slots.insert(schedule, Slot::Done(Err(RuntimeError::new("its launch has failed"))));
    }

    pub(super) fn progress(&self, schedule: Schedule) -> Option<Progress<D>> {
        Some(match self.slots.get(&schedule)? {
            Slot::Done(outcome) => Progress::Done(outcome.clone()),
            Slot::Building(built) => match built.get() {
                None => Progress::Building,
                Some(None) => Progress::Impossible,
                Some(Some(_)) => Progress::Built,
            },
        })
    }

    /// Has the worker build a schedule, unless it has been asked for.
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

    /// Builds those of these schedules that have not been asked for, side by side, and waits for them.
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
            // This thread also does whatever another has not begun.
            stacker::grow(BUILD_STACK, || new.iter().zip(&built).for_each(build));
        });
        self.slots.extend(new.into_iter().zip(built.into_iter().map(Slot::Building)));
    }

    /// Builds a schedule if that needs no compiler, because the store has its image.
    pub(super) fn build_if_stored(&mut self, occasion: &Occasion<'_, D>, schedule: Schedule) {
        let builder = self.builder(occasion);
        if !self.slots.contains_key(&schedule)
            && let built @ Some(_) =
                stacker::grow(BUILD_STACK, || builder.build(schedule, Compiling::Nowhere))
        {
            self.slots.insert(schedule, Slot::Building(Arc::new(built.into())));
        }
    }

    /// Loads a schedule if it is built.
    pub(super) fn load(&mut self, occasion: &Occasion<'_, D>, schedule: Schedule) {
        let Some(Slot::Building(built)) = self.slots.get(&schedule) else { return };
        let Some(Some(built)) = built.get() else { return };
        let loaded = built
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|(source, image)| self.builder(occasion).load(schedule, source, image));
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
        let source = match self.optimised.source::<D>(
            loader,
            driver.dialect(),
            &geometry,
            &self.known,
            passing,
        ) {
            Ok((_, source)) => source,
            Err(error) => return Some(Err(error)),
        };
        if let Some(image) = loader.store.image(&source.key) {
            return Some(Ok((source, image)));
        }
        let compile = match compiling {
            Compiling::Here => |driver: &D, text: &str| Some(driver.compile(text)),
            Compiling::Apart => D::compile_apart,
            Compiling::Nowhere => return None,
        };
        let image = loader.store.compile_once(&source.key, || compile(driver, &source.text))?;
        Some(image.map(|image| (source, image)))
    }

    fn load(
        &self,
        schedule: Schedule,
        source: &Source,
        image: &Image,
    ) -> Result<&'static Program<D>, RuntimeError> {
        let driver = &self.device.driver;
        // SAFETY: the driver has compiled the image for this target, now or when it was stored.
        let function = unsafe { driver.load(&image.bytes, &source.entry_point) }?;
        let mut program =
            Program::new(driver, function, source, self.geometry(schedule), self.compiled.passing)?;
        program.image = self.device.kernels.loader.store.is_saving().then(|| image.clone());
        Ok(Box::leak(Box::new(program)))
    }
}

/// Whether a program can run at all, and does not spill much more than the version's first.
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
