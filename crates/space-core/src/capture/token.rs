//! Unique tokens: IDs that no two concurrently running work items share.

use std::num::NonZero;

use granum_ir::trace::{self, Parameters, Traced};
use granum_ir::{Query, Shape, Value};
use granum_macros::device;

use super::{Arguments, Capture, RunsOn};
use crate::launch::{Coverage, Cursor};

/// A source of IDs that are unique among the running work items of a launch. A typical use is to
/// select a row of a work array.
///
/// Inside a kernel, [`token.id()`](Token::id) returns an ID below the token's size. The launch runs
/// on no more threads than that size, so there is no lock to acquire or release. The lanes of a
/// team's thread share one ID. A scan cannot capture a token.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let token = UniqueToken::new(&exec);
/// let mut counts = exec.new_view::<u32, 1>("counts", token.size())?;
/// let slots = counts.shared();
/// // No two running items have the same ID, so the additions do not race.
/// exec.parallel_for("count", 0..100u32, kernel!(|i| slots[token.id()] += i))?;
/// assert_eq!(counts.to_vec()?.iter().sum::<u32>(), 4950);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct UniqueToken(NonZero<usize>);

impl UniqueToken {
    /// Creates a token with `size` IDs. A size of zero is treated as one.
    pub fn with_size(size: usize) -> Self {
        Self(NonZero::new(size).unwrap_or(NonZero::<usize>::MIN))
    }

    /// Returns the number of IDs.
    pub fn size(self) -> usize {
        self.0.get()
    }
}

/// A [`UniqueToken`] as it appears inside a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Token(usize);

#[device(crate = crate)]
impl Token {
    /// Returns the ID of the running item, which is below the token's size.
    pub fn id(self) -> usize {
        __bodies!(self.0, trace::query(Query::Token))
    }
}

// SAFETY: the traced form has no fields, because the tracing body queries the ID. The type is not
// `Plain`, so no memory is read or written according to the shape.
unsafe impl Value for Token {
    fn shape() -> Shape {
        <()>::shape()
    }

    fn witness() -> Self {
        Self(0)
    }
}

// SAFETY: none of the three methods visits a scalar or a View.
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

// SAFETY: a token contains no View.
unsafe impl<E> RunsOn<E> for UniqueToken {}
