//! How `Checked` calls the native body of a kernel.

use super::cursor::Cursor;

/// One of the functions of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The work of an item, which gives its contribution.
    Item,
    /// The second kernel of a scan, which takes the prefix and the item's value.
    Emit,
    /// The reducer's partial result of no items.
    Identity,
    /// The reducer's combination of two partial results.
    Join,
    /// The reducer's last step, from a partial result to the output.
    Finish,
}

/// Several calls of one function of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Calls<'a> {
    /// The function.
    pub stage: Stage,
    /// The number of calls.
    pub count: usize,
    /// The index of each call's item, unless the function is the reducer's.
    pub items: &'a [[usize; 6]],
    /// The scalars of the first call's parameters, then those of the second, and so on.
    pub arguments: &'a [u64],
}

/// Makes some calls natively, and appends the scalars of their results. The number is that of all
/// items. The caller owes that the cursor is of a launch of this kernel, that the items are distinct
/// items of that launch, and that nothing else uses its Views.
pub(crate) type NativeCode = unsafe fn(Cursor<'_>, Calls<'_>, usize, &mut Vec<u64>);
