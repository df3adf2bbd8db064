//! Sends a launch to the place where it runs: the host's loops, a device's queue, or the recording
//! of a graph.
//!
//! `patterns` is the generic half of a launch, which lists the captures and selects the code for a
//! `parallel_for`, a reduction or a scan. `request` is the type-erased half, which checks the
//! launch, orders it after conflicting work and runs it.

pub(crate) mod patterns;
mod request;
