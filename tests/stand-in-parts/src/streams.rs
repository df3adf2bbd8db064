//! Lazy streams, which run nothing until the host waits, so that a missing wait always reads stale
//! data. For the same reason, a graph runs each step as late as its dependencies allow.
//!
//! A stream is an in-order queue of work, as in CUDA. While a stream is being *captured*, its work
//! is recorded in a graph instead of being queued.

use std::collections::VecDeque;
use std::sync::Arc;

/// All the streams and graphs of a stand-in. Each is identified by its index.
#[derive(Default)]
pub struct Streams {
    streams: Vec<Stream>,
    graphs: Vec<Vec<Node>>,
}

/// A position in a stream, or in a graph that is being captured.
#[derive(Clone, Copy, Debug)]
pub struct Mark(Point);

#[derive(Clone, Copy, Debug)]
enum Point {
    Queued { stream: usize, steps: usize },
    Captured(Tail),
}

/// The node that a capturing stream added last, on which its next node will depend.
#[derive(Clone, Copy, Debug)]
struct Tail {
    graph: usize,
    node: usize,
}

#[derive(Default)]
struct Stream {
    queued: VecDeque<Step>,
    done: usize,
    capture: Option<Tail>,
}

type Work = Arc<dyn Fn() + Send + Sync>;

enum Step {
    Work(Work),
    WaitFor { stream: usize, steps: usize },
}

#[derive(Default)]
struct Node {
    work: Option<Work>,
    after: Vec<usize>,
}

impl Streams {
    /// Creates a stream, and returns its index.
    pub fn add(&mut self) -> usize {
        self.streams.push(Stream::default());
        self.streams.len() - 1
    }

    /// Queues a closure, or adds it to the graph if the stream is being captured.
    pub fn submit(&mut self, stream: usize, work: impl Fn() + Send + Sync + 'static) {
        match self.streams[stream].capture {
            Some(tail) => self.capture(stream, tail, Some(Arc::new(work))),
            None => self.streams[stream].queued.push_back(Step::Work(Arc::new(work))),
        }
    }

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// The two ranges must not overlap, and must stay valid until the copy has run. If the stream
    /// is being captured, they must be valid whenever the graph runs.
    pub unsafe fn copy(&mut self, stream: usize, to: *mut u8, from: *const u8, bytes: usize) {
        let to = to.expose_provenance();
        let from = from.expose_provenance();
        // SAFETY: the caller guarantees that the ranges are disjoint, and valid when this closure
        // runs.
        self.submit(stream, move || unsafe {
            (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes)
        });
    }

    /// Queues an operation that sets every byte of a range to `value`.
    ///
    /// # Safety
    ///
    /// The range must stay valid for writes until the operation has run. If the stream is being
    /// captured, the range must be valid whenever the graph runs.
    pub unsafe fn fill(&mut self, stream: usize, to: *mut u8, value: u8, bytes: usize) {
        let to = to.expose_provenance();
        // SAFETY: the caller guarantees that the range is writable when this closure runs.
        self.submit(stream, move || unsafe { (to as *mut u8).write_bytes(value, bytes) });
    }

    /// Returns the position after all the work that has been submitted to `stream`.
    pub fn mark(&self, stream: usize) -> Mark {
        Mark(
            self.streams[stream]
                .capture
                .map_or(Point::Queued { stream, steps: self.length(stream) }, Point::Captured),
        )
    }

    /// Makes the later work of the stream `waiter` wait for a position in another stream. If that
    /// position is in a capture, `waiter` joins the capture.
    pub fn wait_for(&mut self, waiter: usize, Mark(point): Mark) {
        match point {
            Point::Queued { stream, steps } => {
                self.streams[waiter].queued.push_back(Step::WaitFor { stream, steps })
            }
            Point::Captured(tail) => self.capture(waiter, tail, None),
        }
    }

    /// Returns whether all the queued work of `stream` has run.
    pub fn is_idle(&self, stream: usize) -> bool {
        self.streams[stream].queued.is_empty()
    }

    /// Runs all the queued work of `stream`, and only as much of the other streams as it waits for.
    pub fn synchronize(&mut self, stream: usize) {
        self.run(stream, self.length(stream));
    }

    /// Starts to record the work of `stream` in a new graph.
    pub fn begin_capture(&mut self, stream: usize) {
        self.streams[stream].capture = Some(Tail { graph: self.graphs.len(), node: 0 });
        self.graphs.push(vec![Node::default()]);
    }

    /// Ends a capture, and returns the index of the graph. Returns `None` if `stream` was not being
    /// captured, or has not waited for all the work of the streams that joined the capture.
    pub fn end_capture(&mut self, stream: usize) -> Option<usize> {
        let Tail { graph, node } = self.streams[stream].capture?;
        self.streams
            .iter_mut()
            .for_each(|stream| _ = stream.capture.take_if(|tail| tail.graph == graph));
        let nodes = &self.graphs[graph];
        let mut order = Vec::new();
        postorder(nodes, node, &mut order);
        let is_joined =
            (0..nodes.len()).all(|node| nodes[node].work.is_none() || order.contains(&node));
        self.graphs[graph] = order
            .into_iter()
            .map(|node| Node { work: nodes[node].work.clone(), after: Vec::new() })
            .collect();
        is_joined.then_some(graph)
    }

    /// Queues the work of a graph whose capture has ended.
    pub fn launch_graph(&mut self, graph: usize, stream: usize) {
        self.streams[stream]
            .queued
            .extend(self.graphs[graph].iter().filter_map(|node| node.work.clone()).map(Step::Work));
    }

    /// Adds a node to a graph. The node depends on the given tail and on the stream's previous
    /// node.
    fn capture(&mut self, stream: usize, Tail { graph, node }: Tail, work: Option<Work>) {
        let own =
            self.streams[stream].capture.replace(Tail { graph, node: self.graphs[graph].len() });
        let mut after: Vec<_> = own.map(|own| own.node).into_iter().chain([node]).collect();
        after.sort_unstable();
        self.graphs[graph].push(Node { work, after });
    }

    fn length(&self, stream: usize) -> usize {
        self.streams[stream].done + self.streams[stream].queued.len()
    }

    fn run(&mut self, stream: usize, steps: usize) {
        while self.streams[stream].done < steps {
            match self.streams[stream].queued.pop_front().expect("the step was submitted") {
                Step::Work(work) => work(),
                Step::WaitFor { stream, steps } => self.run(stream, steps),
            }
            self.streams[stream].done += 1;
        }
    }
}

/// Appends the dependencies of `node` to `order`, and then `node` itself. The newest dependency is
/// visited first, so that independent steps tend to run in the reverse of their recorded order.
fn postorder(nodes: &[Node], node: usize, order: &mut Vec<usize>) {
    if !order.contains(&node) {
        nodes[node].after.iter().rev().for_each(|earlier| postorder(nodes, *earlier, order));
        order.push(node);
    }
}
