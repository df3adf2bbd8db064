//! Prints Granum's kernel IR as C++ for a device compiler.
//!
//! One printer serves every backend. A backend describes its compiler and its device with a
//! [`Dialect`]. The kernel and the dialect together decide the kernel's geometry: the size of its
//! work-groups, and the memory that each group shares.

mod arguments;
mod candidates;
mod cost;
mod dialect;
mod expression;
mod function;
mod geometry;
mod items;
mod layout;
mod loops;
mod memory;
mod printer;
mod report;
mod schedule;
mod statement;
mod structures;
mod tiling;
mod unit;
mod wide;

pub use arguments::CONSTANTS;
#[doc(hidden)]
pub use arguments::{Arguments, Passing};
#[doc(hidden)]
pub use candidates::{Candidates, Move};
pub use dialect::{Dialect, ENTRY_POINT};
#[doc(hidden)]
pub use geometry::Geometry;
pub use geometry::Pattern;
#[doc(hidden)]
pub use layout::{Header, RangeValues, ViewValues};
#[doc(hidden)]
pub use report::{Control, Record, Report};
#[doc(hidden)]
pub use schedule::Schedule;
#[doc(hidden)]
pub use tiling::{Tiles, Tiling};
#[doc(hidden)]
pub use unit::print;
