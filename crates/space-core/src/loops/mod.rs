//! The host's loops, which run the native body of a kernel.
//!
//! A launch is divided into one chunk of consecutive work items for each worker. The code calls a
//! chunk a [`Share`](share::Share). The exact shape of these loops decides whether the compiler can
//! vectorise a kernel, so measure after any change.
//!
//! - `host`: the loops of `parallel_for`, reductions and scans.
//! - `versions`: the fast and the general version of each loop, and the choice between them.
//! - `share`: chunks, their local memory, and the conversion of a panic to an error.
//! - `walk`: the traversal of a chunk's items, row by row.
//! - `batch`: a buffer that lets the items of a reduction be vectorised.
//! - `native`: the loops with which `Checked` runs a native body.

mod batch;
pub(crate) mod host;
pub(crate) mod native;
mod share;
mod versions;
mod walk;

pub use self::native::NativeBody;
