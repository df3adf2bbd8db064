//! The methods of Views that need a copy or a fill: making, mirroring, resizing, printing and
//! comparing them.

mod access;
mod builder;
mod compare;
mod display;
mod mirror;
mod pieces;
mod tolerance;

pub use self::builder::ViewBuilder;
pub use self::compare::{Comparison, Difference};
pub use self::pieces::pieces;
pub use self::tolerance::{Comparable, Deviation, Tolerance};
