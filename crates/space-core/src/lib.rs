//! Granum's spaces, Views, ordering and host backends. Programs use it through the `granum` crate.
//!
//! Everything that makes a launch safe is defined once in this crate, for all backends: the checks
//! of memory spaces, access modes and overlaps, the order of the operations on an allocation, and
//! the allocation's lifetime. A device backend is built on the crate `space-device`.
//!
//! The modules form layers, in which a module uses only those below it. `docs/architecture.md`
//! lists the layers, and `docs/glossary.md` defines the terms that the comments use.

pub mod allocation;
mod array;
mod capture;
mod contents;
mod copy;
mod cpu;
mod dispatch;
mod dual;
mod error;
mod event;
mod execution;
mod finalize;
mod graph;
mod handle;
mod instance;
mod kernel;
mod launch;
mod ledger;
mod lifecycle;
mod loops;
mod order;
mod pairing;
mod policy;
mod record;
mod recording;
mod registry;
mod runtime;
mod space;
mod sync;
pub mod tools;
mod view;

pub use array::{Element, Extents, Layout};
pub use capture::{
    AtomicScratch, AtomicView, Capture, RunsOn, ScatterView, Scratch, SharedView, Token,
    UniqueToken,
};
pub use contents::{Comparable, Comparison, Deviation, Difference, Tolerance, ViewBuilder};
pub use copy::deep_copy;
pub use error::{Checks, Error, Finding, Participant, Result, RuntimeError};
pub use execution::{
    DefaultSpace, Device, ExecutionSpace, HostMirrorSpace, PinnedSpace, ScratchSpace, Serial,
    SharedSpace, SharesMemory, Threads,
};
pub use finalize::{ScopeGuard, finalize, push_finalize_hook};
pub use granum_ir::{
    Access, All, Any, Arithmetic, AtomicAdd, AtomicNumber, BitAnd, BitOr, BitXor, Complex, Integer,
    Max, MaxLoc, Min, MinLoc, MinMax, MinMaxLoc, Number, Numbers, Plain, Product, Rank, Real,
    Reduce, Reducer, ReproducibleSum, Scalar, Subscripts, Sum, Team, Value, ViewIndex, bf16, f16,
};
pub use granum_macros::{Capture, Value, device};
pub use graph::Graph;
pub use handle::{Atomic, Own, Read, Scatter, Shared};
pub use kernel::{Body, Function, Kernel};
pub use lifecycle::{
    DeviceMapping, Settings, in_parallel, initialize, is_finalized, is_initialized,
};
pub use policy::{MdRange, Mechanisms, Policy, TeamPolicy, WithOptions};
pub use registry::fence;
pub use runtime::{BackendId, DeviceInfo, MemoryKind, Ownership};
pub use space::{
    AccessibleFrom, AssignableTo, Borrowed, HostAccessible, HostSpace, Logical, MemorySpace,
    SpaceAccess, SpaceName,
};
pub use view::{ConstOffsetView, ConstView, Lease, OffsetView, ReadGuard, View, WriteGuard};

/// The items with which `space-device` and `space-checked` implement a backend. They change with
/// the IR, so they are not part of the stable API.
#[doc(hidden)]
pub mod backend {
    pub use crate::instance::{Instance, report_faults_at_exit};
    pub use crate::launch::{
        Calls, FaultView, KernelFault, Launch, Launcher, Output, Plan, Stage, ViewArgument, Words,
    };
    pub use crate::loops::NativeBody;
    pub use crate::policy::Items;
    pub use crate::registry::Backend;
    pub use crate::runtime::{
        Block, Device, DeviceGraph, Fusion, GraphNode, GraphStep, Pending, Queue, Runtime,
    };
    pub use crate::tools::profile::{DeviceWork, KernelFacts, Ticket, finish_timing_at_exit};
}

/// The items that expanded macros use, and those that Granum's other crates share. Nothing here is
/// part of the stable API.
#[doc(hidden)]
pub mod __private {
    pub use granum_ir::__private::*;
    pub use granum_macros::expand_kernel;

    pub use crate::capture::{
        AlwaysAtItem, Anywhere, Arguments, Capture, CapturedValue, NeverAtItem, OnlyAtItem, RunsOn,
        SometimesAtItem,
    };
    pub use crate::contents::pieces;
    pub use crate::dual::Pairing;
    pub use crate::execution::Loan;
    pub use crate::handle::AtItem;
    pub use crate::kernel::kernel;
    pub use crate::launch::{Coverage, Cursor};
    pub use crate::lifecycle::{as_kernel, print_line, warn};
    pub use crate::pairing::Side as PairedSide;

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
