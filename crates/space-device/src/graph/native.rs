//! Makes a runtime's own graph by capturing the steps on a few streams, whose waits for each other
//! are the graph's dependencies.

use granum_codegen::{Arguments, Passing};
use space_core::backend::{GraphNode, GraphStep, NativeGraph};

use crate::queue::{DriverQueue, Ready, State};
use crate::{Driver, GraphHandle, MemoryKind, RuntimeError};

/// The most steps that a graph runs side by side.
const BRANCHES: usize = 4;

struct DriverGraph<D: Driver> {
    queue: &'static DriverQueue<D>,
    handle: GraphHandle,
    /// Whether any of its kernels may fail or print.
    reports: bool,
}

/// # Safety
///
/// As for [`Queue::build_graph`](space_core::backend::Queue::build_graph).
pub(crate) unsafe fn build<D: Driver>(
    queue: &'static DriverQueue<D>,
    nodes: &[GraphNode<'_>],
) -> Result<Option<Box<dyn NativeGraph>>, RuntimeError> {
    // Kernels are compiled now on every backend, so that a replay is never slow and never fails for that.
    let mut launches = Vec::new();
    for node in nodes {
        let mut arguments = Arguments::new();
        launches.push(match &node.step {
            GraphStep::Launch(launch) => Some((queue.compile(launch, &mut arguments)?, arguments)),
            _ => None,
        });
    }
    let is_pageable = |node: &GraphNode<'_>| {
        matches!(
            node.step,
            GraphStep::Copy { to: (_, MemoryKind::Host), .. }
                | GraphStep::Copy { from: (_, MemoryKind::Host), .. }
        )
    };
    if D::GRAPH_BRANCHES == 0
        || nodes.is_empty()
        || nodes.iter().any(is_pageable)
        || launches.iter().flatten().any(|(ready, _)| ready.compiled.passing != Passing::Parameters)
    {
        return Ok(None);
    }

    let (driver, mut state) = (&queue.device.driver, queue.state.lock());
    for (node, ready) in nodes.iter().zip(&mut launches) {
        if let (GraphStep::Launch(launch), Some((ready, _))) = (&node.step, ready) {
            queue.admit(&mut state, ready, launch, true)?;
        }
    }
    let mut streams = queue.device.capturing.lock();
    while streams.len() < D::GRAPH_BRANCHES.min(BRANCHES) {
        streams.push(driver.new_stream()?);
    }
    driver.begin_capture(&streams[0])?;
    // SAFETY: the caller's promise is passed on.
    let captured = unsafe { capture(queue, &mut state, &streams, nodes, &mut launches) };
    let reports = launches.iter().flatten().any(|(ready, _)| ready.compiled.outcomes.is_some());
    let graph =
        driver.end_capture(&streams[0]).map(|handle| DriverGraph { queue, handle, reports });
    // After a failure they may still be capturing.
    captured
        .and(graph)
        .inspect_err(|_| streams.clear())
        .map(|graph| Some(Box::new(graph) as Box<dyn NativeGraph>))
}

/// # Safety
///
/// As for [`build`]. The first stream is capturing, and the launches are admitted.
unsafe fn capture<D: Driver>(
    queue: &DriverQueue<D>,
    state: &mut State,
    streams: &[D::Stream],
    nodes: &[GraphNode<'_>],
    launches: &mut [Option<(Ready<D>, Arguments)>],
) -> Result<(), RuntimeError> {
    let driver = &queue.device.driver;
    streams[1..].iter().try_for_each(|branch| driver.wait_for(branch, &streams[0]))?;
    // The branch of each step, and for each branch how many steps of each other one it has waited for.
    let (mut branches, mut awaited, mut last_in_workspace) =
        (Vec::<usize>::new(), [[0; BRANCHES]; BRANCHES], None);
    for (position, (node, ready)) in nodes.iter().zip(launches).enumerate() {
        let in_workspace = ready.as_ref().is_some_and(|(ready, _)| ready.extent.workspace > 0);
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
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match (&node.step, ready) {
                (&GraphStep::Copy { to, from, bytes }, _) => {
                    driver.copy(&streams[branch], to, from, bytes)
                }
                (&GraphStep::Zero { to, bytes }, _) => driver.zero(&streams[branch], to, bytes),
                (GraphStep::Launch(_), ready) => {
                    let (ready, arguments) = ready.as_mut().expect("it is compiled");
                    queue.submit(state, ready, arguments, &streams[branch])
                }
            }
        }?;
    }
    streams[1..].iter().try_for_each(|branch| driver.wait_for(&streams[0], branch))
}

impl<D: Driver> NativeGraph for DriverGraph<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        let mut state = self.queue.state.lock();
        if self.reports {
            state.faults.expect(stamp);
        }
        // SAFETY: the graph is alive, and its memory is the caller's promise.
        unsafe { self.queue.device.driver.launch_graph(self.handle, &self.queue.stream.current()) }
    }
}

impl<D: Driver> Drop for DriverGraph<D> {
    /// If the wait fails, the graph may be in use and is kept. The queue's next wait fails too.
    fn drop(&mut self) {
        let driver = &self.queue.device.driver;
        if driver.synchronize(&self.queue.stream.current()).is_ok() {
            // SAFETY: its replays are over, and there are no more.
            drop(unsafe { driver.destroy_graph(self.handle) });
        }
    }
}
