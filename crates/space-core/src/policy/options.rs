//! The launch options that a policy carries in addition to its work items.

use std::ops::BitOr;

/// A set of mechanisms by which a kernel's captures can be passed to a device; see
/// [`Policy::mechanisms`](crate::Policy::mechanisms). Combine sets with `|`.
///
/// A launch tries `PARAMETERS`, `CONSTANT` and `GLOBAL` in that order. It uses the first mechanism
/// that is allowed, that the backend supports and that has room for the captures. The host ignores
/// the set.
///
/// ```
/// # use space_core::*;
/// let allowed = Mechanisms::PARAMETERS | Mechanisms::GLOBAL;
/// assert!(allowed.contains(Mechanisms::GLOBAL) && !allowed.contains(Mechanisms::CONSTANT));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mechanisms(u8);

impl Mechanisms {
    /// Passes the captures as kernel parameters, which have room for a few kilobytes.
    pub const PARAMETERS: Self = Self(1);
    /// Passes the captures in constant memory, which CUDA and HIP have.
    pub const CONSTANT: Self = Self(2);
    /// Passes the captures in the device's global memory, which has room for any size.
    pub const GLOBAL: Self = Self(4);
    /// Allows every mechanism. This is the default.
    pub const ANY: Self = Self(7);

    /// Returns whether this set includes every mechanism in `other`.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Mechanisms {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The options of a launch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LaunchOptions {
    /// The allowed mechanisms for passing the captures to a device.
    pub mechanisms: Mechanisms,
    pub(crate) strict: bool,
    pub(crate) allows_races: bool,
    pub(crate) bounds: Option<(usize, usize)>,
}

impl Default for LaunchOptions {
    fn default() -> Self {
        Self { mechanisms: Mechanisms::ANY, strict: false, allows_races: false, bounds: None }
    }
}

/// A policy with launch options, which the methods of [`Policy`](crate::Policy) return.
#[derive(Clone, Copy, Debug)]
#[must_use = "options count only for the policy that is passed to a launch"]
pub struct WithOptions<P> {
    pub(super) policy: P,
    pub(super) options: LaunchOptions,
}
