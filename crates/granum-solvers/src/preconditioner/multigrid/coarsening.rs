//! The step from one level to the next: its structure, which is found once, and its matrices.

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

/// The strength threshold of a scalar problem's finest level. Bilinear and trilinear elements give
/// the couplings across an anisotropy a quarter of the largest weight, which must count as weak.
const FINEST_THRESHOLD: f64 = 0.45;
/// That of its coarse levels, whose rows have more couplings of middling weight.
const COARSE_THRESHOLD: f64 = 0.3;
const BLOCK_THRESHOLD: f64 = 0.25;
/// A level whose next would keep more than this fraction of its rows does not coarsen.
const STALLED: f64 = 0.9;
/// Entries with the diagonal's sign mark an anisotropy that may not follow the grid. A level counts
/// as rotated if it and all above it exceed this [share of them](super::strength::Strength::wrong_signs).
const WRONG_SIGNS: f64 = 0.05;

/// How boldly a level is coarsened.
struct Pace {
    /// The free neighbours that a root needs in the second phase of aggregation.
    fewest_neighbours: u32,
    /// The Jacobi steps that smooth the prolongator.
    steps: usize,
}

/// Large aggregates keep the coarse levels small and sparse.
const USUAL: Pace = Pace { fewest_neighbours: 7, steps: 1 };
/// The smooth errors of a rotated anisotropy cost almost no energy, so the coarse functions must be
/// smoother and closer together to reproduce them.
const ROTATED: Pace = Pace { fewest_neighbours: 2, steps: 2 };

/// What new values of the matrix reuse.
pub(super) struct Coarsening<T, M> {
    aggregates: Aggregates<M>,
    /// The kind of each entry of a scalar problem.
    kinds: View<u8, 1, M>,
    is_rotated: bool,
    /// The near-null space of the next level.
    pub(super) candidates: Candidates<T, M>,
    /// The number of Jacobi steps, and their product with the tentative prolongator.
    smoothing: Option<(usize, Symbolic<M>)>,
    galerkin: Symbolic<M>,
}

/// What depends on the values.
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
    /// Gives `None` if the level does not coarsen. The prolongator is smoothed less if the coarse
    /// matrix would otherwise have more than `most_entries`, as that of a graph without geometry does.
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
                let plan = operands.plan(exec)?;
                let (prolongation, symbolic) = operands.multiply(exec, plan)?;
                (prolongation, Some((steps, symbolic)))
            };
            let restriction = prolongation.adjoint(exec, rows, None)?;
            let operands = Operands::new(exec, &[&restriction, a, &prolongation])?;
            let plan = operands.plan(exec)?;
            if steps == 0 || rows.count(plan.0.entry_count() as u64)? as usize <= most_entries {
                let (coarse, galerkin) = operands.multiply(exec, plan)?;
                let coarsening =
                    Self { aggregates, kinds, is_rotated, candidates, smoothing, galerkin };
                return Ok(Some((coarsening, Matrices { prolongation, restriction, coarse })));
            }
            steps -= 1;
        }
    }

    /// The matrices for new values, by the numeric phases alone. `restriction` is the old one.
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
