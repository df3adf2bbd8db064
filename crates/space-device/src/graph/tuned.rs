//! A graph whose kernels are still being tuned.
//!
//! The kernels of a replay cannot be timed one by one. So now and then a replay is made of ordinary
//! launches, which the tuner sees, and the graph is built again if it has found better programs.

use std::ptr;
use std::time::Instant;

use granum_codegen::Arguments;
use parking_lot::Mutex;
use space_core::backend::{DeviceGraph, Fusion, GraphNode, Queue};

use super::{Fused, Node, Work};
use crate::queue::DriverQueue;
use crate::{Driver, RuntimeError, work};

/// After such a replay, the next waits so many times as long as the host took for it.
const PAUSE: u32 = 100;

pub(super) struct TunedGraph<D: Driver> {
    queue: &'static DriverQueue<D>,
    fusion: Fusion,
    state: Mutex<State>,
}

struct State {
    /// The latest is replayed. The others are kept, since dropping one would wait for the device.
    graphs: Vec<Box<dyn DeviceGraph>>,
    /// The addresses of the latest one's programs.
    programs: Vec<usize>,
    /// When the tuner may see a replay again, if it wants to.
    next_look: Option<Instant>,
}

impl<D: Driver> TunedGraph<D> {
    /// # Safety
    ///
    /// As for [`Fused::graph`].
    pub(super) unsafe fn new(
        fused: &Fused<'_, D>,
        nodes: Vec<Node<D>>,
        fusion: Fusion,
    ) -> Result<Self, RuntimeError> {
        let programs = programs(&nodes);
        // SAFETY: the caller's promise is passed on.
        let graphs = vec![unsafe { fused.graph(nodes) }?];
        let state = State { graphs, programs, next_look: Some(Instant::now()) };
        Ok(Self { queue: fused.queue, fusion, state: Mutex::new(state) })
    }

    fn with_latest<R>(&self, action: impl FnOnce(&dyn DeviceGraph) -> R) -> R {
        action(&**self.state.lock().graphs.last().expect("it starts with one"))
    }
}

impl State {
    /// Builds the graph again if any kernel has a better program now.
    ///
    /// # Safety
    ///
    /// The steps are those that the graph was built of.
    unsafe fn renew<D: Driver>(&mut self, fused: &Fused<'_, D>) -> Result<(), RuntimeError> {
        let nodes = fused.nodes()?;
        let programs = programs(&nodes);
        if programs != self.programs {
            // SAFETY: the promise that was made for the first graph holds for this one.
            self.graphs.push(unsafe { fused.graph(nodes) }?);
            self.programs = programs;
        }
        Ok(())
    }
}

impl<D: Driver> DeviceGraph for TunedGraph<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is passed on.
        self.with_latest(|graph| unsafe { graph.launch(stamp) })
    }

    fn wants_steps(&self) -> bool {
        self.state.lock().next_look.is_some_and(|next| next <= Instant::now())
    }

    unsafe fn launch_steps(&self, recorded: &[GraphNode<'_>]) -> Result<(), RuntimeError> {
        let start = Instant::now();
        let queue = self.queue;
        let fused = Fused::new(queue, recorded, self.fusion)?;
        // SAFETY: the steps were checked as they were recorded, and their memory is the caller's promise.
        fused.each(|_, work| unsafe {
            match work {
                Work::Kernel(compiled, launch) => {
                    let mut arguments = Arguments::new();
                    work::pack_captures(launch, &mut arguments);
                    queue.run(compiled, launch, &mut arguments).map(drop)
                }
                Work::Copy { to, from, bytes } => queue.copy(to, from, bytes),
                Work::Zero { to, bytes } => queue.zero(to, bytes),
            }
        })?;
        let mut state = self.state.lock();
        // This is asked first, since a search may end while the graph is built with its earlier best.
        let is_tuning = fused.is_tuning();
        // SAFETY: the steps are the caller's promise.
        let goes_on = unsafe { state.renew(&fused) }.and(is_tuning);
        let pause = if queue.device.kernels.tuner.is_eager() { 0 } else { PAUSE };
        // The replay itself has succeeded, and after a failure here the graph stays as it is.
        state.next_look = (goes_on == Ok(true)).then(|| Instant::now() + start.elapsed() * pause);
        Ok(())
    }

    fn is_native(&self) -> bool {
        self.with_latest(|graph| graph.is_native())
    }

    fn launches(&self) -> usize {
        self.with_latest(|graph| graph.launches())
    }
}

fn programs<D: Driver>(nodes: &[Node<D>]) -> Vec<usize> {
    nodes.iter().filter_map(Node::kernel).map(|ready| ptr::from_ref(ready.program).addr()).collect()
}
