//! Parallel aggregation, based on distance-2 maximal independent sets (MIS-2).
//!
//! 1. The nodes of a first set become the roots of aggregates, and their strong neighbours join
//!    them.
//! 2. A second set of roots is chosen among the unaggregated nodes that have enough unaggregated
//!    neighbours.
//! 3. Each remaining node joins the aggregate to which it is most strongly coupled, or else forms
//!    an aggregate by itself.
//!
//! Every step reads only what the previous step wrote, and ties are broken by a hash of the global
//! index. The aggregates therefore depend on neither the backend nor the number of ranks, and an
//! aggregate may span ranks.

use granum::prelude::*;

use super::strength::{STRONG, Strength};
use crate::pattern::Indices;
use crate::share::{Columns, Extension};
use crate::{Error, Partition};

/// The label, or the aggregate number, of a node that is not in an aggregate.
pub(super) const NONE: u32 = u32::MAX;

/// The final states of a node in the search for an independent set. A value between `OUT` and `IN`
/// is the random priority of an undecided node.
const OUT: u32 = 0;
const IN: u32 = u32::MAX;

/// The number of joining passes. In each pass, a node may join an aggregate through neighbours that
/// joined in the previous pass.
const JOINING_ROUNDS: usize = 3;
/// A node considers the aggregates of at most this many neighbours, which keeps the cost of a long
/// row linear in its length.
const MOST_CHOICES: u32 = 16;

pub(super) struct Aggregates<M> {
    /// The aggregate of each owned node, in the local numbering of `columns`, or [`NONE`].
    pub(super) of_node: View<u32, 1, M>,
    /// The numbering of the aggregates. An aggregate is owned by the process that owns its root.
    pub(super) columns: Columns,
}

/// The graph of mutually strong couplings, with the means to read the states of ghost nodes.
struct Nodes<E: ExecutionSpace> {
    graph: Indices<E::Memory>,
    partition: Partition,
    /// The local column index of this process's first owned node.
    first: usize,
    extension: Extension<u32, E>,
}

/// Groups the nodes into aggregates. A root of the second set must have at least
/// `fewest_neighbours` unaggregated neighbours.
pub(super) fn aggregate<E: ExecutionSpace, R: Real>(
    exec: &E,
    strength: &Strength<R, E::Memory>,
    fewest_neighbours: u32,
) -> Result<Aggregates<E::Memory>, Error> {
    let mut nodes = Nodes {
        graph: strength.columns.partition.agree(strength.mutual(exec))?,
        partition: strength.columns.partition.clone(),
        first: strength.columns.own().start,
        extension: Extension::new(exec, &strength.columns)?,
    };
    // A label is the global index of the aggregate's root.
    let mut labels = exec.new_view::<u32, 1>("labels", nodes.graph.rows())?;
    exec.fill(&mut labels, NONE)?;
    for fewest in [1, fewest_neighbours] {
        let states = nodes.independent_set(exec, &labels, fewest)?;
        labels = nodes.gather_around_roots(exec, &labels, &states)?;
    }
    for round in 1..=JOINING_ROUNDS {
        let left;
        (labels, left) = nodes.join(exec, strength, &labels, round == JOINING_ROUNDS)?;
        if left == 0 {
            break;
        }
    }
    number(exec, &nodes.partition, labels)
}

impl<E: ExecutionSpace> Nodes<E> {
    /// Finds a distance-2 maximal independent set by Luby's algorithm, and returns the state of
    /// each node. The candidates are the unlabelled nodes that have at least `fewest` unlabelled
    /// neighbours.
    ///
    /// A node enters the set if it has the highest priority within distance 2, and is excluded if a
    /// member is within distance 2. Each iteration decides the undecided node of highest priority,
    /// so the search terminates even on a nonsymmetric graph.
    fn independent_set(
        &mut self,
        exec: &E,
        labels: &ConstView<u32, 1, E::Memory>,
        fewest: u32,
    ) -> Result<View<u32, 1, E::Memory>, Error> {
        let Self { graph, partition, extension, .. } = self;
        let all = 0..graph.rows();
        let offset = partition.own_rows().start;
        let mut states = exec.new_view::<u32, 1>("states", all.len())?;
        // The highest state within distance 1 of each node. A value of `IN` or `OUT` is final.
        let mut highest = exec.new_view::<u32, 1>("highest states", all.len())?;
        let around = extension.extend(exec, labels)?;
        let start = kernel!(|i| {
            let mut free = 0u32;
            if labels[i] == NONE && graph.length(i) >= fewest {
                for entry in graph.row(i) {
                    free += u32::from(around[graph.column(entry)] == NONE);
                }
            }
            states[i] =
                if free >= fewest { scramble(offset + i).clamp(OUT + 1, IN - 1) } else { OUT };
            highest[i] = if labels[i] == NONE { OUT + 1 } else { OUT };
        });
        exec.parallel_for("independent set, start", all.clone(), start)?;
        loop {
            let around = extension.extend(exec, &states)?;
            let look = kernel!(|i| {
                if highest[i] != IN && highest[i] != OUT {
                    let mut best = states[i];
                    for entry in graph.row(i) {
                        best = best.max(around[graph.column(entry)]);
                    }
                    highest[i] = best;
                }
            });
            exec.parallel_for("independent set, look", all.clone(), look)?;
            let around = extension.extend(exec, &highest)?;
            let decide = kernel!(|i| {
                let state = states[i];
                if state == IN || state == OUT {
                    return 0;
                }
                let mut best = highest[i];
                for entry in graph.row(i) {
                    best = best.max(around[graph.column(entry)]);
                }
                states[i] = if best == state {
                    IN
                } else if best == IN {
                    OUT
                } else {
                    state
                };
                u64::from(best != state && best != IN)
            });
            let undecided =
                exec.parallel_reduce("independent set, decide", all.clone(), Sum, decide)?;
            if partition.count(undecided)? == 0 {
                return Ok(states);
            }
        }
    }

    /// Makes each member of the set a root, and copies its label to its unlabelled neighbours.
    fn gather_around_roots(
        &mut self,
        exec: &E,
        labels: &ConstView<u32, 1, E::Memory>,
        states: &ConstView<u32, 1, E::Memory>,
    ) -> Result<View<u32, 1, E::Memory>, Error> {
        let Self { graph, partition, extension, .. } = self;
        let all = 0..graph.rows();
        let offset = partition.own_rows().start;
        let mut roots = exec.new_view::<u32, 1>("roots", all.len())?;
        let choose =
            kernel!(|i| roots[i] = if states[i] == IN { (offset + i) as u32 } else { NONE });
        exec.parallel_for("choose roots", all.clone(), choose)?;

        let mut next = exec.new_view::<u32, 1>("labels", all.len())?;
        let around = extension.extend(exec, &roots)?;
        let gather = kernel!(|i| {
            let mut label = labels[i].min(roots[i]);
            if label == NONE {
                for entry in graph.row(i) {
                    label = label.min(around[graph.column(entry)]);
                }
            }
            next[i] = label;
        });
        exec.parallel_for("gather around roots", all, gather)?;
        Ok(next)
    }

    /// Runs one joining pass. Returns the new labels, and the number of nodes that found no
    /// aggregate to join. In the last pass, each such node becomes an aggregate by itself.
    fn join<R: Real>(
        &mut self,
        exec: &E,
        Strength { couplings, weights, kinds, largest, .. }: &Strength<R, E::Memory>,
        labels: &ConstView<u32, 1, E::Memory>,
        is_last: bool,
    ) -> Result<(View<u32, 1, E::Memory>, u64), Error> {
        let first = self.first;
        let offset = self.partition.own_rows().start;
        let mut next = exec.new_view::<u32, 1>("labels", labels.len())?;
        let around = self.extension.extend(exec, labels)?;
        let join = kernel!(|i| {
            let mut best = around[first + i];
            if best == NONE && largest[i] > R::ZERO {
                let label_of = |entry: usize| {
                    if kinds[entry] >= STRONG { around[couplings.column(entry)] } else { NONE }
                };
                let mut most = R::ZERO;
                let mut choices = 0u32;
                for choice in couplings.row(i) {
                    let label = label_of(choice);
                    if label == NONE || label == best || choices == MOST_CHOICES {
                        continue;
                    }
                    choices += 1;
                    let mut sum = R::ZERO;
                    for entry in couplings.row(i) {
                        if label_of(entry) == label {
                            sum += weights[entry];
                        }
                    }
                    if sum > most
                        || sum == most && scramble(i + offset + label as usize).is_multiple_of(2)
                    {
                        (best, most) = (label, sum);
                    }
                }
            }
            let is_left = best == NONE && largest[i] > R::ZERO;
            next[i] = if is_left && is_last { (offset + i) as u32 } else { best };
            u64::from(is_left)
        });
        let left = exec.parallel_reduce("join aggregates", 0..labels.len(), Sum, join)?;
        Ok((next, self.partition.count(left)?))
    }
}

/// Numbers the aggregates in the order of their roots.
fn number<E: ExecutionSpace>(
    exec: &E,
    nodes: &Partition,
    mut labels: View<u32, 1, E::Memory>,
) -> Result<Aggregates<E::Memory>, Error> {
    let all = 0..labels.len();
    let offset = nodes.own_rows().start;
    let is_root = kernel!(|i: usize| u32::from(labels[i] as usize == offset + i));
    let count = exec.parallel_reduce("count roots", all.clone(), Sum, is_root)?;
    let aggregates = nodes.with_rows(count as usize)?;
    let first = aggregates.own_rows().start as u32;
    let mut numbers = exec.new_view::<u32, 1>("numbers of roots", all.len())?;
    let assign = kernel!(|i, before, _is_root| numbers[i] = first + before);
    exec.parallel_scan("number roots", all.clone(), Sum, is_root, assign)?;

    let numbers = Columns::localize(exec, nodes, &mut labels)?.extend(exec, &numbers)?;
    let look_up = kernel!(|i| {
        if labels[i] != NONE {
            labels[i] = numbers[labels[i]];
        }
    });
    exec.parallel_for("number aggregates", all, look_up)?;
    let columns = Columns::localize(exec, &aggregates, &mut labels)?;
    Ok(Aggregates { of_node: labels, columns })
}

/// A bijective hash of 32-bit integers, which serves as a reproducible random number.
#[device]
pub(super) fn scramble(index: usize) -> u32 {
    let mixed = (index as u32).wrapping_add(1).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b);
    let mixed = (mixed ^ (mixed >> 13)).wrapping_mul(0xc2b2_ae35);
    mixed ^ (mixed >> 16)
}
