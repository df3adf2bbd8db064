//! What the stand-ins that run kernels on the processor share.

mod heap;
mod streams;
mod timestamps;
mod workshop;

pub use heap::Heap;
pub use streams::{Mark, Streams};
pub use timestamps::Timestamps;
pub use workshop::{FIBERS_HEADER, Run, Support, Workshop, open_kernel};
