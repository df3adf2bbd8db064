//! Gaussian elimination restricted to a matrix's sparsity pattern.
//!
//! Row `i` is eliminated after every row `j < i` for which the entry `(i, j)` is stored.
//! Independent rows run in parallel.

use granum::prelude::*;
use granum::tasks::work;

use super::triangles::Order;
use crate::{CsrMatrix, Error, Field, Partition};

/// A pivot counts as zero if it is at most this many machine epsilons times the original diagonal
/// entry.
const ROUNDING_ERRORS: u32 = 16;

/// The pivots that a factorization accepts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pivots {
    Any,
    Positive,
}

pub(super) struct Factored<T, M> {
    /// `L` below the diagonal, and `U` on and above it.
    pub(super) values: View<T, 1, M>,
    /// The reciprocal of each pivot, or zero where the pivot was rejected.
    pub(super) inverse_pivots: View<T, 1, M>,
}

/// Factors the matrix after multiplying its diagonal by `1 + shift`.
pub(super) fn factor<E: ExecutionSpace, T: Field>(
    exec: &E,
    order: &Order<E>,
    matrix: &CsrMatrix<T, E::Memory>,
    pivots: Pivots,
    shift: f64,
) -> Result<Factored<T, E::Memory>> {
    let indices = matrix.pattern().indices();
    let mut factors = exec.new_view::<T, 1>("factors", matrix.entry_count())?;
    let mut inverse_pivots = exec.new_view::<T, 1>("inverse pivots", matrix.rows())?;
    exec.deep_copy(&mut factors, matrix.values())?;
    let values = factors.shared();
    let inverses = inverse_pivots.shared();
    let enlarged: T::Real = (1.0 + shift).cast();
    let negligible = T::Real::EPSILON * ROUNDING_ERRORS.cast();
    let must_be_positive = pivots == Pivots::Positive;

    let eliminate = work!(|row| {
        let Some(diagonal) = indices.find(row, row) else { return };
        let original = values[diagonal].times(enlarged);
        values[diagonal] = original;
        let end = indices.starts[row + 1] as usize;
        for entry in indices.starts[row] as usize..diagonal {
            let above = indices.column(entry);
            let multiplier = values[entry] * inverses[above];
            values[entry] = multiplier;
            // Iterate over the shorter of the two rows and search in the longer row, so that one
            // long row is inexpensive.
            let upper = indices.lower_bound(above, above + 1);
            let upper_end = indices.starts[above + 1] as usize;
            if upper_end - upper <= end - entry {
                for source in upper..upper_end {
                    if let Some(target) = indices.find(row, indices.column(source)) {
                        values[target] -= multiplier * values[source];
                    }
                }
            } else {
                for target in entry + 1..end {
                    if let Some(source) = indices.find(above, indices.column(target)) {
                        values[target] -= multiplier * values[source];
                    }
                }
            }
        }
        let pivot =
            if must_be_positive { T::from_real(values[diagonal].real()) } else { values[diagonal] };
        let size = if must_be_positive { pivot.real() } else { pivot.magnitude() };
        let inverse = T::one().over(pivot);
        if size > negligible * original.magnitude() && inverse.has_finite_parts() {
            inverses[row] = inverse;
        }
    });
    order.forward.run(exec, "incomplete factorization", eliminate)?;
    Ok(Factored { values: factors, inverse_pivots })
}

impl<T: Field, M: MemorySpace> Factored<T, M> {
    /// Returns the first global row, over all ranks, whose pivot was rejected.
    pub(super) fn first_failure<E: ExecutionSpace<Memory = M>>(
        &self,
        exec: &E,
        partition: &Partition,
    ) -> Result<Option<usize>, Error> {
        let first =
            partition.min(first_zero(exec, &self.inverse_pivots, partition.own_rows().start)?)?;
        Ok((first != u64::MAX).then_some(first as usize))
    }
}

fn first_zero<E: ExecutionSpace, T: Field>(
    exec: &E,
    values: &ConstView<T, 1, E::Memory>,
    offset: usize,
) -> Result<u64> {
    let test = kernel!(|i| if values[i].vanishes() { (offset + i) as u64 } else { u64::MAX });
    exec.parallel_reduce("check pivots", 0..values.len(), Min, test)
}
