//! Granum's typed intermediate representation (IR) of kernels, the tracer that builds it, and the
//! library of the kernel language.
//!
//! The macros compile each kernel twice. The *native body* is ordinary Rust and runs on the host.
//! The *tracing body* calls the hidden `trace` module, which records its operations as a `Kernel`.
//! Each launch describes its policy and Views as a `Variant`, and the crate `granum-passes`
//! optimises the kernel for that variant.
//!
//! The crate also exports the traits and types that kernels use, such as [`Real`], [`Reducer`] and
//! [`Team`]. Only these are stable, so everything else is hidden from these pages. Programs import
//! them through the `granum` crate.

mod expression;
mod id;
mod index;
mod kernel;
mod language;
mod line;
mod number;
mod operation;
mod scalar;
mod statement;
mod subscript;
#[doc(hidden)]
pub mod trace;
mod value;
mod variant;

#[doc(hidden)]
pub use expression::{Element, Expression, Indices, Query, Slot};
#[doc(hidden)]
pub use id::{FaultId, FunctionId, Label, ValueId, VariableId, ViewId};
#[doc(hidden)]
pub use index::Position;
pub use index::ViewIndex;
pub use kernel::Access;
#[doc(hidden)]
pub use kernel::{
    Captured, Contents, Fault, FaultSite, Function, Kernel, Local, Message, Mode, Reduction,
    Variable, ViewParameter,
};
pub use language::{
    All, Any, Arithmetic, BitAnd, BitOr, BitXor, Max, MaxByOrd, MaxLoc, Min, MinByOrd, MinLoc,
    MinMax, MinMaxLoc, One, Product, ProductByMul, Reduce, Reducer, ReproducibleSum,
    SpecialFunctions, Sum, SumByAdd, Team, Zero,
};
#[doc(hidden)]
pub use line::SourceLine;
pub use number::{AtomicAdd, AtomicNumber, Integer, Number, Real};
#[doc(hidden)]
pub use operation::{AtomicOperator, BinaryOperator, MathFunction, UnaryOperator};
pub use scalar::Scalar;
#[doc(hidden)]
pub use scalar::{Constant, ScalarType};
#[doc(hidden)]
pub use statement::{Counted, Statement};
#[doc(hidden)]
pub use subscript::Cut;
pub use subscript::{Rank, Subscripts};
pub use value::{Numbers, Plain, Value};
#[doc(hidden)]
pub use value::{Shape, Zip};
#[doc(hidden)]
pub use variant::{Aliasing, Input, TeamShape, Traversal, Variant, ViewFacts};
pub use {
    half::{bf16, f16},
    num_complex::Complex,
};

/// The maximum number of scalars in a value that is reduced or scanned.
#[doc(hidden)]
pub const MOST_REDUCED: usize = 256;

/// The items that macro expansions refer to. Nothing here is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use std::format;
    pub use std::string::String;

    pub use bytemuck::Pod;

    pub use crate::language::counted::Counted;
    pub use crate::language::indexing::{
        ArrayPlace, ElementIndex, ElementIndexMut, Handles, LiteralIndex, Load, Loaded, Store,
        array_position, components, load, modify, outside_array_message, reach, reach_mut, store,
    };
    pub use crate::language::members::{
        Member, MemberMut, PicksField, Reached, load_member, modify_member, reach_member,
        reach_member_mut,
    };
    pub use crate::language::operands::Operands;
    pub use crate::language::ordering::total as total_order;
    pub use crate::language::seam::seam;
    pub use crate::language::sides::Sides;
    pub use crate::language::terms::{Terms, next_batch};
    pub use crate::language::unwinding::{
        Call, enter_call, failing_here, is_library_file, leave_call, note_line, take_line,
    };
    pub use crate::language::{fallback, functions, inlined, iterators, methods};
    pub use crate::{Numbers, Plain, ScalarType, Shape, Value, Zip, trace};
}
