//! Streams that run nothing until someone waits, so that a missing wait always reads stale data.
//! Their graphs run each step as late as its dependencies allow, for the same reason.

use std::collections::VecDeque;
use std::sync::Arc;

/// All the streams and graphs, by number.
#[derive(Default)]
pub struct Streams {
    streams: Vec<Stream>,
    graphs: Vec<Vec<Node>>,
}

/// A point in a stream, or in a graph that is being captured.
#[derive(Clone, Copy, Debug)]
pub struct Mark(Point);

#[derive(Clone, Copy, Debug)]
enum Point {
    Queued { stream: usize, steps: usize },
    Captured(Tail),
}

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
    /// Makes a stream, and gives its number.
    pub fn add(&mut self) -> usize {
        self.streams.push(Stream::default());
        self.streams.len() - 1
    }

    /// Queues any work.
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
    /// Both ranges are distinct, and valid until the copy is over.
    pub unsafe fn copy(&mut self, stream: usize, to: *mut u8, from: *const u8, bytes: usize) {
        let to = to.expose_provenance();
        let from = from.expose_provenance();
        // SAFETY: the ranges are the caller's promise.
        self.submit(stream, move || unsafe {
            (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes)
        });
    }

    /// Queues the setting of every byte to `value`.
    ///
    /// # Safety
    ///
    /// The range is valid until that is over.
    pub unsafe fn fill(&mut self, stream: usize, to: *mut u8, value: u8, bytes: usize) {
        let to = to.expose_provenance();
        // SAFETY: the range is the caller's promise.
        self.submit(stream, move || unsafe { (to as *mut u8).write_bytes(value, bytes) });
    }

    /// The point after all that is now in a stream.
    pub fn mark(&self, stream: usize) -> Mark {
        Mark(
            self.streams[stream]
                .capture
                .map_or(Point::Queued { stream, steps: self.length(stream) }, Point::Captured),
        )
    }

    /// Makes a stream's later work wait for a point in another, and join its capture.
    pub fn wait_for(&mut self, waiter: usize, Mark(point): Mark) {
        match point {
            Point::Queued { stream, steps } => {
                self.streams[waiter].queued.push_back(Step::WaitFor { stream, steps })
            }
            Point::Captured(tail) => self.capture(waiter, tail, None),
        }
    }

    /// Whether a stream has run dry.
    pub fn is_idle(&self, stream: usize) -> bool {
        self.streams[stream].queued.is_empty()
    }

    /// Runs all that is in a stream, and no more of the others than it waits for.
    pub fn synchronize(&mut self, stream: usize) {
        self.run(stream, self.length(stream));
    }

    /// Makes a stream's work go into a new graph.
    pub fn begin_capture(&mut self, stream: usize) {
        self.streams[stream].capture = Some(Tail { graph: self.graphs.len(), node: 0 });
        self.graphs.push(vec![Node::default()]);
    }

    /// Gives the graph's number, unless the stream was not capturing or has not waited for all of it.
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

    /// Queues the work of a finished graph.
    pub fn launch_graph(&mut self, graph: usize, stream: usize) {
        self.streams[stream]
            .queued
            .extend(self.graphs[graph].iter().filter_map(|node| node.work.clone()).map(Step::Work));
    }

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

fn postorder(nodes: &[Node], node: usize, order: &mut Vec<usize>) {
    if !order.contains(&node) {
        nodes[node].after.iter().rev().for_each(|earlier| postorder(nodes, *earlier, order));
        order.push(node);
    }
}
