//! Makes a recorded graph ready to replay: compiles its kernels, fuses neighbours, and hands the
//! steps to the runtime's own graphs if it has any.

mod native;
mod sequence;

use granum_codegen::Arguments;
use space_core::backend::{DeviceGraph, Fusion, GraphNode, GraphStep, Launch};

use self::native::NativeGraph;
use self::sequence::Sequence;
use crate::fusion::Group;
use crate::queue::{DriverQueue, Ready};
use crate::version::Compiled;
use crate::{Driver, MemoryKind, RuntimeError};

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
    arguments: Arguments,
}

/// # Safety
///
/// As for [`Queue::build_graph`](space_core::backend::Queue::build_graph).
pub(crate) unsafe fn build<D: Driver>(
    queue: &'static DriverQueue<D>,
    recorded: &[GraphNode<'_>],
    fusion: Fusion,
) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
    // Kernels are compiled now on every backend, so that a replay is never slow and never fails for that.
    let nodes = recorded.iter().map(|node| Node::compile(queue, node));
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
    let groups = match fusion {
        Fusion::On => Group::find(
            recorded
                .iter()
                .zip(&nodes)
                .map(|(recorded, node)| Some((launch_of(recorded)?, node.kernel()?.compiled))),
        ),
        Fusion::Off => Vec::new(),
    };
    let is_native = native::can_capture(&nodes);
    if !is_native && groups.is_empty() {
        return Ok(None);
    }
    let mut nodes = admit(queue, recorded, nodes, &groups)?;
    Ok(Some(if is_native {
        // SAFETY: the caller's promise is passed on. A fused kernel has its arguments as parameters.
        Box::new(unsafe { NativeGraph::new(queue, &mut nodes) }?)
    } else {
        Box::new(Sequence::new(queue, nodes))
    }))
}

/// Puts one node in the place of each group's nodes, and admits every kernel that is left.
fn admit<D: Driver>(
    queue: &'static DriverQueue<D>,
    recorded: &[GraphNode<'_>],
    nodes: Vec<Node<D>>,
    groups: &[Group<'_, D>],
) -> Result<Vec<Node<D>>, RuntimeError> {
    let mut groups = groups.iter().peekable();
    let mut kept = Vec::new();
    // For each recorded node, the position of the node that does its work.
    let mut places = Vec::new();
    let mut after = Vec::new();
    for (position, Node { mut step, after: awaited }) in nodes.into_iter().enumerate() {
        let place = kept.len();
        places.push(place);
        after.extend(awaited.iter().map(|node| places[*node]).filter(|other| *other != place));
        if let Some(group) = groups.next_if(|group| group.steps().end == position + 1) {
            let compiled = queue.device.fused.get(queue.device, group)?;
            let packed = group.with_launch(|launch| Packed::fused(queue, compiled, launch))?;
            step = Step::Kernel(Box::new(packed));
        } else if groups.peek().is_some_and(|group| group.steps().contains(&position)) {
            continue;
        } else if let (Step::Kernel(kernel), Some(launch)) =
            (&mut step, launch_of(&recorded[position]))
        {
            queue.admit(&mut queue.state.lock(), &mut kernel.ready, launch, true)?;
        }
        after.sort_unstable();
        after.dedup();
        kept.push(Node { step, after: std::mem::take(&mut after) });
    }
    Ok(kept)
}

fn launch_of<'a>(node: &'a GraphNode<'a>) -> Option<&'a Launch<'a>> {
    if let GraphStep::Launch(launch) = &node.step { Some(launch) } else { None }
}

impl<D: Driver> Node<D> {
    fn compile(queue: &'static DriverQueue<D>, node: &GraphNode<'_>) -> Result<Self, RuntimeError> {
        let step = match node.step {
            GraphStep::Launch(ref launch) => {
                let mut arguments = Arguments::new();
                let ready = queue.compile(launch, &mut arguments)?;
                Step::Kernel(Box::new(Packed { ready, arguments }))
            }
            GraphStep::Copy { to, from, bytes } => Step::Copy { to, from, bytes },
            GraphStep::Zero { to, bytes } => Step::Zero { to, bytes },
        };
        Ok(Self { step, after: node.after.to_vec() })
    }

    fn kernel(&self) -> Option<&Ready<D>> {
        if let Step::Kernel(kernel) = &self.step { Some(&kernel.ready) } else { None }
    }
}

impl<D: Driver> Packed<D> {
    /// The admitted launch of a fused kernel. It is never timed, so it runs its first program.
    fn fused(
        queue: &'static DriverQueue<D>,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
    ) -> Result<Self, RuntimeError> {
        let mut arguments = Arguments::new();
        crate::work::pack_captures(launch, &mut arguments);
        let mut ready = queue.ready(compiled, &compiled.first, launch, &mut arguments)?;
        queue.admit(&mut queue.state.lock(), &mut ready, launch, true)?;
        Ok(Self { ready, arguments })
    }
}

/// The number of kernels among the nodes.
fn launches<D: Driver>(nodes: &[Node<D>]) -> usize {
    nodes.iter().filter_map(Node::kernel).count()
}

/// Whether any kernel among the nodes may fail or print.
fn reports<D: Driver>(nodes: &[Node<D>]) -> bool {
    nodes.iter().filter_map(Node::kernel).any(|ready| ready.compiled.outcomes.is_some())
}
