//! A launch as a backend sees it: already checked, and with its types erased.
//!
//! - [`plan`] has the facts that the checks established, and [`argument`] has a captured View.
//! - [`cursor`] reads the arguments back for the host's loop.
//! - [`fault`] describes a work item that ended early.
//! - [`native`] lets `Checked` call the native body.

mod argument;
mod cursor;
mod fault;
mod native;
mod plan;

use std::any::TypeId;

use granum_ir::trace::TraceError;
use granum_ir::{Input, Kernel};

pub use self::argument::{Coverage, ViewArgument};
pub use self::cursor::Cursor;
pub(crate) use self::cursor::EXCLUSIVE;
pub use self::fault::{FaultView, KernelFault, Launcher};
pub(crate) use self::native::NativeCode;
pub use self::native::{Calls, Stage};
pub use self::plan::Plan;
pub(crate) use self::plan::{LEAST_LOCAL_BYTES, LOCAL_BYTES};
use crate::error::Result;

/// One launch of a kernel.
#[non_exhaustive]
pub struct Launch<'a> {
    /// The user's label.
    pub label: &'a str,
    /// Identifies the kernel. Two launches have the same identity only if `trace` returns the same
    /// IR.
    pub identity: TypeId,
    /// Traces the kernel. Call it only when nothing is cached for `identity` and the variant.
    pub trace: fn() -> Result<Kernel, TraceError>,
    /// The facts that the launch's checks have established.
    pub plan: &'a Plan,
    /// The captured scalars, each in the low bits of a 64-bit word.
    pub scalars: &'a [u64],
    /// The captured Views.
    pub views: &'a [ViewArgument<'a>],
    /// Where a reduction's result goes.
    pub output: Output,
    /// The launch's position in its queue, which is the number of operations before it.
    /// [`Queue::take_fault`](crate::runtime::Queue::take_fault) selects faults by it.
    pub stamp: u64,
    /// The native body, which only launches on `Checked` have.
    pub(crate) native: Option<NativeCode>,
}

impl<'a> Launch<'a> {
    /// Returns the launch of a fused kernel whose last part is this launch. Its `identity` and
    /// `trace` are still those of that part, so they must not be used to find the fused code.
    pub fn fused(&self, plan: &'a Plan, scalars: &'a [u64], views: &'a [ViewArgument<'a>]) -> Self {
        Self { plan, scalars, views, native: None, ..*self }
    }

    /// Returns whether the launch has its native body. On `Checked` all launches do, apart from the
    /// core's own copies and fills.
    pub fn has_native_body(&self) -> bool {
        self.native.is_some()
    }

    /// Returns the value of one of the launch's range ends, scalars, extents or origins, on which a
    /// bounds proof may depend.
    pub fn fact(&self, input: Input) -> i128 {
        match input {
            Input::First(component) => self.plan.items.ends(component).0,
            Input::Last(component) => self.plan.items.ends(component).1,
            Input::Scalar(position) => self.scalars[position].into(),
            Input::Extent(view, dimension) => self.views[view.0].extents()[dimension] as i128,
            Input::Origin(view, dimension) => self.views[view.0].origins()[dimension] as i128,
        }
    }
}

/// The scalars of a result, each in the low bits of a 64-bit word.
pub type Words = smallvec::SmallVec<[u64; 8]>;

/// Where the result of a launch goes.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// The launch has no result.
    None,
    /// The result is returned to the caller, who waits for it.
    Host,
    /// The result is written to the element of a View at this address.
    Memory(*mut u8),
}
