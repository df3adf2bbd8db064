//! Determines in which order Rust evaluates the two sides of a compound assignment.
//!
//! Rust evaluates the right side first if both sides are primitive, and the left side first
//! otherwise. The macros cannot see types, so they let rustc decide. They write the operator a
//! second time, between two blocks that each break out with a different answer. The block that
//! rustc evaluates first supplies the answer, and the operator is never applied.

use std::marker::PhantomData;

use crate::trace::Traced;

/// Carries the types of a compound assignment: `L` for the place and `R` for the value.
#[derive(Debug)]
pub struct Operands<L, R>(PhantomData<fn(L, R)>);

impl<L, R> Operands<L, R> {
    /// A value whose types are inferred from a call of [`of_change`](Self::of_change) or
    /// [`of_traced`](Self::of_traced).
    pub const INFERRED: Self = Self(PhantomData);

    /// Gives the left block its type. It is never called.
    pub fn left<'a>(&self) -> &'a mut L {
        unreachable!("the block has been left")
    }

    /// Gives the right block its type. It is never called.
    pub fn right(&self) -> R {
        unreachable!("the block has been left")
    }

    /// Infers the types from the function with which a native body performs the assignment, and
    /// returns that function.
    #[inline(always)]
    pub fn of_change(self, change: fn(&mut L, R)) -> fn(&mut L, R) {
        change
    }

    /// Infers the types from a traced place and a traced value.
    pub fn of_traced(self, _place: Traced<L>, _value: Traced<R>) {}
}
