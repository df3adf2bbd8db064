//! Helpers that let rustc infer the same types in a tracing body as in the native body, in time
//! linear in the body's length.
//!
//! The result of a traced operator must have the type that the native operator returns. So the
//! tracing body also contains the native operator, in unreachable code. A closure would work too,
//! but rustc keeps a pending obligation for each closure and scans all of them at each later
//! expression, which takes quadratic time.

use std::convert::Infallible;

use super::Traced;
use crate::language::fallback::Prefers;

/// The result of a traced operator on an `A` and a `B`.
///
/// A tracing body takes `traced`, and then contains the unreachable expression
/// `result(left() + right())`, from which rustc infers `R`. The three functions are never called.
#[derive(Debug)]
pub struct Outcome<A, B, R> {
    /// The traced result.
    pub traced: Traced<R>,
    /// Has the type of the left operand, or of the only operand, as its return type.
    pub left: fn() -> A,
    /// Has the type of the right operand as its return type.
    pub right: fn() -> B,
    /// Takes the result of the native operator.
    pub result: fn(R),
}

impl<A, B, R> Outcome<A, B, R> {
    pub(super) fn new(traced: Traced<R>) -> Self {
        Self { traced, left: no_maker, right: no_maker, result: drop }
    }
}

/// Captures the type of a native value as a function's return type. It can never be called, because
/// no `Infallible` exists.
pub fn maker<T>(never: Infallible, _native: T) -> fn() -> T {
    match never {}
}

/// Stands for a traced value with the type of a native value. Use it only in unreachable code.
pub fn traced<T>(_native: T) -> Traced<T> {
    no_maker()
}

/// Captures the type of a traced value as a preference, for [`agree`].
pub fn type_of<T>(_: Traced<T>) -> impl Prefers<T> {}

/// Returns `native`, and makes rustc infer the same type for the traced value where that is
/// possible. It is not possible if the traced value is a reference to the native type, or if the
/// two are different `impl Trait` types.
pub fn agree<T>(native: T, _traced: impl Prefers<T>) -> T {
    native
}

/// Takes the place of a [`maker`] in code that does run. Only its type is used, and calling it
/// panics.
pub fn no_maker<T>() -> T {
    unreachable!("a tracing body computes no native value")
}
