//! The registration traits, which tie a device backend to the core, and the gate that every call
//! to them passes.
//!
//! A [`Runtime`] opens a [`Device`], which makes a [`Queue`] for each instance. The core has checked
//! every operation before it reaches a queue. These traits are hidden, because they change with the
//! IR. A new backend implements `space_device::Driver`, and `space-device` implements them for it.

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
