//! The library of the kernel language: the standard methods, the reducers, and teams.
//!
//! A *twin* is the tracing version of a function. Nearly all twins here are written in the kernel
//! language itself, on top of the few operations that the IR has. They use two private extensions
//! of `#[device]`:
//!
//! - `__twins = Name` generates only the twins of an `impl` block, as methods of a new trait
//!   `Name`, because the native methods exist already. `__twins = None` does so for the `impl` of
//!   an operator or a standard trait.
//! - `__bodies!(native, tracing)` gives separate code for the two bodies. With one argument, it
//!   gives only the tracing code.

mod alone;
mod complex;
pub(crate) mod counted;
pub mod fallback;
pub mod functions;
mod halves;
mod identities;
pub(crate) mod indexing;
mod inherent;
pub mod inlined;
mod integers;
pub mod iterators;
pub(crate) mod members;
pub(crate) mod operands;
mod operator_reducers;
mod options;
pub(crate) mod ordering;
mod overflow;
mod reals;
mod reducers;
mod reproducible;
pub(crate) mod seam;
pub(crate) mod sides;
mod special;
mod strides;
mod team;
pub(crate) mod terms;
pub(crate) mod unwinding;

pub use complex::Arithmetic;
pub use identities::{One, Zero};
pub use operator_reducers::{MaxByOrd, MinByOrd, ProductByMul, SumByAdd};
pub use reducers::{
    All, Any, BitAnd, BitOr, BitXor, Max, MaxLoc, Min, MinLoc, MinMax, MinMaxLoc, Product, Reduce,
    Reducer, Sum,
};
pub use reproducible::ReproducibleSum;
pub use special::SpecialFunctions;
pub use team::Team;

/// The traits whose methods generated code calls. The macros import them all at once.
pub mod methods {
    pub use super::complex::{ComplexTwins as _, RealComplexTwins as _};
    pub use super::fallback::NoFallback as _;
    pub use super::halves::{Bf16Twins as _, F16Twins as _};
    pub use super::indexing::{
        ArrayPlace as _, ArrayTwins as _, CaptureSlice as _, HandlePlace as _, PlainArrayTwins as _,
    };
    pub use super::inherent::{
        InherentComplex as _, InherentInteger as _, InherentNumber as _, InherentPrimitive as _,
        InherentReal as _, InherentSigned as _,
    };
    pub use super::inlined::{MapArray as _, MapOption as _};
    pub use super::integers::{IntegerTwins as _, NumberTwins as _};
    pub use super::options::{BoolTwins as _, OptionTwins as _};
    pub use super::ordering::{
        OrdTwins as _, OrderingTwins as _, PartialOrdTwins as _, TotalOrderTwins as _,
    };
    pub use super::overflow::OverflowTwins as _;
    pub use super::reals::{PrimitiveTwins as _, RealTwins as _};
    pub use super::sides::{ShowsNothing as _, ShowsValues as _};
    pub use crate::trace::callee::{DefaultTwin as _, Resolved as _};
    pub use crate::trace::{FromTwin as _, GenericReceiver as _, IntoFinder as _};
}
