//! A graph whose kernels are still being tuned.
//!
//! The kernels within a replay cannot be timed individually. From time to time, a replay is
//! therefore made of ordinary launches, which the tuner can time. If the tuner has found better
//! programs, the graph is rebuilt with them.

use std::ptr;
use std::time::Instant;

use granum_codegen::Arguments;
use parking_lot::Mutex;
use space_core::backend::{DeviceGraph, Fusion, GraphNode, Queue};

use super::{Fused, Node, Work};
use crate::queue::DriverQueue;
use crate::{Driver, RuntimeError, work};

/// After a replay that is made of ordinary launches, the next such replay waits this many times as
/// long as the host spent on it.
const PAUSE: u32 = 100;

pub(super) struct TunedGraph<D: Driver> {
    queue: &'static DriverQueue<D>,
    fusion: Fusion,
    state: Mutex<State>,
}

struct State {
    /// The last graph is the one that is replayed. The older ones are kept, because dropping one
    /// would wait for the device.
    graphs: Vec<Box<dyn DeviceGraph>>,
    /// The addresses of the programs in the last graph.
    programs: Vec<usize>,
    /// The earliest time for the next replay that is made of ordinary launches, or `None` if tuning
    /// has ended.
    next_look: Option<Instant>,
}

impl<D: Driver> TunedGraph<D> {
    /// Builds the first graph from `nodes`.
    ///
    /// # Safety
    ///
    /// `nodes` must come from `fused.nodes()`. Whenever the graph is launched, each recorded step
    /// must meet the conditions of `Queue::launch`, `Queue::copy` or `Queue::zero`.
    pub(super) unsafe fn new(
        fused: &Fused<'_, D>,
        nodes: Vec<Node<D>>,
        fusion: Fusion,
    ) -> Result<Self, RuntimeError> {
        let programs = programs(&nodes);
        // SAFETY: the caller guarantees that `nodes` comes from `fused`, and that the steps are
        // valid whenever the graph is launched.
        let graphs = vec![unsafe { fused.graph(nodes) }?];
        let state = State { graphs, programs, next_look: Some(Instant::now()) };
        Ok(Self { queue: fused.queue, fusion, state: Mutex::new(state) })
    }

    fn with_latest<R>(&self, action: impl FnOnce(&dyn DeviceGraph) -> R) -> R {
        action(&**self.state.lock().graphs.last().expect("it starts with one"))
    }
}

impl State {
    /// Rebuilds the graph if the tuner has changed the program of any kernel.
    ///
    /// # Safety
    ///
    /// `fused` must hold the same recorded steps that the first graph was built from.
    unsafe fn renew<D: Driver>(&mut self, fused: &Fused<'_, D>) -> Result<(), RuntimeError> {
        let nodes = fused.nodes()?;
        let programs = programs(&nodes);
        if programs != self.programs {
            // SAFETY: `nodes` comes from `fused`. The caller guarantees that these are the steps of
            // the first graph, which the caller of `TunedGraph::new` guaranteed to be valid at each
            // launch.
            self.graphs.push(unsafe { fused.graph(nodes) }?);
            self.programs = programs;
        }
        Ok(())
    }
}

impl<D: Driver> DeviceGraph for TunedGraph<D> {
    unsafe fn launch(&self, stamp: u64) -> Result<(), RuntimeError> {
        // SAFETY: the inner graph has the same steps, and the caller guarantees that their memory
        // stays valid until they have finished.
        self.with_latest(|graph| unsafe { graph.launch(stamp) })
    }

    fn wants_steps(&self) -> bool {
        self.state.lock().next_look.is_some_and(|next| next <= Instant::now())
    }

    unsafe fn launch_steps(&self, recorded: &[GraphNode<'_>]) -> Result<(), RuntimeError> {
        let start = Instant::now();
        let queue = self.queue;
        let fused = Fused::new(queue, recorded, self.fusion)?;
        // SAFETY: the caller guarantees that these are the recorded steps, which were checked
        // during recording, and that their memory stays valid until they have finished. `each`
        // pairs every launch with its version, and its captures are packed here.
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
        // Query the tuner before rebuilding. A search may end while the graph is being rebuilt with
        // its previous best program, and one more rebuild is then needed.
        let is_tuning = fused.is_tuning();
        // SAFETY: the caller guarantees that `recorded` holds the steps that this graph was built
        // from.
        let goes_on = unsafe { state.renew(&fused) }.and(is_tuning);
        let pause = if queue.device.kernels.tuner.is_eager() { 0 } else { PAUSE };
        // The replay itself has succeeded, so an error here only ends the tuning and leaves the
        // graph as it is.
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
