//! What a queue tells the profiles of `GRANUM_PROFILE`: when the device did each operation, and
//! what each kernel is like.

mod clock;
mod stopwatch;
mod traffic;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use space_core::backend::{KernelFacts, Launch};

use self::clock::Clock;
pub(crate) use self::stopwatch::Stopwatch;
use crate::Driver;
use crate::queue::Ready;

/// The most estimates that a device keeps. A program with more shapes of launches starts again.
const MOST_ESTIMATES: usize = 4096;

/// What the queues of one device share for a profile.
pub(crate) struct DeviceProfile<D: Driver> {
    clock: Mutex<Clock<D>>,
    peak_bandwidth: OnceLock<Option<f64>>,
    /// The bytes that launches move, by a hash of the version and of the launch's numbers.
    estimates: Mutex<FxHashMap<u64, u64>>,
}

impl<D: Driver> DeviceProfile<D> {
    pub(crate) fn new() -> Self {
        Self {
            clock: Mutex::new(Clock::new()),
            peak_bandwidth: OnceLock::new(),
            estimates: Mutex::default(),
        }
    }

    #[cold]
    pub(crate) fn facts(&self, driver: &D, ready: &Ready<D>, launch: &Launch<'_>) -> KernelFacts {
        let resources = ready.program.resources;
        KernelFacts {
            schedule: &ready.program.description,
            registers: resources.map(|resources| resources.registers),
            local_bytes: resources.map(|resources| resources.local_bytes),
            checks: ready.compiled.checks,
            bytes: self.bytes(ready, launch),
            peak_bandwidth: *self.peak_bandwidth.get_or_init(|| driver.peak_bandwidth()),
        }
    }

    /// An estimate walks the whole kernel, which would take longer than most launches do.
    fn bytes(&self, ready: &Ready<D>, launch: &Launch<'_>) -> Option<u64> {
        let kernel = &ready.compiled.optimised.as_ref()?.kernel;
        let mut hasher = DefaultHasher::new();
        ptr::hash(ready.compiled, &mut hasher);
        let items = &launch.plan.items;
        (items.firsts, items.extents, items.step).hash(&mut hasher);
        launch.views.iter().for_each(|view| (view.extents(), view.origins()).hash(&mut hasher));
        traffic::integers(kernel, launch).for_each(|(_, integer)| integer.hash(&mut hasher));

        let mut estimates = self.estimates.lock();
        if estimates.len() >= MOST_ESTIMATES {
            estimates.clear();
        }
        let estimate = || traffic::estimate(kernel, launch, ready.program.geometry.group_size);
        Some(*estimates.entry(hasher.finish()).or_insert_with(estimate))
    }
}
