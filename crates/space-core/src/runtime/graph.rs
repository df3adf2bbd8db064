//! A graph as a backend sees it.

use super::info::MemoryKind;
use super::traits::Queue;
use crate::error::{Result, RuntimeError};
use crate::launch::Launch;

/// One step of a graph, and the earlier ones that it must follow.
#[non_exhaustive]
pub struct GraphNode<'a> {
    /// What it does.
    pub step: GraphStep<'a>,
    /// Their positions, in order. It also follows the steps that those follow.
    pub after: &'a [usize],
}

/// The arguments of one of a [`Queue`]'s operations. No launch has its output go to the host.
#[expect(missing_docs, reason = "they are those of the method of that name")]
pub enum GraphStep<'a> {
    Launch(Launch<'a>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

impl GraphStep<'_> {
    /// # Safety
    ///
    /// As for the queue's method.
    pub(crate) unsafe fn submit(&self, queue: &dyn Queue) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match *self {
                Self::Launch(ref launch) => queue.launch(launch).map(drop),
                Self::Copy { to, from, bytes } => queue.copy(to, from, bytes),
                Self::Zero { to, bytes } => queue.zero(to, bytes),
            }
        }
    }
}

/// Whether neighbouring kernels of a graph may become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// They do wherever that keeps their results and their errors.
    On,
    /// Each is a launch of its own.
    Off,
}

/// A graph that a queue has made ready to replay; see [`Queue::build_graph`].
pub trait DeviceGraph {
    /// Queues all its steps as one operation, with this [stamp](Launch::stamp). Any thread may call it.
    ///
    /// # Safety
    ///
    /// The memory of its steps must stay valid until they are over.
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError>;

    /// Whether the next replay should be [`launch_steps`](Self::launch_steps), for the sake of a tuner.
    fn wants_steps(&self) -> bool {
        false
    }

    /// Queues its steps as launches of their own, which may be timed.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch). The steps are those that it was built of, with the replay's stamp.
    unsafe fn launch_steps(&self, _steps: &[GraphNode<'_>]) -> Result<(), RuntimeError> {
        Err(RuntimeError::new("the graph has not asked for its steps"))
    }

    /// Whether it is one of the runtime's own graphs.
    fn is_native(&self) -> bool;

    /// The number of its kernels, after fusion.
    fn launches(&self) -> usize;
}
