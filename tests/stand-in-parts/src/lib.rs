//! The shared parts of the stand-ins that run GPU kernels on the CPU.
//!
//! A *stand-in* imitates a vendor's runtime, so that device code can be tested without a GPU. This
//! crate provides its memory ([`Heap`]), its queues ([`Streams`], [`Timestamps`]) and the means to
//! build and run its kernels ([`Workshop`], [`open_kernel`]).

mod heap;
mod streams;
mod timestamps;
mod workshop;

pub use heap::Heap;
pub use streams::{Mark, Streams};
pub use timestamps::Timestamps;
pub use workshop::{FIBERS_HEADER, Run, Support, Workshop, open_kernel};
