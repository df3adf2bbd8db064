//! Formats the two operands (*sides*) of a failed `assert_eq!` or `assert_ne!`.
//!
//! Unlike Rust's macros, a kernel's versions accept types that are not `Debug`, and then show no
//! values. They use autoref specialisation: the macros write
//! `(&Sides(left, right)).granum_sides()`, and rustc picks [`ShowsValues`] if it applies and
//! [`ShowsNothing`] otherwise.

use std::fmt::Debug;

use crate::Plain;
use crate::trace::{Text, Traced, join};

/// The maximum number of scalars in a side that is shown. A device would need long code to store
/// more.
const MOST_SCALARS: usize = 64;

/// The two operands: references in a native body, and traced values in a tracing body.
#[derive(Debug)]
pub struct Sides<L, R>(pub L, pub R);

fn are_short<L: Plain, R: Plain>() -> bool {
    L::SCALARS.max(R::SCALARS) <= MOST_SCALARS
}

/// Formats both sides. They are passed by value, so that the enclosing loop need not keep them in
/// memory.
#[cold]
#[inline(never)]
fn text<L: Plain + Debug, R: Plain + Debug>((left, right): (L, R)) -> String {
    match are_short::<L, R>() {
        true => format!("\n  left: {left:?}\n right: {right:?}"),
        false => String::new(),
    }
}

/// Shows both operands.
pub trait ShowsValues {
    /// The end of the panic message: a `String` in a native body, and an `Option<Text>` in a
    /// tracing body.
    type Shown;

    /// Returns the end of the panic message.
    fn granum_sides(&self) -> Self::Shown;
}

impl<L: Plain + Debug, R: Plain + Debug> ShowsValues for Sides<&L, &R> {
    type Shown = String;

    #[inline(always)]
    fn granum_sides(&self) -> String {
        text((*self.0, *self.1))
    }
}

impl<L: Plain + Debug, R: Plain + Debug> ShowsValues for Sides<Traced<L>, Traced<R>> {
    type Shown = Option<Text>;

    fn granum_sides(&self) -> Option<Text> {
        are_short::<L, R>().then(|| Text::new(join::<(L, R)>((self.0, self.1)), text))
    }
}

/// The fallback, which shows neither operand.
pub trait ShowsNothing {
    /// See [`ShowsValues::Shown`].
    type Shown: Default;

    /// Returns an empty end for the panic message.
    fn granum_sides(&self) -> Self::Shown {
        Self::Shown::default()
    }
}

impl<L, R> ShowsNothing for &Sides<&L, &R> {
    type Shown = String;
}

impl<L, R> ShowsNothing for &Sides<Traced<L>, Traced<R>> {
    type Shown = Option<Text>;
}
