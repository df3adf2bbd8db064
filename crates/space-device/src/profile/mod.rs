//! The device's side of `GRANUM_PROFILE`. It measures when the device ran each operation, and
//! describes each kernel's schedule, resources and memory traffic.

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
use crate::program::Program;
use crate::version::Compiled;

/// The largest number of traffic estimates that a device caches. The cache is cleared when it is
/// full.
const MOST_ESTIMATES: usize = 4096;

/// The profiling state that all the queues of one device share.
pub(crate) struct DeviceProfile<D: Driver> {
    clock: Mutex<Clock<D>>,
    peak_bandwidth: OnceLock<Option<f64>>,
    /// The estimated bytes that launches move, keyed by a hash of the version and of the launch's
    /// range, extents and integers.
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

    /// Returns what the profile shows about a launch, apart from its time.
    #[cold]
    pub(crate) fn facts(
        &self,
        driver: &D,
        compiled: &Compiled<D>,
        program: &'static Program<D>,
        launch: &Launch<'_>,
    ) -> KernelFacts {
        let resources = program.resources;
        KernelFacts {
            schedule: &program.description,
            registers: resources.map(|resources| resources.registers),
            local_bytes: resources.map(|resources| resources.local_bytes),
            checks: compiled.checks,
            bytes: self.bytes(compiled, program.geometry.group_size, launch),
            peak_bandwidth: *self.peak_bandwidth.get_or_init(|| driver.peak_bandwidth()),
        }
    }

    /// Estimates the bytes that a launch moves. The estimate is cached, because it walks the whole
    /// kernel, which takes longer than most launches.
    fn bytes(&self, compiled: &Compiled<D>, group_size: usize, launch: &Launch<'_>) -> Option<u64> {
        let kernel = &compiled.optimised.as_ref()?.kernel;
        let mut hasher = DefaultHasher::new();
        ptr::hash(compiled, &mut hasher);
        let items = &launch.plan.items;
        (items.firsts, items.extents, items.step).hash(&mut hasher);
        launch.views.iter().for_each(|view| (view.extents(), view.origins()).hash(&mut hasher));
        traffic::integers(kernel, launch).for_each(|(_, integer)| integer.hash(&mut hasher));

        let mut estimates = self.estimates.lock();
        if estimates.len() >= MOST_ESTIMATES {
            estimates.clear();
        }
        let estimate = || traffic::estimate(kernel, launch, group_size);
        Some(*estimates.entry(hasher.finish()).or_insert_with(estimate))
    }
}
