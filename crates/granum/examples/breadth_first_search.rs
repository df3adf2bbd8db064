//! Level-synchronous breadth-first search, with one launch for each level. An atomic `Bitset`
//! decides which work item is the first to reach a vertex, and that item appends the vertex to the
//! next frontier, which is an `AppendList`.

mod support;

use std::collections::VecDeque;

use granum::algorithms::Random;
use granum::prelude::*;
use granum::{AppendList, Bitset};

const UNREACHED: u32 = u32::MAX;

/// A graph in compressed sparse row (CSR) format. The edges of vertex `v` lead to
/// `targets[starts[v]..starts[v + 1]]`.
struct Edges<M: MemorySpace> {
    starts: View<usize, 1, M>,
    targets: View<usize, 1, M>,
}

/// Returns the length of the shortest path from `source` to each vertex, or `UNREACHED`.
fn search<E: ExecutionSpace>(
    exec: &E,
    edges: &Edges<E::Memory>,
    source: usize,
) -> Result<View<u32, 1, E::Memory>> {
    let vertices = edges.starts.len() - 1;
    let mut distances = exec.new_view("distances", vertices)?;
    exec.fill(&mut distances, UNREACHED)?;
    let mut visited = Bitset::new(exec, "visited", vertices)?;
    let mut current = AppendList::new(exec, "frontier", vertices)?;
    let mut next = AppendList::new(exec, "next frontier", vertices)?;

    let seen = visited.atomic();
    let distance = distances.shared();
    let first = current.appender();
    let start = kernel!(|_| {
        seen.set(source);
        distance[source] = 0;
        first.push(source);
    });
    exec.parallel_for("start", 0..1, start)?;

    for level in 1u32.. {
        let frontier = current.view()?;
        if frontier.is_empty() {
            break;
        }
        next.clear(exec)?;
        let reached = next.appender();
        let expand = kernel!(|i| {
            let vertex = frontier[i];
            for edge in edges.starts[vertex]..edges.starts[vertex + 1] {
                let target = edges.targets[edge];
                if !seen.set(target) {
                    distance[target] = level;
                    reached.push(target);
                }
            }
        });
        exec.parallel_for("expand", 0..frontier.len(), expand)?;
        std::mem::swap(&mut current, &mut next);
    }
    Ok(distances)
}

/// The reference result, from the sequential search with a queue.
fn reference(neighbours: &[Vec<usize>], source: usize) -> Vec<u32> {
    let mut distances = vec![UNREACHED; neighbours.len()];
    distances[source] = 0;
    let mut queue = VecDeque::from([source]);
    while let Some(vertex) = queue.pop_front() {
        for &target in &neighbours[vertex] {
            if distances[target] == UNREACHED {
                distances[target] = distances[vertex] + 1;
                queue.push_back(target);
            }
        }
    }
    distances
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const VERTICES: u64 = 20_000;

    // A directed graph with one to four random edges from each vertex. It is sparse enough that
    // some vertices are unreachable.
    let random_edges = |vertex| {
        let mut random = Random::new(1, vertex);
        (0..=random.below(4)).map(|_| random.below(VERTICES) as usize).collect()
    };
    let neighbours: Vec<Vec<usize>> = (0..VERTICES).map(random_edges).collect();
    let mut starts = vec![0];
    for targets in &neighbours {
        starts.push(starts[starts.len() - 1] + targets.len());
    }
    let edges = Edges {
        starts: exec.view_from_slice("starts", &starts)?,
        targets: exec.view_from_slice("targets", &neighbours.concat())?,
    };

    let mut distances = search(exec, &edges, 0)?.to_vec()?;
    assert_eq!(distances, reference(&neighbours, 0));
    distances.retain(|&distance| distance != UNREACHED);
    let depth = distances.iter().max().unwrap_or(&0);
    println!("{} of {VERTICES} vertices lie within {depth} edges of the first", distances.len());
    Ok(())
}

support::main!(run);
