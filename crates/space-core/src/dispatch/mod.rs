//! Sends a launch to where it runs: the host's loops, a device's queue, or a recording.

pub(crate) mod patterns;
mod request;
