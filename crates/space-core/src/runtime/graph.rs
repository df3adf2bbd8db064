//! A graph as a backend sees it.

use super::info::MemoryKind;
use super::traits::Queue;
use crate::error::{Result, RuntimeError};
use crate::launch::Launch;

/// One step of a graph, and the earlier steps that it must follow.
#[non_exhaustive]
pub struct GraphNode<'a> {
    /// The operation of this step.
    pub step: GraphStep<'a>,
    /// The positions of the steps that it follows directly, in ascending order.
    pub after: &'a [usize],
}

/// The arguments of one of a [`Queue`]'s operations. A launch in a graph never returns its result
/// to the host.
#[expect(missing_docs, reason = "they are those of the method of that name")]
pub enum GraphStep<'a> {
    Launch(Launch<'a>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

impl GraphStep<'_> {
    /// Queues the step as a separate operation.
    ///
    /// # Safety
    ///
    /// The caller must meet the requirements of [`Queue::launch`], [`Queue::copy`] or
    /// [`Queue::zero`], whichever the step names.
    pub(crate) unsafe fn submit(&self, queue: &dyn Queue) -> Result<(), RuntimeError> {
        // SAFETY: each arm passes the step's own arguments to the method whose requirements the
        // caller guarantees.
        unsafe {
            match *self {
                Self::Launch(ref launch) => queue.launch(launch).map(drop),
                Self::Copy { to, from, bytes } => queue.copy(to, from, bytes),
                Self::Zero { to, bytes } => queue.zero(to, bytes),
            }
        }
    }
}

/// Whether neighbouring kernels of a graph may be fused into one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Kernels are fused wherever that changes neither their results nor their errors.
    On,
    /// Each kernel is a separate launch.
    Off,
}

/// A graph that a queue has prepared for replay; see [`Queue::build_graph`]. Any thread may call or
/// drop it.
pub trait DeviceGraph {
    /// Queues all the steps as one operation, with this [stamp](Launch::stamp).
    ///
    /// # Errors
    ///
    /// Fails if the runtime rejects the graph or one of its steps.
    ///
    /// # Safety
    ///
    /// The memory of the steps must stay valid until they have finished. No [conflicting
    /// access](Queue#conflicting-accesses) from outside the graph may run meanwhile.
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError>;

    /// Returns whether the next replay should use [`launch_steps`](Self::launch_steps), so that the
    /// tuner can time the steps.
    fn wants_steps(&self) -> bool {
        false
    }

    /// Queues the steps as separate launches, which the tuner may time.
    ///
    /// # Errors
    ///
    /// Fails if a kernel cannot be compiled or the runtime rejects a step. The default
    /// implementation always fails, because it never requests its steps.
    ///
    /// # Safety
    ///
    /// The steps must be those that the graph was built from, with the stamp of this replay. Their
    /// memory must stay valid until they have finished, and no [conflicting
    /// access](Queue#conflicting-accesses) from outside the graph may run meanwhile.
    unsafe fn launch_steps(&self, _steps: &[GraphNode<'_>]) -> Result<(), RuntimeError> {
        Err(RuntimeError::new("the graph has not asked for its steps"))
    }

    /// Returns whether this is one of the runtime's own graphs, such as a CUDA graph.
    fn is_native(&self) -> bool;

    /// Returns the number of kernels after fusion.
    fn launches(&self) -> usize;
}
