//! What the builder remembers about the calls in a kernel. The `outline` module uses this to decide
//! whether a call is inlined, or goes to an *outlined* copy: a separate function of the IR.

use std::any::TypeId;
use std::collections::HashMap;

use super::node::Node;
use crate::{Expression, FunctionId, Statement, ViewId};

/// A function with fewer statements than this is always inlined.
pub(super) const LARGE_FUNCTION: usize = 256;

/// The calls that have been traced so far.
#[derive(Default)]
pub(super) struct CallHistory {
    /// The number of calls that are still in progress.
    pub(super) depth: usize,
    /// The number of statements so far, where an outlined call counts as [`LARGE_FUNCTION`].
    pub(super) weight: usize,
    /// The number of statements so far that print, or that depend on other threads or lanes. A
    /// function that contains such a statement is always inlined.
    pub(super) communications: usize,
    /// For each function that has been inlined, whether it is large and could be outlined.
    pub(super) worth_outlining: HashMap<TypeId, bool>,
    /// The outlined copies that exist.
    pub(super) outlined: HashMap<Signature, Outlined>,
}

impl CallHistory {
    /// Counts a statement that has been traced.
    pub(super) fn note(&mut self, statement: &Statement) {
        self.weight += if matches!(statement, Statement::Call(..)) { LARGE_FUNCTION } else { 1 };
        let communicates = match statement {
            Statement::Define(_, expression) => matches!(
                expression,
                Expression::Query(_) | Expression::Shuffle(..) | Expression::Peers(_)
            ),
            other => {
                other.is_collective() || matches!(other, Statement::Print(..) | Statement::Lanes(_))
            }
        };
        self.communications += usize::from(communicates);
    }
}

/// What two calls must have in common to share an outlined copy.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Signature {
    /// Identifies the function together with its generic arguments.
    pub(super) function: TypeId,
    /// How each leaf of the arguments' nodes is passed.
    pub(super) passing: Vec<Passing>,
}

/// How one leaf of an argument is passed to an outlined copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Passing {
    /// The leaf is passed by value.
    Value,
    /// The caller's variables are copied in, and copied back after the call.
    Variables,
    /// Nothing is passed, because the copy is specialised for this View.
    View(ViewId),
}

/// An outlined copy of a function.
#[derive(Clone)]
pub(super) struct Outlined {
    pub(super) id: FunctionId,
    /// A [`Node::Parts`] of what the copy returns: the function's result, followed by the final
    /// value of each leaf that is passed as [`Passing::Variables`].
    pub(super) outputs: Node,
}
