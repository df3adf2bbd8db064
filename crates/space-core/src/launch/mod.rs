//! A launch as a backend sees it: checked, and with its types erased.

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
    /// Equal for two launches only if `trace` gives the same kernel.
    pub identity: TypeId,
    /// Traces the kernel. Call it only when nothing is cached for `identity` and the variant.
    pub trace: fn() -> Result<Kernel, TraceError>,
    /// What its checks have established.
    pub plan: &'a Plan,
    /// The captured scalars, each in the low end of a word.
    pub scalars: &'a [u64],
    /// The captured Views.
    pub views: &'a [ViewArgument<'a>],
    /// Where a reduction's result goes.
    pub output: Output,
    /// The launch's place in its queue, for [`Queue::take_fault`](super::Queue::take_fault).
    pub stamp: u64,
    /// The native body, which only `Checked` is given.
    pub(crate) native: Option<NativeCode>,
}

impl<'a> Launch<'a> {
    /// The launch of a fused kernel whose last part this is. Its `identity` and its `trace` are
    /// still those of that part, so they must not be used to find its code.
    pub fn fused(&self, plan: &'a Plan, scalars: &'a [u64], views: &'a [ViewArgument<'a>]) -> Self {
        Self { plan, scalars, views, native: None, ..*self }
    }

    /// Whether it comes with its native body, which on `Checked` all do but the core's own copies and fills.
    pub fn has_native_body(&self) -> bool {
        self.native.is_some()
    }

    /// One of its numbers, on which a proof may rest.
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

/// The scalars of a result, each in the low end of a word.
pub type Words = smallvec::SmallVec<[u64; 8]>;

/// Where the result of a launch goes.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// It has none.
    None,
    /// To the caller, who waits.
    Host,
    /// To this element of a View.
    Memory(*mut u8),
}
