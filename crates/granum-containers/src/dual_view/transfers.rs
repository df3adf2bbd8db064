//! Statistics about the copies between the sides of a `DualView`, and the hook that observes them.

use std::sync::Arc;

use parking_lot::Mutex;
use space_core::__private::PairedSide;

/// One side of a [`DualView`](crate::DualView).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The host mirror.
    Host,
    /// The View in the `DualView`'s memory space `M`.
    Device,
}

impl Side {
    pub(super) fn paired(self) -> PairedSide {
        if self == Self::Host { PairedSide::Host } else { PairedSide::Device }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Host { Self::Device } else { Self::Host }
    }
}

/// The copies that a [`DualView`](crate::DualView) has made between its sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfers {
    /// The copies from the device to the host.
    pub to_host: Traffic,
    /// The copies from the host to the device.
    pub to_device: Traffic,
}

/// The copies in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The number of copies.
    pub copies: u64,
    /// The total size of the copies in bytes.
    pub bytes: u64,
}

type Hook = Arc<dyn Fn(Side, usize) + Send + Sync>;

/// The statistics and the hook, which all clones and subviews of one `DualView` share.
#[derive(Clone, Default)]
pub(super) struct Log {
    pub(super) transfers: Transfers,
    pub(super) hook: Option<Hook>,
}

/// Counts a copy into `side` and calls the hook. The log is unlocked first, so that the hook can
/// use the `DualView`.
pub(super) fn count(log: &Mutex<Log>, side: PairedSide, bytes: usize) {
    let side = if side == PairedSide::Host { Side::Host } else { Side::Device };
    let mut log = log.lock();
    let Transfers { to_host, to_device } = &mut log.transfers;
    let traffic = if side == Side::Host { to_host } else { to_device };
    traffic.copies += 1;
    traffic.bytes += bytes as u64;
    let hook = log.hook.clone();
    drop(log);
    hook.inspect(|hook| hook(side, bytes));
}
