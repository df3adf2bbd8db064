//! Makes a runtime's own graph by capturing the steps on a few streams, whose waits for each other
//! are the graph's dependencies.

use space_core::backend::DeviceGraph;

use super::{Node, Step, launches, reports};
use crate::queue::{DriverQueue, State};
use crate::{Driver, GraphHandle, RuntimeError};

/// The most steps that a graph runs side by side.
const BRANCHES: usize = 4;

pub(super) struct NativeGraph<D: Driver> {
    queue: &'static DriverQueue<D>,
    handle: GraphHandle,
    /// The record of its faults, if any of its kernels may fail or print.
    record: Option<u16>,
    launches: usize,
}

impl<D: Driver> NativeGraph<D> {
    /// # Safety
    ///
    /// As for [`build`](super::build). The kernels are admitted, and a native graph can hold the steps.
    pub(super) unsafe fn new(
        queue: &'static DriverQueue<D>,
        nodes: &mut [Node<D>],
    ) -> Result<Self, RuntimeError> {
        let driver = &queue.device.driver;
        let mut state = queue.state.lock();
        let record = reports(nodes).then(|| state.faults.record_for_graph());
        for node in nodes.iter_mut() {
            if let Step::Kernel(kernel) = &mut node.step {
                kernel.ready.header.record = record.unwrap_or(0);
            }
        }
        let mut streams = queue.device.capturing.lock();
        while streams.len() < D::GRAPH_BRANCHES.min(BRANCHES) {
            streams.push(driver.new_stream()?);
        }
        driver.begin_capture(&streams[0])?;
        // SAFETY: the caller's promise is passed on.
        let captured = unsafe { capture(queue, &mut state, &streams, nodes) };
        let graph = driver.end_capture(&streams[0]).map(|handle| Self {
            queue,
            handle,
            record,
            launches: launches(nodes),
        });
        // After a failure they may still be capturing.
        captured.and(graph).inspect_err(|_| streams.clear())
    }
}

/// # Safety
///
/// As for [`NativeGraph::new`]. The first stream is capturing.
unsafe fn capture<D: Driver>(
    queue: &DriverQueue<D>,
    state: &mut State,
    streams: &[D::Stream],
    nodes: &[Node<D>],
) -> Result<(), RuntimeError> {
    let driver = &queue.device.driver;
    streams[1..].iter().try_for_each(|branch| driver.wait_for(branch, &streams[0]))?;
    // The branch of each step, and for each branch how many steps of each other one it has waited for.
    let mut branches = Vec::<usize>::new();
    let mut awaited = [[0; BRANCHES]; BRANCHES];
    let mut last_in_workspace = None;
    for (position, node) in nodes.iter().enumerate() {
        let in_workspace = node.kernel().is_some_and(|ready| ready.extent.workspace > 0);
        let before =
            || node.after.iter().copied().chain(last_in_workspace.filter(|_| in_workspace));
        let branch = before().max().map_or(position % streams.len(), |latest| branches[latest]);
        for earlier in before() {
            let other = branches[earlier];
            if other != branch && awaited[branch][other] <= earlier {
                driver.wait_for(&streams[branch], &streams[other])?;
                awaited[branch][other] = position;
            }
        }
        branches.push(branch);
        last_in_workspace = if in_workspace { Some(position) } else { last_in_workspace };
        let stream = &streams[branch];
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match node.step {
                Step::Copy { to, from, bytes } => driver.copy(stream, to, from, bytes),
                Step::Zero { to, bytes } => driver.zero(stream, to, bytes),
                Step::Kernel(ref kernel) => {
                    queue.submit(state, &kernel.ready, &mut kernel.arguments(), stream)
                }
            }
        }?;
    }
    streams[1..].iter().try_for_each(|branch| driver.wait_for(&streams[0], branch))
}

impl<D: Driver> DeviceGraph for NativeGraph<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        let mut state = self.queue.state.lock();
        if self.record.is_some() {
            self.queue.expect(&mut state, stamp, self.record)?;
        }
        // SAFETY: the graph is alive, and its memory is the caller's promise.
        unsafe {
            self.queue.device.driver.launch_graph(self.handle, &self.queue.stream.current())
        }?;
        self.queue.first_replay.note();
        Ok(())
    }

    fn is_native(&self) -> bool {
        true
    }

    fn launches(&self) -> usize {
        self.launches
    }
}

impl<D: Driver> Drop for NativeGraph<D> {
    /// If the wait fails, the graph may be in use and is kept. The queue's next wait fails too.
    fn drop(&mut self) {
        let driver = &self.queue.device.driver;
        if driver.synchronize(&self.queue.stream.current()).is_ok() {
            // SAFETY: its replays are over, and there are no more.
            drop(unsafe { driver.destroy_graph(self.handle) });
        }
    }
}
