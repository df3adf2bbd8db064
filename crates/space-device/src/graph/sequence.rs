//! Replays a graph that has fused kernels one step after another, where no native graph can.

use parking_lot::Mutex;
use space_core::backend::{DeviceGraph, Queue};

use super::{Node, Packed, Step, launches};
use crate::queue::DriverQueue;
use crate::{Driver, RuntimeError};

pub(super) struct Sequence<D: Driver> {
    queue: &'static DriverQueue<D>,
    /// A replay writes its stamp into the headers.
    nodes: Mutex<Vec<Node<D>>>,
}

impl<D: Driver> Sequence<D> {
    /// The kernels among the nodes are admitted.
    pub(super) fn new(queue: &'static DriverQueue<D>, nodes: Vec<Node<D>>) -> Self {
        Self { queue, nodes: Mutex::new(nodes) }
    }

    /// # Safety
    ///
    /// The kernel is one of this graph's, and its memory stays valid until it is over.
    unsafe fn submit(&self, kernel: &mut Packed<D>, stamp: u64) -> Result<(), RuntimeError> {
        let arguments = &mut kernel.arguments();
        let ready = &mut kernel.ready;
        let mut state = self.queue.state.lock();
        ready.header.stamp = stamp;
        if ready.program.outcomes.is_some() {
            ready.header.record = self.queue.expect(&mut state, stamp, None)?;
        }
        // SAFETY: the caller's promise is passed on, with the queue's own stream.
        unsafe { self.queue.submit(&mut state, ready, arguments, &self.queue.stream.current()) }
    }
}

impl<D: Driver> DeviceGraph for Sequence<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        // SAFETY: the steps were checked as they were recorded, and their memory is the caller's promise.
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
