//! The coarsening of one level. Its structure is computed once, and its matrices are recomputed
//! whenever the values change.

use granum::prelude::*;

use super::aggregation::{Aggregates, aggregate};
use super::candidates::Candidates;
use super::damping::damping;
use super::smoother::Smoother;
use super::strength::strength;
use super::tentative::{coarse_candidates, tentative};
use crate::csr::entries::shifted_diagonal;
use crate::share::{Operands, Share, Symbolic};
use crate::{Error, Field};

/// The default strength threshold on the finest level of a scalar problem. With bilinear and
/// trilinear elements, the couplings across an anisotropy have a quarter of the largest weight, and
/// they must count as weak.
const FINEST_THRESHOLD: f64 = 0.45;
/// The default strength threshold on the coarse levels of a scalar problem, whose rows have more
/// couplings of intermediate weight.
const COARSE_THRESHOLD: f64 = 0.3;
/// The default strength threshold of a problem with several unknowns for each node or several
/// near-null vectors.
const BLOCK_THRESHOLD: f64 = 0.25;
/// Coarsening stops if the next level would keep more than this fraction of the rows.
const STALLED: f64 = 0.9;
/// The threshold for detecting a rotated anisotropy, which is one that is not aligned with the
/// grid. Off-diagonal entries with the sign of the diagonal indicate such an anisotropy. A level
/// counts as rotated if [their relative weight](super::strength::Strength::wrong_signs) exceeds
/// this value on that level and on all finer levels.
const WRONG_SIGNS: f64 = 0.05;

/// How aggressively a level is coarsened.
struct Pace {
    /// The number of unaggregated neighbours that a root needs in the second phase of aggregation.
    fewest_neighbours: u32,
    /// The number of damped Jacobi steps that smooth the prolongator.
    steps: usize,
}

/// Large aggregates keep the coarse levels small and sparse.
const USUAL: Pace = Pace { fewest_neighbours: 7, steps: 1 };
/// With a rotated anisotropy, the smooth error components have almost no energy. The coarse basis
/// functions must be smoother and closer together to represent them.
const ROTATED: Pace = Pace { fewest_neighbours: 2, steps: 2 };

/// The structure of one coarsening step, which is reused when the values of the matrix change.
pub(super) struct Coarsening<T, M> {
    aggregates: Aggregates<M>,
    /// The strength class of each entry of a scalar problem. The View is empty for a block problem.
    kinds: View<u8, 1, M>,
    is_rotated: bool,
    /// The near-null space of the next level.
    pub(super) candidates: Candidates<T, M>,
    /// The number of Jacobi steps that smooth the tentative prolongator, and the symbolic phase of
    /// that product. `None` if the prolongator is not smoothed.
    smoothing: Option<(usize, Symbolic<M>)>,
    galerkin: Symbolic<M>,
}

/// The matrices of one coarsening step, which depend on the values of the fine matrix.
pub(super) struct Matrices<T, M> {
    pub(super) prolongation: Share<T, M>,
    pub(super) restriction: Share<T, M>,
    pub(super) coarse: Share<T, M>,
}

/// The level to coarsen.
pub(super) struct Fine<'a, T, M> {
    pub(super) matrix: &'a Share<T, M>,
    pub(super) smoother: &'a Smoother<T, M>,
    pub(super) candidates: &'a Candidates<T, M>,
}

type Coarsened<T, M> = (Coarsening<T, M>, Matrices<T, M>);

impl<T: Field, M: MemorySpace> Coarsening<T, M> {
    /// Coarsens a level, or returns `None` if coarsening stalls. `above` is the coarsening of the
    /// next finer level.
    ///
    /// The prolongator is smoothed with fewer steps if the coarse matrix would otherwise have more
    /// than `most_entries` entries. That happens for graphs that do not come from a mesh.
    pub(super) fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        fine: &Fine<'_, T, M>,
        threshold: Option<f64>,
        above: Option<&Self>,
        most_entries: usize,
    ) -> Result<Option<Coarsened<T, M>>, Error> {
        let a = fine.matrix;
        let rows = &fine.matrix.columns.partition;
        let is_scalar = matches!(fine.candidates, Candidates::Scalar(_));
        let threshold = threshold.unwrap_or(match (is_scalar, above) {
            (true, None) => FINEST_THRESHOLD,
            (true, Some(_)) => COARSE_THRESHOLD,
            (false, _) => BLOCK_THRESHOLD,
        });
        let (aggregates, kinds, is_rotated) = {
            let diagonal = shifted_diagonal(exec, &a.matrix, a.columns.own().start)?;
            let strength = strength(exec, a, &diagonal, fine.candidates, threshold)?;
            let is_rotated =
                strength.wrong_signs > WRONG_SIGNS && above.is_none_or(|above| above.is_rotated);
            let aggregates = aggregate(exec, &strength, pace(is_rotated).fewest_neighbours)?;
            let kinds = if is_scalar { strength.kinds } else { exec.new_view("no kinds", 0)? };
            (aggregates, kinds, is_rotated)
        };
        let coarse_rows = aggregates.columns.partition.total_rows() * fine.candidates.count();
        if coarse_rows == 0 || coarse_rows as f64 > STALLED * rows.total_rows() as f64 {
            return Ok(None);
        }
        let candidates = coarse_candidates(exec, rows, &aggregates, fine.candidates)?;

        let mut steps = pace(is_rotated).steps;
        loop {
            let tentative = tentative(exec, &aggregates, fine.candidates, &candidates)?;
            let (prolongation, smoothing) = if steps == 0 {
                (tentative, None)
            } else {
                let operands = smoothing_operands(exec, fine, &kinds, tentative, steps)?;
                let counted = operands.plan(exec)?;
                let (prolongation, symbolic) = operands.multiply(exec, counted)?;
                (prolongation, Some((steps, symbolic)))
            };
            let restriction = prolongation.adjoint(exec, rows, None)?;
            let operands = Operands::new(exec, &[&restriction, a, &prolongation])?;
            let counted = operands.plan(exec)?;
            if steps == 0 || rows.count(counted.plan.entry_count() as u64)? as usize <= most_entries
            {
                let (coarse, galerkin) = operands.multiply(exec, counted)?;
                let coarsening =
                    Self { aggregates, kinds, is_rotated, candidates, smoothing, galerkin };
                return Ok(Some((coarsening, Matrices { prolongation, restriction, coarse })));
            }
            steps -= 1;
        }
    }

    /// Recomputes the matrices for new values, with only the numeric phase of each product.
    /// `restriction` is the previous restriction operator, whose pattern is reused.
    pub(super) fn matrices<E: ExecutionSpace<Memory = M>>(
        &self,
        exec: &E,
        fine: &Fine<'_, T, M>,
        restriction: &Share<T, M>,
    ) -> Result<Matrices<T, M>, Error> {
        let tentative = tentative(exec, &self.aggregates, fine.candidates, &self.candidates)?;
        let prolongation = match &self.smoothing {
            Some((steps, symbolic)) => {
                smoothing_operands(exec, fine, &self.kinds, tentative, *steps)?
                    .multiply_again(exec, symbolic)?
            }
            None => tentative,
        };
        let rows = &fine.matrix.columns.partition;
        let restriction = prolongation.adjoint(exec, rows, Some(restriction))?;
        let operands = Operands::new(exec, &[&restriction, fine.matrix, &prolongation])?;
        let coarse = operands.multiply_again(exec, &self.galerkin)?;
        Ok(Matrices { prolongation, restriction, coarse })
    }
}

fn pace(is_rotated: bool) -> Pace {
    if is_rotated { ROTATED } else { USUAL }
}

fn smoothing_operands<E: ExecutionSpace, T: Field>(
    exec: &E,
    fine: &Fine<'_, T, E::Memory>,
    kinds: &ConstView<u8, 1, E::Memory>,
    tentative: Share<T, E::Memory>,
    steps: usize,
) -> Result<Operands<T, E::Memory>, Error> {
    let step = damping(exec, fine.matrix, fine.smoother, fine.candidates, kinds)?;
    Operands::new(exec, &[&step, &step, &tentative][2 - steps..])
}
