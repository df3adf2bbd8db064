//! The numbers by which statements and expressions refer to the entries of a kernel's tables.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);
    )*};
}

ids! {
    /// An index into [`Kernel::values`](crate::Kernel::values).
    ValueId;
    /// An index into [`Kernel::variables`](crate::Kernel::variables).
    VariableId;
    /// An index into [`Kernel::views`](crate::Kernel::views).
    ViewId;
    /// An index into [`Kernel::faults`](crate::Kernel::faults).
    FaultId;
    /// An index into [`Kernel::functions`](crate::Kernel::functions).
    FunctionId;
    /// Identifies a block or a loop within one kernel.
    Label;
}
