//! Prepares a recorded graph for replay. It compiles the graph's kernels, fuses neighbouring
//! kernels, and builds one of three kinds of graph:
//!
//! - A [`NativeGraph`] is the runtime's own graph, such as a CUDA graph.
//! - A [`Sequence`] submits its steps one by one. It is used if kernels are fused but no native
//!   graph can hold the steps.
//! - A [`TunedGraph`] wraps either of those while its kernels are still being tuned.

mod native;
mod sequence;
mod tuned;

use std::ops::Range;

use granum_codegen::{Arguments, Passing};
use space_core::backend::{DeviceGraph, Fusion, GraphNode, GraphStep, Launch};

use self::native::NativeGraph;
use self::sequence::Sequence;
use self::tuned::TunedGraph;
use crate::fusion::Group;
use crate::queue::{DriverQueue, Ready};
use crate::version::Compiled;
use crate::{Driver, MemoryKind, RuntimeError, tuner, work};

/// The largest number of steps in a native graph. CUDA 13 uses about 9 kB of host memory for each
/// node, so a longer graph is replayed launch by launch.
const MOST_NATIVE_STEPS: usize = 1 << 14;

/// One step of a replay, with the positions of the earlier nodes that it must follow.
struct Node<D: Driver> {
    step: Step<D>,
    after: Vec<usize>,
}

enum Step<D: Driver> {
    Kernel(Box<Packed<D>>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

/// A launch with its packed arguments.
struct Packed<D: Driver> {
    ready: Ready<D>,
    /// The arguments after the header. An `Arguments` reserves a kilobyte, which is too much to
    /// keep for every step of a graph.
    words: Box<[u64]>,
}

/// The recorded steps of a graph, with the version of each kernel and the groups of steps to fuse.
struct Fused<'a, D: Driver> {
    queue: &'static DriverQueue<D>,
    recorded: &'a [GraphNode<'a>],
    versions: Vec<Option<&'static Compiled<D>>>,
    groups: Vec<Group<'a, D>>,
}

/// The operation that performs one recorded step, or several consecutive steps that are fused.
enum Work<'a, D: Driver> {
    Kernel(&'static Compiled<D>, &'a Launch<'a>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

/// Builds the graph for a recording. Returns `None` if neither a native graph nor fusion applies,
/// in which case `space-core` submits the steps itself.
///
/// # Safety
///
/// Whenever the graph is launched, each recorded step must meet the conditions of `Queue::launch`,
/// `Queue::copy` or `Queue::zero`. In particular, its memory must stay valid until it has finished.
pub(crate) unsafe fn build<D: Driver>(
    queue: &'static DriverQueue<D>,
    recorded: &[GraphNode<'_>],
    fusion: Fusion,
) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
    let fused = Fused::new(queue, recorded, fusion)?;
    if !fused.is_native() && fused.groups.is_empty() {
        return Ok(None);
    }
    let nodes = fused.nodes()?;
    // SAFETY: `nodes` comes from `fused`, and the caller guarantees that the recorded steps are
    // valid whenever the graph is launched.
    unsafe {
        Ok(Some(match fused.is_tuning()? {
            true => Box::new(TunedGraph::new(&fused, nodes, fusion)?),
            false => fused.graph(nodes)?,
        }))
    }
}

impl<'a, D: Driver> Fused<'a, D> {
    /// Compiles the recorded kernels, and finds the groups to fuse. Every backend compiles at this
    /// point, so that a replay never waits for the compiler or fails to compile.
    fn new(
        queue: &'static DriverQueue<D>,
        recorded: &'a [GraphNode<'a>],
        fusion: Fusion,
    ) -> Result<Self, RuntimeError> {
        let version = |launch| queue.version(launch, &mut Arguments::new());
        let launches = || recorded.iter().map(launch_of);
        let versions = launches().map(|launch| launch.map(version).transpose());
        let versions = versions.collect::<Result<Vec<_>, _>>()?;
        let mut groups = match fusion {
            Fusion::On => {
                Group::find(launches().zip(&versions).map(|(one, other)| one.zip(*other)))
            }
            Fusion::Off => Vec::new(),
        };
        // If a pack lacks a fused kernel and it cannot be compiled, its parts run one by one.
        if queue.device.kernels.loader.store.is_reading() {
            groups.retain(|group| queue.device.fused_kernel(group).is_ok());
        }
        Ok(Self { queue, recorded, versions, groups })
    }

    /// Returns whether the runtime has graphs, and a native graph can hold these steps.
    fn is_native(&self) -> bool {
        let is_pageable = |node: &GraphNode<'_>| matches!(node.step, GraphStep::Copy { to, from, .. } if [to.1, from.1].contains(&MemoryKind::Host));
        D::GRAPH_BRANCHES > 0
            && (1..=MOST_NATIVE_STEPS).contains(&self.recorded.len())
            && !self.recorded.iter().any(is_pageable)
            && self.versions.iter().flatten().all(|version| version.passing == Passing::Parameters)
    }

    /// Calls `visit` for each operation in order, with the positions of the recorded steps that it
    /// performs.
    fn each(
        &self,
        mut visit: impl FnMut(Range<usize>, Work<'_, D>) -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let device = self.queue.device;
        let mut groups = self.groups.iter().peekable();
        let mut position = 0;
        while let Some(node) = self.recorded.get(position) {
            if let Some(group) = groups.next_if(|group| group.steps().start == position) {
                let compiled = device.fused_kernel(group)?;
                group.with_launch(|launch| visit(group.steps(), Work::Kernel(compiled, launch)))?;
                position = group.steps().end;
                continue;
            }
            let work = match node.step {
                GraphStep::Launch(ref launch) => {
                    Work::Kernel(self.versions[position].expect("a kernel has a version"), launch)
                }
                GraphStep::Copy { to, from, bytes } => Work::Copy { to, from, bytes },
                GraphStep::Zero { to, bytes } => Work::Zero { to, bytes },
            };
            visit(position..position + 1, work)?;
            position += 1;
        }
        Ok(())
    }

    /// Returns the nodes of a replay. Each kernel is admitted to the queue, and uses the best
    /// program that the tuner has found so far.
    fn nodes(&self) -> Result<Vec<Node<D>>, RuntimeError> {
        let mut nodes = Vec::new();
        // For each recorded step, the position of the node that performs it.
        let mut places = Vec::new();
        self.each(|steps, work| {
            let awaited = self.recorded[steps.clone()].iter().flat_map(|node| node.after);
            let mut after: Vec<_> = awaited.filter_map(|step| places.get(*step).copied()).collect();
            after.sort_unstable();
            after.dedup();
            places.resize(steps.end, nodes.len());
            let step = match work {
                Work::Kernel(compiled, launch) => Step::Kernel(self.pack(compiled, launch)?),
                Work::Copy { to, from, bytes } => Step::Copy { to, from, bytes },
                Work::Zero { to, bytes } => Step::Zero { to, bytes },
            };
            nodes.push(Node { step, after });
            Ok(())
        })?;
        Ok(nodes)
    }

    fn pack(
        &self,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
    ) -> Result<Box<Packed<D>>, RuntimeError> {
        let queue = self.queue;
        let mut arguments = Arguments::new();
        work::pack_captures(launch, &mut arguments);
        let (program, _) = tuner::choose(queue.device, compiled, launch, None)?;
        let mut ready = queue.ready(compiled, program, launch, &mut arguments)?;
        queue.admit(&mut queue.state.lock(), &mut ready, launch, true)?;
        Ok(Box::new(Packed { ready, words: arguments.body().into() }))
    }

    /// Returns whether the tuner needs further launches of any of the graph's kernels.
    fn is_tuning(&self) -> Result<bool, RuntimeError> {
        let mut is_tuning = false;
        self.each(|_, work| {
            if let Work::Kernel(compiled, launch) = work {
                is_tuning |= tuner::is_active(self.queue.device, compiled, launch);
            }
            Ok(())
        })?;
        Ok(is_tuning)
    }

    /// Builds a native graph if possible, and a sequence otherwise.
    ///
    /// # Safety
    ///
    /// `nodes` must come from [`self.nodes()`](Self::nodes). Whenever the graph is launched, each
    /// recorded step must meet the conditions of `Queue::launch`, `Queue::copy` or `Queue::zero`.
    unsafe fn graph(&self, mut nodes: Vec<Node<D>>) -> Result<Box<dyn DeviceGraph>, RuntimeError> {
        Ok(if self.is_native() {
            // SAFETY: the caller guarantees that the steps are valid at each launch and that they
            // come from `nodes`, which admits the kernels. `is_native` has checked the copies and
            // how the recorded kernels take their arguments, and a fused kernel always takes them
            // as parameters.
            Box::new(unsafe { NativeGraph::new(self.queue, &mut nodes) }?)
        } else {
            Box::new(Sequence::new(self.queue, nodes))
        })
    }
}

fn launch_of<'a>(node: &'a GraphNode<'a>) -> Option<&'a Launch<'a>> {
    if let GraphStep::Launch(launch) = &node.step { Some(launch) } else { None }
}

impl<D: Driver> Packed<D> {
    fn arguments(&self) -> Arguments {
        Arguments::with_body(&self.words)
    }
}

impl<D: Driver> Node<D> {
    fn kernel(&self) -> Option<&Ready<D>> {
        if let Step::Kernel(kernel) = &self.step { Some(&kernel.ready) } else { None }
    }
}

/// Counts the kernels among the nodes.
fn launches<D: Driver>(nodes: &[Node<D>]) -> usize {
    nodes.iter().filter_map(Node::kernel).count()
}

/// Returns whether any kernel among the nodes may fail or print.
fn reports<D: Driver>(nodes: &[Node<D>]) -> bool {
    nodes.iter().filter_map(Node::kernel).any(|ready| ready.program.outcomes.is_some())
}
