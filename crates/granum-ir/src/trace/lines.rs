//! Tracks which line of the user's source is being traced.
//!
//! The macros wrap an expression in `leave_line(enter_line(), expression)` whenever it is on a
//! different line from the enclosing expression. Granum's own twins (tracing versions of functions)
//! have no such calls, so everything that they trace is attributed to the line that called them.

use std::mem::replace;

use super::Traced;
use super::author::Author;
use super::builder::with;
use crate::SourceLine;

/// The line and the author of the enclosing expression, which [`leave_line`] restores.
#[derive(Clone, Copy, Debug)]
pub struct OuterLine {
    line: SourceLine,
    author: Author,
}

/// Makes the caller's line the current one, and returns the state that [`leave_line`] restores.
#[track_caller]
#[inline(never)]
pub fn enter_line() -> OuterLine {
    let line = SourceLine::caller();
    with(|builder| OuterLine {
        line: replace(&mut builder.line, line),
        author: replace(&mut builder.author, Author::User),
    })
}

/// Restores the `outer` line after `value` has been traced, and returns `value`.
pub fn leave_line<T>(outer: OuterLine, value: Traced<T>) -> Traced<T> {
    #[inline(never)]
    fn erased(outer: OuterLine) {
        with(|builder| {
            builder.line = outer.line;
            builder.author = outer.author;
        });
    }

    erased(outer);
    value
}

/// Attributes the remaining operators of a twin to its caller. A method such as `pow` needs this,
/// because in Rust it inherits its caller's overflow checks.
pub fn overflow_as_caller() -> Traced<()> {
    with(|builder| {
        if builder.author == Author::CalledByUser {
            builder.author = Author::User;
        }
    });
    super::unit()
}
