//! Makes a recorded graph ready to replay: compiles its kernels, fuses neighbours, and hands the
//! steps to the runtime's own graphs if it has any.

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

/// The most steps of a runtime's own graph. CUDA 13 takes about 9 kB of the host's memory for each
/// of its nodes, so a longer graph is replayed launch by launch.
const MOST_NATIVE_STEPS: usize = 1 << 14;

/// One step of a replay, and the positions of the earlier ones that it must follow.
struct Node<D: Driver> {
    step: Step<D>,
    after: Vec<usize>,
}

enum Step<D: Driver> {
    Kernel(Box<Packed<D>>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

/// A launch with its arguments.
struct Packed<D: Driver> {
    ready: Ready<D>,
    /// The words after the header. An `Arguments` has room for a kilobyte, which a graph cannot spare.
    words: Box<[u64]>,
}

/// The recorded steps of a graph, with the version of each kernel and the groups that are fused.
struct Fused<'a, D: Driver> {
    queue: &'static DriverQueue<D>,
    recorded: &'a [GraphNode<'a>],
    versions: Vec<Option<&'static Compiled<D>>>,
    groups: Vec<Group<'a, D>>,
}

/// What does the work of some consecutive steps of a recording.
enum Work<'a, D: Driver> {
    Kernel(&'static Compiled<D>, &'a Launch<'a>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

/// # Safety
///
/// As for [`Queue::build_graph`](space_core::backend::Queue::build_graph).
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
    // SAFETY: the caller's promise is passed on.
    unsafe {
        Ok(Some(match fused.is_tuning()? {
            true => Box::new(TunedGraph::new(&fused, nodes, fusion)?),
            false => fused.graph(nodes)?,
        }))
    }
}

impl<'a, D: Driver> Fused<'a, D> {
    /// Kernels are compiled now on every backend, so that a replay is never slow and never fails for that.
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
            groups.retain(|group| queue.device.fused.get(queue.device, group).is_ok());
        }
        Ok(Self { queue, recorded, versions, groups })
    }

    /// Whether the runtime has graphs, and one of them can hold these steps.
    fn is_native(&self) -> bool {
        let is_pageable = |node: &GraphNode<'_>| matches!(node.step, GraphStep::Copy { to, from, .. } if [to.1, from.1].contains(&MemoryKind::Host));
        D::GRAPH_BRANCHES > 0
            && (1..=MOST_NATIVE_STEPS).contains(&self.recorded.len())
            && !self.recorded.iter().any(is_pageable)
            && self.versions.iter().flatten().all(|version| version.passing == Passing::Parameters)
    }

    /// Calls `visit` with each piece of work in order, and the positions of the steps that it does.
    fn each(
        &self,
        mut visit: impl FnMut(Range<usize>, Work<'_, D>) -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let device = self.queue.device;
        let mut groups = self.groups.iter().peekable();
        let mut position = 0;
        while let Some(node) = self.recorded.get(position) {
            if let Some(group) = groups.next_if(|group| group.steps().start == position) {
                let compiled = device.fused.get(device, group)?;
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

    /// The steps of a replay. Each kernel is admitted, with the best program that it has now.
    fn nodes(&self) -> Result<Vec<Node<D>>, RuntimeError> {
        let mut nodes = Vec::new();
        // For each recorded step, the position of the node that does its work.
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
        let header = Arguments::new().words().len();
        Ok(Box::new(Packed { ready, words: arguments.words()[header..].into() }))
    }

    /// Whether the tuner wants further launches of any of its kernels.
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

    /// # Safety
    ///
    /// As for [`build`], and the nodes are its own.
    unsafe fn graph(&self, mut nodes: Vec<Node<D>>) -> Result<Box<dyn DeviceGraph>, RuntimeError> {
        Ok(if self.is_native() {
            // SAFETY: the caller's promise is passed on. A fused kernel has its arguments as parameters.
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
        let mut arguments = Arguments::new();
        arguments.extend(self.words.iter().copied());
        arguments
    }
}

impl<D: Driver> Node<D> {
    fn kernel(&self) -> Option<&Ready<D>> {
        if let Step::Kernel(kernel) = &self.step { Some(&kernel.ready) } else { None }
    }
}

/// The number of kernels among the nodes.
fn launches<D: Driver>(nodes: &[Node<D>]) -> usize {
    nodes.iter().filter_map(Node::kernel).count()
}

/// Whether any kernel among the nodes may fail or print.
fn reports<D: Driver>(nodes: &[Node<D>]) -> bool {
    nodes.iter().filter_map(Node::kernel).any(|ready| ready.program.outcomes.is_some())
}
