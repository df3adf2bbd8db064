//! The host's loops, which run the native body of a kernel.

mod batch;
pub(crate) mod host;
pub(crate) mod native;
mod share;
mod versions;
mod walk;

pub use self::native::NativeBody;
