//! One launch from the tuner's point of view, and the computation of its size class.

use std::hash::{Hash, Hasher};

use granum_codegen::{Arguments, Candidates};
use rustc_hash::FxHasher;
use space_core::backend::Launch;

use super::Tuner;
use crate::device::DriverDevice;
use crate::optimised::Optimised;
use crate::store::{Key, Store};
use crate::stream::Stream;
use crate::version::Compiled;
use crate::{Driver, passing, work};

/// Each extent of a range up to this size has its own size class, because a thread may run an exact
/// fraction of so small an extent.
const SMALL_EXTENT: usize = 32;

/// A launch, with everything that the tuner needs to know about it.
pub(super) struct Occasion<'a, D: Driver> {
    pub(super) device: &'static DriverDevice<D>,
    pub(super) compiled: &'static Compiled<D>,
    pub(super) launch: &'a Launch<'a>,
    /// The launch's size class.
    pub(super) class: u64,
    /// `None` if the launch is being recorded in a graph, and therefore cannot be timed.
    pub(super) stream: Option<&'static Stream<D>>,
}

impl<D: Driver> Occasion<'_, D> {
    /// Returns whether the launch waits for the compiler and for the previous trial, as it does
    /// with `GRANUM_TUNE=eager`.
    pub(super) fn waits(&self) -> bool {
        self.tuner().is_eager()
    }

    /// Returns whether a search is allowed. On a CPU it is allowed only in eager mode, because a
    /// background compiler would take processor time from the kernels.
    pub(super) fn may_search(&self) -> bool {
        self.store().has_compiler()
            && (self.waits() || !self.device.driver.dialect().is_processor())
    }

    /// Returns the key of the size class's tuning record.
    pub(super) fn key(&self) -> Key {
        let context = concat!("tuning ", env!("CARGO_PKG_VERSION"));
        Key::new(context, &format!("{} {}", self.compiled.tuning.key.name(), self.class))
    }

    pub(super) fn candidates(&self) -> Candidates {
        let Self { compiled, launch, .. } = *self;
        let mut arguments = Arguments::new();
        work::pack_captures(launch, &mut arguments);
        let bytes = arguments.bytes_with_any_schedule(launch.plan.variant.traversal);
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

    pub(super) fn tuner(&self) -> &'static Tuner {
        &self.device.kernels.tuner
    }

    pub(super) fn store(&self) -> &'static Store {
        &self.device.kernels.loader.store
    }

    pub(super) fn optimised(&self) -> &'static Optimised {
        self.compiled.optimised.as_ref().expect("a version without its IR is not tuned")
    }

    pub(super) fn items(&self) -> f64 {
        self.launch.plan.items.count as f64
    }
}

/// Returns the value that represents an extent in its size class.
fn rounded(extent: usize) -> usize {
    if extent <= SMALL_EXTENT { extent } else { extent.next_power_of_two() }
}

/// Computes the size class of a launch. Launches have the same class if their ranges and their
/// Views have about the same extents.
pub(super) fn size_class(launch: &Launch<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    launch.plan.items.extents.map(rounded).hash(&mut hasher);
    let extents = launch.views.iter().flat_map(|view| view.extents());
    extents.for_each(|extent| extent.saturating_sub(1).leading_zeros().hash(&mut hasher));
    hasher.finish()
}
