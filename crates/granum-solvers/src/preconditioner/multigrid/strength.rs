//! Strength of connection: finds the couplings between nodes along which the smooth error varies
//! slowly.
//!
//! With one unknown for each node, the weight of a coupling is its negated matrix entry, so an
//! entry with the sign of the diagonal is never strong. With several unknowns, the weight is the
//! Frobenius norm of the coupling's block. A coupling is strong for a node if its weight is at
//! least a threshold times that node's largest weight. Aggregates grow along the couplings that are
//! strong for both of their nodes, so they do not cross a jump in the coefficients.

use granum::prelude::*;

use super::candidates::Candidates;
use crate::pattern::{Indices, starts_of_rows};
use crate::share::{Columns, Operands, Share};
use crate::{CsrMatrix, Error, Field};

/// A node whose positive weights sum to at most this fraction of its diagonal is not aggregated.
/// Such a node is so diagonally dominant that it is left to the smoother.
const DOMINANCE: f64 = 0.2;

/// The strength classes, or *kinds*, of an entry. `IGNORED` marks the diagonal, and any coupling of
/// a node that is left to the smoother. `STRONG` means strong for the node of the row only, and
/// `MUTUAL` means strong for both nodes.
pub(super) const IGNORED: u8 = 0;
pub(super) const WEAK: u8 = 1;
pub(super) const STRONG: u8 = 2;
const MUTUAL: u8 = 3;

/// The weighted graph of the nodes that this process owns.
pub(super) struct Strength<R, M: MemorySpace> {
    pub(super) columns: Columns,
    pub(super) couplings: Indices<M>,
    pub(super) weights: View<R, 1, M>,
    /// The strength class of each coupling. Test for a strong coupling with `>= STRONG`, which
    /// includes mutually strong couplings.
    pub(super) kinds: View<u8, 1, M>,
    /// The largest weight of each node, or zero if the node is left to the smoother.
    pub(super) largest: View<R, 1, M>,
    /// The sum of a node's negative weights as a fraction of its diagonal, averaged over all nodes.
    pub(super) wrong_signs: f64,
}

pub(super) fn strength<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    diagonal: &ConstView<T, 1, E::Memory>,
    candidates: &Candidates<T, E::Memory>,
    threshold: f64,
) -> Result<Strength<T::Real, E::Memory>, Error> {
    let (columns, couplings, weights) = match candidates {
        Candidates::Scalar(vector) => {
            let weights = signed_weights(exec, a, diagonal, vector.as_ref())?;
            (a.columns.clone(), a.matrix.pattern().indices(), weights)
        }
        Candidates::Blocks { size, .. } => {
            let nodes = squared_block_norms(exec, a, diagonal, *size)?;
            let squares = nodes.matrix.values();
            let mut weights = exec.new_view::<T::Real, 1>("weights", squares.len())?;
            let root = kernel!(|k| weights[k] = squares[k].real().sqrt());
            exec.parallel_for("block norms", 0..squares.len(), root)?;
            (nodes.columns.clone(), nodes.matrix.pattern().indices(), weights)
        }
    };
    let nodes = couplings.rows();
    let first = columns.own().start;

    let dominance: T::Real = DOMINANCE.cast();
    let mut largest = exec.new_view::<T::Real, 1>("largest weights", nodes)?;
    let survey = kernel!(|node| {
        let mut own = T::Real::ZERO;
        let mut most = T::Real::ZERO;
        let mut positive = T::Real::ZERO;
        let mut negative = T::Real::ZERO;
        for entry in couplings.row(node) {
            let weight = weights[entry];
            if couplings.column(entry) == first + node {
                own = weight.abs();
            } else {
                most = most.max(weight);
                positive += weight.max(T::Real::ZERO);
                negative -= weight.min(T::Real::ZERO);
            }
        }
        let is_coupled = positive > dominance * own;
        largest[node] = if is_coupled { most } else { T::Real::ZERO };
        // The fractions are summed as integer thousandths, so the sum does not depend on the order,
        // and every backend reaches the same decision.
        (if is_coupled { (negative / own).min(T::Real::ONE) } else { T::Real::ZERO }
            * 1000.cast::<T::Real>())
        .cast::<u64>()
    });
    let wrong = exec.parallel_reduce("largest weights", 0..nodes, Sum, survey)?;
    let total = columns.partition.total_rows() as f64;
    let wrong_signs = columns.partition.count(wrong)? as f64 / 1000.0 / total;

    let threshold: T::Real = threshold.cast();
    let of_column = columns.extend(exec, &largest)?;
    let mut kinds = exec.new_view::<u8, 1>("kinds of couplings", weights.len())?;
    let out = kinds.shared();
    let classify = kernel!(|node| {
        let own = of_column[first + node];
        for entry in couplings.row(node) {
            let column = couplings.column(entry);
            let weight = weights[entry];
            let other = of_column[column];
            let counts = column != first + node && own.min(other) > T::Real::ZERO;
            let is_strong = weight > T::Real::ZERO && weight >= threshold * own;
            let is_mutual = is_strong && weight >= threshold * other;
            out[entry] = if counts { WEAK + is_strong as u8 + is_mutual as u8 } else { IGNORED };
        }
    });
    exec.parallel_for("strength", 0..nodes, classify)?;
    Ok(Strength { columns, couplings, weights, kinds, largest, wrong_signs })
}

impl<R: Real, M: MemorySpace> Strength<R, M> {
    /// Returns the graph of the couplings that are strong for both nodes.
    pub(super) fn mutual<E: ExecutionSpace<Memory = M>>(
        &self,
        exec: &E,
    ) -> Result<Indices<M>, Error> {
        mutual(exec, &self.couplings, &self.kinds)
    }
}

fn mutual<E: ExecutionSpace>(
    exec: &E,
    couplings: &Indices<E::Memory>,
    kinds: &ConstView<u8, 1, E::Memory>,
) -> Result<Indices<E::Memory>, Error> {
    let nodes = 0..couplings.rows();
    let mut lengths = exec.new_view::<u32, 1>("row lengths", nodes.len())?;
    let count = kernel!(|node| {
        lengths[node] =
            couplings.row(node).into_iter().map(|k| u32::from(kinds[k] == MUTUAL)).sum();
    });
    exec.parallel_for("strong graph, lengths", nodes.clone(), count)?;
    let (starts, entries) = starts_of_rows(exec, &lengths)?;
    let mut columns = exec.new_view::<u32, 1>("strong neighbours", entries)?;
    let out = columns.shared();
    let copy = kernel!(|node| {
        let mut place = starts[node];
        for entry in couplings.row(node) {
            if kinds[entry] == MUTUAL {
                out[place] = couplings.columns[entry];
                place += 1;
            }
        }
    });
    exec.parallel_for("strong graph", nodes, copy)?;
    Ok(Indices::new(starts, columns))
}

/// Returns the negated entries of the matrix, after a scaling that turns `vector` into all ones and
/// makes the diagonal positive.
fn signed_weights<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    diagonal: &ConstView<T, 1, E::Memory>,
    vector: Option<&ConstView<T, 1, E::Memory>>,
) -> Result<View<T::Real, 1, E::Memory>, Error> {
    let indices = a.matrix.pattern().indices();
    let values = a.matrix.values();
    let first = a.columns.own().start;
    let vector = super::candidates::ScalarVector::extended(exec, &a.columns, vector)?;
    let mut weights = exec.new_view::<T::Real, 1>("weights", values.len())?;
    let out = weights.shared();
    let weigh = kernel!(|row| {
        let left = (vector.at(first + row) * phase(diagonal[row])).conjugate();
        for entry in indices.row(row) {
            out[entry] = -(left * values[entry] * vector.at(indices.column(entry))).real();
        }
    });
    exec.parallel_for("weights", 0..indices.rows(), weigh)?;
    Ok(weights)
}

/// Returns `value` divided by its magnitude, or zero if `value` is zero.
#[device]
pub(super) fn phase<T: Field>(value: T) -> T {
    if value.vanishes() { value } else { value.divided_by(value.magnitude()) }
}

/// Returns the node-by-node matrix of squared Frobenius norms, up to a common scale. It is the
/// product `Zᵀ |A|² Z`, where `|A|²` is squared elementwise, and row `i` of `Z` has a one in the
/// column of the node that unknown `i` belongs to.
fn squared_block_norms<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    diagonal: &ConstView<T, 1, E::Memory>,
    size: usize,
) -> Result<Share<T, E::Memory>, Error> {
    let rows = diagonal.len();
    let partition = &a.columns.partition;
    let magnitude = kernel!(|i| diagonal[i].magnitude());
    let largest = exec.parallel_reduce("largest diagonal", 0..rows, Max, magnitude)?;
    let unit: T::Real = partition.max(largest.cast::<f64>().max(0.0))?.cast();
    let values = a.matrix.values();
    let mut squares = exec.new_view::<T, 1>("squares", values.len())?;
    let square =
        kernel!(|k| squares[k] = T::from_real(values[k].divided_by(unit).squared_magnitude()));
    exec.parallel_for("squares", 0..values.len(), square)?;
    let matrix = CsrMatrix::from_parts(a.matrix.pattern().clone(), squares);
    let squares = Share { matrix, columns: a.columns.clone() };

    let mut node = exec.new_view::<u32, 1>("nodes", rows)?;
    exec.parallel_for("nodes", 0..rows, kernel!(|i| node[i] = (i / size) as u32))?;
    let nodes = Columns::new(partition.rescaled(|row| row / size), Vec::new());
    let z = super::tentative::indicator(exec, &node, 1, nodes)?;
    let operands = Operands::new(exec, &[&z.adjoint(exec, partition, None)?, &squares, &z])?;
    let counted = operands.plan(exec)?;
    Ok(operands.multiply(exec, counted)?.0)
}
