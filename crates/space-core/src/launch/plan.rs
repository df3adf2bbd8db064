//! The facts that the checks of a launch establish.

use granum_ir::{Aliasing, Mode, Variant};

use super::argument::ViewArgument;
use crate::error::Checks;
use crate::policy::{Items, Mechanisms};

/// The most bytes of scratch of level 0, and of a GPU's private copies. It is the same on every
/// backend, so that a kernel which launches on one launches on all.
pub(crate) const LOCAL_BYTES: usize = 32 << 10;

/// A device's code is built for a power of two of those bytes, from this one up.
pub(crate) const LEAST_LOCAL_BYTES: usize = 1 << 10;

/// The most Views whose private copies [`Plan::placements`] varies. Each doubles its result.
const MOST_VARIED_COPIES: usize = 3;

/// What the checks of a launch have established.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Plan {
    /// The items to run. Only a launch with a result may have none.
    pub items: Items,
    /// What its code may rely on.
    pub variant: Variant,
    /// How its captures may travel.
    pub mechanisms: Mechanisms,
    /// The bytes that each group needs for scratch of level 0 and for private copies.
    pub local_bytes: usize,
    /// The bytes that each group needs for scratch of level 1.
    pub scratch_bytes: usize,
    /// The most threads that may run, if it has a `UniqueToken`.
    pub tokens: Option<usize>,
    /// What `Checked` looks for, if its instance says.
    pub checks: Option<Checks>,
    /// Whether its items race on purpose.
    pub allows_races: bool,
    /// Whether its pattern allows private copies.
    pub(crate) allows_copies: bool,
}

impl Plan {
    /// The variants that a device may get for this launch with other sizes. They differ in the bytes
    /// of a group's own memory, and in which Views have private copies there.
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
