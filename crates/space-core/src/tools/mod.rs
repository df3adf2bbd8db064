//! Profiling hooks: Kokkos Tools libraries, and the same events for Rust code.
//!
//! When Granum starts, it loads the library that `KOKKOS_TOOLS_LIBS` names, and starts the profiles
//! that `GRANUM_PROFILE` requests. Rust code can also [`attach`] a [`Tool`], which receives each
//! [`Event`]. While no tool is attached, each hook costs one branch.
//!
//! A program describes itself to the tools with [`Region`], [`Section`], [`mark`] and
//! [`declare_metadata`].

mod annotations;
mod kokkos;
pub(crate) mod profile;
mod start;

pub use self::annotations::{Region, Section, declare_metadata, mark};
pub(crate) use self::start::{finalize, start};
pub use crate::event::{Activity, Attachment, Event, Memory, Place, Tool, attach, emit};
