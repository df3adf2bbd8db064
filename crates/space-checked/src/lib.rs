//! `Checked`, an execution space that behaves like a GPU and reports the bugs that a GPU would
//! hide. Programs use it through the `granum` crate, and `docs/debugging.md` describes its checks.
//!
//! A launch traces its kernel to the IR as a device does, translates the IR into flat instructions,
//! and interprets those for a group of work items in lockstep. The IR is not optimised, so every
//! access and every operation that the user wrote is checked.

mod buffer;
mod cache;
mod comparison;
mod device;
mod group;
mod launch;
mod layout;
mod machine;
mod memory;
mod patterns;
mod program;
mod races;
mod report;
mod spaces;

pub use spaces::{Checked, CheckedPinnedSpace, CheckedSharedSpace, CheckedSpace};
