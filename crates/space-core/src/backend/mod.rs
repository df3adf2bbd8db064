//! The handles that tie a space to its backend.
//!
//! A new backend implements `space_device::Driver`, which makes what this module asks for. It
//! is hidden, since it changes with the IR: a static [`Backend`] has a `Runtime`, which opens a
//! `Device`, which makes a `Queue` for each instance. The core has checked every operation before
//! it reaches a queue.

mod delivery;
mod exit;
mod fault;
pub(crate) mod gate;
mod graph;
pub(crate) mod instance;
mod launch;
pub(crate) mod registry;
mod timeline;
pub(crate) mod traits;

pub(crate) use delivery::keeping_faults;
pub use exit::report_faults_at_exit;
pub(crate) use exit::report_remaining_faults;
pub use fault::{FaultView, KernelFault, Launcher};
pub use graph::{DeviceGraph, Fusion, GraphNode, GraphStep};
pub(crate) use instance::Executor;
pub use instance::Instance;
pub(crate) use instance::Ownership;
pub use launch::{Launch, Output, ViewArgument, Words};
pub use registry::Backend;
pub(crate) use registry::{OpenDevice, finish, finish_timing, finish_untimed, open_devices};
pub(crate) use timeline::{Mark, Timeline};
pub use traits::{Block, Device, Queue, Runtime};
pub(crate) use traits::{DeviceInfo, RuntimeError};

pub use crate::host::native::{Calls, NativeBody, Stage};
pub use crate::kernel::Plan;
pub use crate::order::Pending;
pub use crate::policy::Items;
pub use crate::tools::profile::{DeviceWork, KernelFacts, Ticket, finish_timing_at_exit};
