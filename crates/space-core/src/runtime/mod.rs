//! The registration traits, which connect a device backend to the core.
//!
//! A [`Runtime`] opens a [`Device`], which makes a [`Queue`] for each instance. The core has
//! checked every operation before a queue receives it. These traits are hidden, because they change
//! with the IR. A new backend implements `space_device::Driver`, and `space-device` implements
//! these traits for it.
//!
//! - [`traits`] has the three traits, [`graph`] their form of a graph, and [`info`] the description
//!   of a device.
//! - [`gate`] keeps calls out of a runtime while the process exits.
//! - [`pending`] is the unfinished work on a block of memory, and [`deferred`] frees memory after
//!   such work.

pub(crate) mod deferred;
pub(crate) mod gate;
mod graph;
mod info;
mod pending;
mod traits;

pub(crate) use self::deferred::Release;
pub(crate) use self::gate::Pass;
pub use self::graph::{DeviceGraph, Fusion, GraphNode, GraphStep};
pub use self::info::{BackendId, DeviceInfo, MemoryKind};
pub use self::pending::Pending;
pub(crate) use self::pending::Progress;
pub use self::traits::{Block, Device, Ownership, Queue, Runtime};
