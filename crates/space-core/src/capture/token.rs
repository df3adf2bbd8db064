//! Numbers that no two running items share.

use std::num::NonZero;

use granum_ir::trace::{self, Parameters, Traced};
use granum_ir::{Query, Shape, Value};
use granum_macros::device;

use super::{Arguments, Capture, RunsOn};
use crate::launch::{Coverage, Cursor};

/// Gives each running item a number below its size that no other running item of the launch has,
/// to pick a row of a work array, say.
///
/// A kernel that captures it runs on no more threads than that, so nothing is locked or waited
/// for. The lanes of a team's thread share a number. A scan cannot have one.
#[derive(Clone, Copy, Debug)]
pub struct UniqueToken(NonZero<usize>);

impl UniqueToken {
    /// This many numbers, and at least one.
    pub fn with_size(size: usize) -> Self {
        Self(NonZero::new(size).unwrap_or(NonZero::<usize>::MIN))
    }

    /// How many numbers there are.
    pub fn size(self) -> usize {
        self.0.get()
    }
}

/// A [`UniqueToken`] in a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Token(usize);

#[device(crate = crate)]
impl Token {
    /// The running item's number.
    pub fn id(self) -> usize {
        __bodies!(self.0, trace::query(Query::Token))
    }
}

// SAFETY: it is not `Plain`, so nothing is read or written by its shape.
unsafe impl Value for Token {
    fn shape() -> Shape {
        <()>::shape()
    }

    fn witness() -> Self {
        Self(0)
    }
}

// SAFETY: no method takes a scalar or a View.
unsafe impl Capture for UniqueToken {
    type InKernel<'k> = Token;
    const WRITES: bool = false;

    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        arguments.tokens = Some(arguments.tokens.unwrap_or(usize::MAX).min(self.size()));
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        Token(cursor.share)
    }

    fn trace(_: &mut Parameters) -> Traced<Token> {
        trace::unit().retyped()
    }
}

// SAFETY: it has no View.
unsafe impl<E> RunsOn<E> for UniqueToken {}
