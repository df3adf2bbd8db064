//! The facts that the checks of a launch establish.
//!
//! A *private copy* is a work-group's own copy of a View in scatter mode. The group adds its
//! contributions there, and adds the copy to the View at the end. Private copies and level-0
//! scratch share a group's *local* memory, which CUDA calls shared memory.

use granum_ir::{Aliasing, Mode, Variant};

use super::argument::ViewArgument;
use crate::error::Checks;
use crate::policy::{Items, Mechanisms};

/// The most bytes of level-0 scratch, and of a GPU's private copies. The limit is the same on every
/// backend, so that a kernel which launches on one backend launches on all.
pub(crate) const LOCAL_BYTES: usize = 32 << 10;

/// Device code is compiled for an amount of local memory that is a power of two, and at least this.
pub(crate) const LEAST_LOCAL_BYTES: usize = 1 << 10;

/// The most Views whose private copies [`Plan::placements`] varies. Each such View doubles the
/// number of variants.
const MOST_VARIED_COPIES: usize = 3;

/// What the checks of a launch have established.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Plan {
    /// The work items to run. Only a launch with a result reaches a backend with no items.
    pub items: Items,
    /// The facts that the kernel's device code may rely on.
    pub variant: Variant,
    /// The ways in which the captures may be passed to the device.
    pub mechanisms: Mechanisms,
    /// The bytes that each group needs for level-0 scratch and for private copies.
    pub local_bytes: usize,
    /// The bytes that each group needs for level-1 scratch.
    pub scratch_bytes: usize,
    /// The most threads that may run at once, if the kernel captures a `UniqueToken`.
    pub tokens: Option<usize>,
    /// The checks that `Checked` makes, if the instance overrides those of the environment.
    pub checks: Option<Checks>,
    /// Whether the work items race on purpose.
    pub allows_races: bool,
    /// Whether the launch's pattern allows private copies.
    pub(crate) allows_copies: bool,
}

impl Plan {
    /// Returns the variants that this launch could have on a device with other sizes. They differ
    /// in the amount of local memory, and in which Views have private copies there.
    pub fn placements(&self, views: &[ViewArgument<'_>]) -> Vec<Variant> {
        let may_copy = |position: &usize| {
            self.allows_copies
                && views[*position].mode == Mode::Scatter
                && self.variant.views[*position].aliasing == Aliasing::None
        };
        let varied: Vec<_> = (0..views.len()).filter(may_copy).take(MOST_VARIED_COPIES).collect();
        let mut variants = Vec::new();
        for subset in 0..1usize << varied.len() {
            let mut variant = self.variant.clone();
            for (bit, position) in varied.iter().enumerate() {
                variant.views[*position].private = subset >> bit & 1 == 1;
            }
            if variant.views.iter().any(|facts| facts.private || facts.scratch == Some(0)) {
                let powers = LEAST_LOCAL_BYTES.ilog2()..=LOCAL_BYTES.ilog2();
                let sized =
                    |power: u32| Variant { local_bytes: 1usize << power, ..variant.clone() };
                variants.extend(powers.map(sized));
            } else {
                variants.push(Variant { local_bytes: 0, ..variant });
            }
        }
        variants
    }
}
