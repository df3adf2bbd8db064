//! Profiling hooks: Kokkos Tools libraries, and the same events for Rust code.
//!
//! A library named by `KOKKOS_TOOLS_LIBS` is loaded when Granum starts, and so are the profiles that
//! `GRANUM_PROFILE` asks for. Rust code [`attach`]es a [`Tool`]. With none, a hook costs one branch.

mod annotations;
mod kokkos;
mod profile;
mod start;

pub use self::annotations::{Region, Section, declare_metadata, mark};
pub use self::profile::{DeviceWork, KernelFacts, Ticket, finish_timing_at_exit};
pub(crate) use self::start::{finalize, start};
pub use crate::event::{Activity, Attachment, Event, Memory, Place, Tool, attach, emit};
