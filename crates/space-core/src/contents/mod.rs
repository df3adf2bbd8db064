//! The methods of Views that allocate, copy or fill. They are separate from the module
//! [`view`](crate::view) because copies and fills are in a higher layer.
//!
//! - `builder`: [`ViewBuilder`], through which Views are allocated or imported.
//! - `access`: the short constructors, `fill` and `to_vec`.
//! - `mirror`: host mirrors, `resize` and `realloc`.
//! - `display`: printing the elements.
//! - `compare` and `tolerance`: approximate comparison of two Views.
//! - `pieces`: traversing a large View on the host with little memory.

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
