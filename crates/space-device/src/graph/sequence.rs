//! Replays a graph one step after another. It is used for a graph that has fused kernels but cannot
//! be a native graph.

use parking_lot::Mutex;
use space_core::backend::{DeviceGraph, Queue};

use super::{Node, Packed, Step, launches};
use crate::queue::DriverQueue;
use crate::{Driver, RuntimeError};

pub(super) struct Sequence<D: Driver> {
    queue: &'static DriverQueue<D>,
    /// The nodes need a lock, because each replay writes its stamp into the kernels' headers.
    nodes: Mutex<Vec<Node<D>>>,
}

impl<D: Driver> Sequence<D> {
    /// The kernels among the nodes must have been admitted to `queue`.
    pub(super) fn new(queue: &'static DriverQueue<D>, nodes: Vec<Node<D>>) -> Self {
        Self { queue, nodes: Mutex::new(nodes) }
    }

    /// Queues one kernel as part of the replay with this stamp.
    ///
    /// # Safety
    ///
    /// `kernel` must be one of this graph's nodes, and its Views must stay valid until it has
    /// finished.
    unsafe fn submit(&self, kernel: &mut Packed<D>, stamp: u64) -> Result<(), RuntimeError> {
        let arguments = &mut kernel.arguments();
        let ready = &mut kernel.ready;
        let mut state = self.queue.state.lock();
        ready.header.stamp = stamp;
        if ready.program.outcomes.is_some() {
            ready.header.record = self.queue.expect(&mut state, stamp, None)?;
        }
        // SAFETY: the node was packed and admitted when the graph was built, and the stream is the
        // queue's own. The caller guarantees that the Views stay valid.
        unsafe { self.queue.submit(&mut state, ready, arguments, &self.queue.stream.current()) }
    }
}

impl<D: Driver> DeviceGraph for Sequence<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        // SAFETY: these are the graph's own nodes, whose plans and memory kinds were checked during
        // recording. The caller guarantees that their memory stays valid until they have finished.
        self.nodes.lock().iter_mut().try_for_each(|node| unsafe {
            match node.step {
                Step::Kernel(ref mut kernel) => self.submit(kernel, stamp),
                Step::Copy { to, from, bytes } => self.queue.copy(to, from, bytes),
                Step::Zero { to, bytes } => self.queue.zero(to, bytes),
            }
        })
    }

    fn is_native(&self) -> bool {
        false
    }

    fn launches(&self) -> usize {
        launches(&self.nodes.lock())
    }
}
