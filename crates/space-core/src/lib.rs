//! Granum's spaces, Views, ordering and host backends. Programs use it through the `granum` crate.
//!
//! Everything that makes a launch safe stands here once, above the backends: the checks of space,
//! mode and overlap, the order of operations on an allocation, and its life. A backend stands
//! on the crate `space-device`.

pub mod allocation;
#[doc(hidden)]
pub mod backend;
mod capture;
mod checks;
mod copy;
mod error;
mod graph;
mod handle;
mod host;
mod kernel;
mod lifecycle;
mod order;
mod origin;
mod pairing;
mod policy;
mod space;
pub mod tools;
mod view;

pub use backend::instance::Ownership;
pub use backend::registry::fence;
pub use backend::traits::{DeviceInfo, RuntimeError};
pub use capture::{
    AtomicScratch, AtomicView, Capture, Function, RunsOn, ScatterView, Scratch, SharedView, Token,
    UniqueToken,
};
pub use checks::{Checks, Finding, Participant};
pub use copy::deep_copy;
pub use error::{Error, Result};
pub use granum_ir::{
    Access, All, Any, Arithmetic, AtomicAdd, AtomicNumber, BitAnd, BitOr, BitXor, Complex, Integer,
    Max, MaxLoc, Min, MinLoc, MinMax, MinMaxLoc, Number, Numbers, Plain, Product, Rank, Real,
    Reduce, Reducer, ReproducibleSum, Scalar, Subscripts, Sum, Team, Value, ViewIndex, bf16, f16,
};
pub use granum_macros::{Capture, Value, device};
pub use graph::Graph;
pub use handle::{Atomic, Own, Read, Scatter, Shared};
pub use host::{HostSpace, Serial, Threads};
pub use kernel::{Body, Kernel};
pub use lifecycle::{
    DeviceMapping, ScopeGuard, Settings, finalize, in_parallel, initialize, is_finalized,
    is_initialized, push_finalize_hook,
};
pub use order::Lease;
pub use policy::{MdRange, Mechanisms, Policy, TeamPolicy, WithOptions};
pub use space::{
    AccessibleFrom, AssignableTo, BackendId, Borrowed, DefaultSpace, Device, ExecutionSpace,
    HostAccessible, HostMirrorSpace, Logical, MemoryKind, MemorySpace, PinnedSpace, ScratchSpace,
    SharedSpace, SharesMemory, SpaceAccess, SpaceName,
};
pub use view::{
    Comparable, Comparison, ConstOffsetView, ConstView, Deviation, Difference, Element, Extents,
    Layout, OffsetView, ReadGuard, Tolerance, View, ViewBuilder, WriteGuard,
};

/// What the macros expand to, and what Granum's other crates share. Nothing here is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use granum_ir::__private::*;
    pub use granum_macros::expand_kernel;

    pub use crate::capture::{
        AlwaysAtItem, Anywhere, Arguments, Capture, CapturedValue, Coverage, Cursor, NeverAtItem,
        OnlyAtItem, RunsOn, SometimesAtItem,
    };
    pub use crate::handle::AtItem;
    pub use crate::kernel::kernel;
    pub use crate::lifecycle::{as_kernel, print_line, warn};
    pub use crate::order::Loan;
    pub use crate::pairing::{Pairing, Side as PairedSide};
    pub use crate::view::pieces;

    /// The traits whose methods generated code calls.
    pub mod methods {
        pub use granum_ir::__private::methods::*;

        pub use crate::capture::{
            CaptureHolder as _, CaptureOwnArray as _, CaptureValue as _, CaptureWriter as _,
            NeverConstant as _,
        };
        pub use crate::handle::OwnTwins as _;
    }
}
