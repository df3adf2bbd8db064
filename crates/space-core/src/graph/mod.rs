//! Work that is recorded once and replayed as one operation.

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

/// Kernels, copies and fills that [`ExecutionSpace::record`](crate::ExecutionSpace::record) has
/// recorded. It keeps their Views and their instance alive.
///
/// Captured values are frozen as they were; what changes between replays lives in Views, of rank
/// 0 if need be. Steps that touch the same elements keep their order, and others may overlap.
/// CUDA and HIP replay it as one of their own graphs, which waits for its instance as it is dropped.
///
/// On a device, neighbouring kernels over the same items are fused into one launch where that
/// changes no result and no error. `GRANUM_FUSE=off` turns this off.
pub struct Graph {
    label: String,
    /// It is dropped before the memory that it names.
    built: Option<Box<dyn DeviceGraph>>,
    steps: Steps,
    instance: Instance,
}

// SAFETY: its pointers are to memory of its records, which a replay holds as any operation does.
unsafe impl Send for Graph {}
// SAFETY: as for `Send`.
unsafe impl Sync for Graph {}

impl Graph {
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
        // After a panic too, a recorder that was kept must find the recording over.
        let recorder = instance.recording_into(recording.clone());
        let described = catch_unwind(AssertUnwindSafe(|| describe(recorder)));
        let steps = recording.finish();
        let mut graph =
            Self { label: label.to_owned(), built: None, steps, instance: instance.clone() };
        described.unwrap_or_else(|panic| resume_unwind(panic))?;
        if let Executor::Device(timeline) = instance.executor() {
            graph.steps.find_dependencies();
            // SAFETY: the graph keeps the memory of its steps for as long as what is built of them.
            let build =
                |nodes: &[GraphNode<'_>]| unsafe { timeline.queue.build_graph(nodes, fusion) };
            let built = gate::call(|| graph.with_device_nodes(0, build));
            graph.built = built.map_err(|cause| timeline.device.failure(operation, cause))?;
        }
        Ok(graph)
    }

    /// Replays it on the instance that recorded it, in order with all other work on its Views.
    ///
    /// The sides of `DualView`s that it uses are brought up to date first, and those that it writes
    /// are marked as modified. If it writes one side and also uses the other, its steps run one by
    /// one and unfused, with the copies between them.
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

    /// Takes `hold`, which has the claims of all steps, and runs or queues them as one operation.
    fn replay(&self, operation: Operation<'_>, hold: &mut Hold<'_, 16>) -> Result<()> {
        match self.instance.executor() {
            Executor::Host(workers) => {
                hold.take_on_host(operation)?;
                // SAFETY: each step was checked as it was recorded, and its memory is held.
                self.steps
                    .nodes
                    .iter()
                    .try_for_each(|node| unsafe { self.run(&node.step, workers) })
            }
            Executor::Device(timeline) => {
                // SAFETY: as on the host. The records keep the memory until the work is over.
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

    /// Whether the backend's own graphs replay it, rather than one step after another.
    pub fn is_native(&self) -> bool {
        self.built.as_ref().is_some_and(|built| built.is_native())
    }

    /// The number of kernels that a replay launches. Kernels that are fused count as one.
    pub fn launches(&self) -> usize {
        match &self.built {
            Some(built) => built.launches(),
            None => {
                self.steps.nodes.iter().filter(|node| matches!(node.step, Step::Kernel(_))).count()
            }
        }
    }

    /// # Safety
    ///
    /// The step is one of this graph's, whose memory is held.
    unsafe fn run(&self, step: &Step, workers: &cpu::Workers) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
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
