//! Work that is recorded once and replayed as one operation.
//!
//! The module [`recording`](crate::recording) collects the steps, and this file replays them.
//! [`paired`] handles the replays that use a `DualView`, and [`setting`] reads `GRANUM_FUSE`.

mod paired;
mod setting;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crate::error::{Error, Operation, Result};
use crate::event::Activity;
use crate::instance::{Executor, Instance};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::recording::{KeptClaim, Recording, Step, Steps};
use crate::runtime::{DeviceGraph, Fusion, GraphNode, gate};
use crate::{cpu, event, lifecycle};

/// A sequence of kernels, copies and fills, called steps, that
/// [`ExecutionSpace::record`](crate::ExecutionSpace::record) has recorded and that can be replayed
/// many times. The graph keeps their Views and their instance alive.
///
/// Captured values are frozen at the time of recording. Put anything that changes between replays
/// into a View, of rank 0 if need be. Steps that conflict on the same elements keep their order,
/// and other steps may run concurrently.
///
/// CUDA and HIP replay the steps as one of their own graphs. Dropping such a graph waits for its
/// instance. On a device, neighbouring kernels over the same items are fused into one launch where
/// that changes no result and no error. `GRANUM_FUSE=off` turns fusion off.
///
/// ```
/// # use space_core::*;
/// let exec = Threads::new()?;
/// let mut x = exec.view_from_slice("x", &[1, 2, 3])?;
/// let double = exec.record("double", |exec| {
///     exec.parallel_for("double", 0..3, kernel!(|i| x[i] *= 2))
/// })?;
/// assert_eq!(x.to_vec()?, [1, 2, 3]); // Recording runs nothing.
/// double.launch()?;
/// double.launch()?;
/// assert_eq!(x.to_vec()?, [4, 8, 12]);
/// # Ok::<(), Error>(())
/// ```
pub struct Graph {
    label: String,
    /// The device's form of the graph. It precedes `steps`, so that it is dropped before the memory
    /// that it refers to.
    built: Option<Box<dyn DeviceGraph>>,
    steps: Steps,
    instance: Instance,
}

// SAFETY: the raw pointers of the steps point into allocations that the graph keeps alive, and that
// any thread may use under a hold. Any thread may also call a `DeviceGraph`.
unsafe impl Send for Graph {}
// SAFETY: the steps never change after recording. A replay accesses their memory only under a hold,
// which orders concurrent replays that conflict, and any thread may call a `DeviceGraph`.
unsafe impl Sync for Graph {}

impl Graph {
    /// Records the operations that `describe` starts on the recording instance that it receives.
    pub(crate) fn record<X: From<Error>>(
        instance: &Instance,
        label: &str,
        fusion: Fusion,
        describe: impl FnOnce(Instance) -> Result<(), X>,
    ) -> Result<Self, X> {
        let operation = Operation("recording", label);
        lifecycle::admit(operation)?;
        instance.refuse_recording(operation, "is a recording too")?;
        let fusion = if setting::fusion()? == Fusion::On { fusion } else { Fusion::Off };
        let recording = Arc::new(Recording::new(label));
        // `describe` may keep a clone of the recording instance. The recording must end even after
        // a panic, so that such a clone cannot add to it.
        let recorder = instance.recording_into(recording.clone());
        let described = catch_unwind(AssertUnwindSafe(|| describe(recorder)));
        let steps = recording.finish();
        let mut graph =
            Self { label: label.to_owned(), built: None, steps, instance: instance.clone() };
        described.unwrap_or_else(|panic| resume_unwind(panic))?;
        if let Executor::Device(timeline) = instance.executor() {
            graph.steps.find_dependencies();
            // SAFETY: each step was checked as it was recorded, and `find_dependencies` has ordered
            // the steps that conflict. The graph keeps their memory alive for longer than the built
            // graph, and launches that only under a hold on all the steps' claims.
            let build =
                |nodes: &[GraphNode<'_>]| unsafe { timeline.queue.build_graph(nodes, fusion) };
            let built = gate::call(|| graph.with_device_nodes(0, build));
            graph.built = built.map_err(|cause| timeline.device.failure(operation, cause))?;
        }
        Ok(graph)
    }

    /// Replays the steps on the instance that recorded them, in program order with all other work
    /// on their Views.
    ///
    /// The sides of `DualView`s that the graph uses are brought up to date first, and those that it
    /// writes are flagged as modified. If the graph writes one side and also uses the other, its
    /// steps run one by one and unfused, with the copies between them.
    ///
    /// # Errors
    ///
    /// On the host, a fault in a step is returned as [`Error::OutOfBounds`] or
    /// [`Error::KernelPanic`], and the later steps do not run. On a device, a later wait returns
    /// the fault. See also the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn launch(&self) -> Result<()> {
        let operation = Operation("graph", &self.label);
        event::span(
            Activity::ParallelFor,
            &self.label,
            || Some(self.instance.place()),
            || {
                let claims = self.steps.claims.iter().map(KeptClaim::as_claim);
                let mut hold = Hold::<16>::new(Holder::Operation, claims);
                if hold.is_paired() {
                    return self.replay_paired(operation, &hold);
                }
                self.replay(operation, &mut hold)
            },
        )
    }

    /// Takes `hold`, which has the claims of all steps, and runs or queues the steps as one
    /// operation.
    fn replay(&self, operation: Operation<'_>, hold: &mut Hold<'_, 16>) -> Result<()> {
        match self.instance.executor() {
            Executor::Host(workers) => {
                hold.take_on_host(operation)?;
                // SAFETY: the steps are this graph's, and the hold just taken has all their claims.
                self.steps
                    .nodes
                    .iter()
                    .try_for_each(|node| unsafe { self.run(&node.step, workers) })
            }
            Executor::Device(timeline) => {
                // SAFETY: the steps were checked and recorded for this queue, and `built` was built
                // from them. `submit` calls this closure while it holds their memory, after it has
                // ordered the queue behind all conflicting work. The records keep the memory alive
                // until the work has finished.
                let replay = || unsafe {
                    let stamp = timeline.latest().count;
                    match &self.built {
                        Some(built) if built.wants_steps() => {
                            self.with_device_nodes(stamp, |nodes| built.launch_steps(nodes))
                        }
                        Some(built) => built.launch(stamp),
                        None => (self.steps.nodes.iter())
                            .try_for_each(|node| node.step.submit(timeline, stamp)),
                    }
                };
                let timed = || timeline.queue.time_replay(&replay);
                hold.submit(operation, timeline, timed).map(|_| ())
            }
        }
    }

    /// Returns whether the backend replays the steps as one of its runtime's own graphs, rather
    /// than one by one.
    pub fn is_native(&self) -> bool {
        self.built.as_ref().is_some_and(|built| built.is_native())
    }

    /// Returns the number of kernels that a replay launches. Kernels that are fused count as one.
    pub fn launches(&self) -> usize {
        match &self.built {
            Some(built) => built.launches(),
            None => {
                self.steps.nodes.iter().filter(|node| matches!(node.step, Step::Kernel(_))).count()
            }
        }
    }

    /// Runs one step on the host.
    ///
    /// # Safety
    ///
    /// The step must be one of this graph's, the graph's instance must be on the host, and the
    /// caller must hold the step's claims.
    unsafe fn run(&self, step: &Step, workers: &cpu::Workers) -> Result<()> {
        // SAFETY: the step was checked as it was recorded, so a kernel's arguments describe its
        // code, and the ranges of a copy are valid and disjoint. The graph keeps the memory alive,
        // and the caller's hold keeps conflicting accesses away.
        unsafe {
            match *step {
                Step::Kernel(ref kernel) => {
                    return kernel.prepared(&kernel.views()).run(&self.instance, workers);
                }
                Step::Copy { to, from, bytes } => {
                    cpu::copy(workers, to.0, from.0.cast_mut(), bytes)
                }
                Step::Zero { to, bytes } => cpu::zero(workers, to, bytes),
            }
        }
        Ok(())
    }

    /// Calls `action` with the steps in the form that a backend takes.
    fn with_device_nodes<R>(&self, stamp: u64, action: impl FnOnce(&[GraphNode<'_>]) -> R) -> R {
        let mut views = Vec::new();
        let mut ends = vec![0];
        for node in &self.steps.nodes {
            views.extend(node.step.views());
            ends.push(views.len());
        }
        let nodes = self.steps.nodes.iter().zip(ends.windows(2)).map(|(node, ends)| GraphNode {
            step: node.step.for_device(&views[ends[0]..ends[1]], stamp),
            after: &node.after,
        });
        action(&nodes.collect::<Vec<_>>())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let Some(built) = self.built.take() else { return };
        match gate::enter() {
            Ok(_pass) => drop(built),
            // The runtime has shut down, and has destroyed its graphs.
            Err(_) => std::mem::forget(built),
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Graph")
            .field("label", &self.label)
            .field("steps", &self.steps.nodes.len())
            .field("instance", &self.instance)
            .finish()
    }
}
