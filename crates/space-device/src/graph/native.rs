//! Builds the runtime's own graph by stream capture. The steps are spread over a few streams,
//! called *branches*, and the waits between those streams become the graph's dependencies.

use space_core::backend::DeviceGraph;

use super::{Node, Step, launches, reports};
use crate::queue::{DriverQueue, State};
use crate::{Driver, GraphHandle, RuntimeError};

/// The largest number of branches, and therefore of steps that a graph runs concurrently.
const BRANCHES: usize = 4;

pub(super) struct NativeGraph<D: Driver> {
    queue: &'static DriverQueue<D>,
    handle: GraphHandle,
    /// The fault record of the graph's kernels, if any of them may fail or print.
    record: Option<u16>,
    launches: usize,
}

impl<D: Driver> NativeGraph<D> {
    /// Captures `nodes` as a graph.
    ///
    /// # Safety
    ///
    /// - The kernels must have been admitted to `queue`, and must take their arguments as
    ///   parameters.
    /// - No copy may involve ordinary host memory.
    /// - Whenever the graph is launched, each step must meet the conditions of `Queue::launch`,
    ///   `Queue::copy` or `Queue::zero`.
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
        // SAFETY: the first stream has just begun to capture. The caller guarantees that the
        // kernels are admitted and take parameters, and that the steps are valid at each launch.
        let captured = unsafe { capture(queue, &mut state, &streams, nodes) };
        let graph = driver.end_capture(&streams[0]).map(|handle| Self {
            queue,
            handle,
            record,
            launches: launches(nodes),
        });
        // After a failure the streams may still be capturing, so they are discarded.
        captured.and(graph).inspect_err(|_| streams.clear())
    }
}

/// Queues each node on one of the streams, with the waits that its dependencies need.
///
/// # Safety
///
/// The first stream must be capturing. The kernels must have been admitted to `queue`, and must
/// take their arguments as parameters. Whenever the graph is launched, each step must meet the
/// conditions of `Queue::launch`, `Queue::copy` or `Queue::zero`.
unsafe fn capture<D: Driver>(
    queue: &DriverQueue<D>,
    state: &mut State,
    streams: &[D::Stream],
    nodes: &[Node<D>],
) -> Result<(), RuntimeError> {
    let driver = &queue.device.driver;
    streams[1..].iter().try_for_each(|branch| driver.wait_for(branch, &streams[0]))?;
    // `branches` holds the branch of each step. `awaited[a][b]` is the position before which branch
    // `a` has waited for all the steps of branch `b`.
    let mut branches = Vec::<usize>::new();
    let mut awaited = [[0; BRANCHES]; BRANCHES];
    // Kernels that use the queue's workspace must run one after another.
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
        // SAFETY: every stream has joined the capture, so nothing runs now. The caller guarantees
        // that the kernels are admitted and take parameters, and that each step's memory is valid
        // whenever the graph is launched.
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
        // SAFETY: the handle comes from `end_capture`, and only `drop` destroys it. The caller
        // guarantees that the memory of the steps stays valid until they have finished.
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
    /// If the wait fails, the graph may still be in use, so it is leaked. The queue's next wait
    /// then fails too, and reports the error.
    fn drop(&mut self) {
        let driver = &self.queue.device.driver;
        if driver.synchronize(&self.queue.stream.current()).is_ok() {
            // SAFETY: the handle comes from `end_capture`. All its launches went to this queue,
            // which has just been waited for, and the handle is dropped with `self`.
            drop(unsafe { driver.destroy_graph(self.handle) });
        }
    }
}
