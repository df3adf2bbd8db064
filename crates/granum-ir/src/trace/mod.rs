//! The tracer: the functions that a kernel's tracing body calls to build IR.
//!
//! The macros turn each expression of the user's into a call that takes and returns [`Traced`]
//! values, and that appends statements to the current thread's kernel. Tracing runs both sides of a
//! branch, and the body of a loop, exactly once. The tracing version of a function is called its
//! *twin*.
//!
//! Each traced operator is accompanied by the native operator, in code that never runs, so that
//! rustc infers the same types in both bodies. The tracer takes structs and tuples apart, so the IR
//! has only scalars and arrays of scalars.
//!
//! Memory safety does not depend on a tracing body being what the macros generate. The tracer
//! checks types and access modes again, and adds the bounds checks itself.
//!
//! # Layers
//!
//! | Modules | Job |
//! |---|---|
//! | `node`, `error`, `author`, `call_history` | Data types. Start with `node`, which explains how values are represented |
//! | `builder` | The kernel under construction, and the emission of statements |
//! | `projection`, `transfer`, `arrays` | Operations on nodes: selecting parts, reading, writing and indexing |
//! | `value` | [`Traced`], the typed handle of a node |
//! | `tracer`, `snapshots` | The entry point, [`Tracer`], and the copy elision that it runs at the end |
//! | The others | One construct of the kernel language each |
//!
//! Many generic functions only forward to a non-generic inner function named `erased`, so that
//! rustc compiles the real work once instead of once for each type.

mod arms;
mod arrays;
mod author;
mod builder;
mod call;
mod call_history;
pub mod callee;
mod choice;
mod comparison;
mod control;
mod conversion;
mod effects;
mod enumeration;
mod error;
mod lines;
mod node;
mod operators;
mod outline;
mod patterns;
mod place;
mod projection;
mod range;
mod receiver;
mod snapshots;
mod structure;
mod subscript;
mod tracer;
mod transfer;
mod typing;
mod value;
pub mod view;

pub use arms::{Arms, arms};
pub use call::{call, parameter};
pub use choice::{Offers, first_of};
pub use comparison::{Comparable, Ordered, compare};
pub use control::{Branch, Scope, branch};
pub use conversion::{FromTwin, IntoFinder, IntoTwin};
pub use effects::{
    Text, barrier, begin_failure, check, end_failure, exchange, fail, fail_showing, in_lanes,
    observe, peers, print, query, shuffle,
};
pub use enumeration::{from, same_variants};
pub use error::TraceError;
pub use lines::{enter_line, leave_line, overflow_as_caller};
pub use operators::{
    Binary, Castable, Equality, Operand, Unary, Update, binary, cast, equal, math, op, primitive,
    reinterpret, select, unary, update, zip,
};
pub use patterns::{
    Array, Discrete, all, any, expect, is_some, item, not, number, part, some, within,
};
pub use place::{
    Indexable, Reference, assign, at, borrow, borrow_mut, declare, dereference, reborrow, referent,
    referent_place, variable,
};
pub use range::{Iterable, Range, contains, iterate};
pub use receiver::{Concrete, GenericReceiver, Receiver};
pub use structure::{
    Literal, Parts, Structure, Variant, array, is_variant, join, range, repeat, variant,
};
pub use subscript::{MarkedIndex, Subscript, SubscriptMut, indexed, indexed_mut, marked_index};
pub use tracer::{Parameters, Tracer};
pub use typing::{Outcome, agree, maker, no_maker, traced, type_of};
pub use value::{Traced, constant, never, unit};
