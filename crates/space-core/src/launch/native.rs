//! The interface through which `Checked` calls the native body of a kernel.

use super::cursor::Cursor;

/// One of the functions of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The body for one work item, which returns the item's contribution.
    Item,
    /// The second kernel of a scan, which receives the prefix and the item's value.
    Emit,
    /// The reducer's identity, which is the partial result of no items.
    Identity,
    /// The reducer's combination of two partial results.
    Join,
    /// The reducer's last step, from a partial result to the output.
    Finish,
}

/// Several calls of one function of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Calls<'a> {
    /// The function to call.
    pub stage: Stage,
    /// The number of calls.
    pub count: usize,
    /// The index of each call's work item. The reducer's functions do not use it.
    pub items: &'a [[usize; 6]],
    /// The scalars of the first call's parameters, then those of the second, and so on.
    pub arguments: &'a [u64],
}

/// Makes the calls with the native body, and appends the scalars of their results to the vector.
/// The `usize` is the number of work items in the whole launch.
///
/// # Safety
///
/// The cursor must belong to a launch of this kernel, the items must be distinct items of that
/// launch, and nothing else may use its Views during the call.
pub(crate) type NativeCode = unsafe fn(Cursor<'_>, Calls<'_>, usize, &mut Vec<u64>);
