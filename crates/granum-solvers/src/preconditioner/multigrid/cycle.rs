//! The levels of a multigrid hierarchy, and the cycle that visits them.

use granum::prelude::*;
use granum::{BackendId, Graph};

use super::LevelSize;
use super::coarsening::Matrices;
use super::operator::Applied;
use super::smoother::{Iterates, Smoother, smooth};
use crate::csr::Row;
use crate::{Error, Field, vector};

/// The most times that one cycle visits a level. This bounds the number of launches and messages in
/// a deep hierarchy.
const MOST_VISITS: usize = 8;
/// The over-correction factor of the second visit to a level. A cycle undercorrects smooth errors,
/// and any factor up to two keeps the cycle positive definite.
const SECOND_VISIT: f64 = 1.5;

pub(super) enum Level<T, E: ExecutionSpace> {
    Direct(Box<Applied<T, E>>),
    Smoothed(Box<Smoothed<T, E>>),
}

pub(super) struct Smoothed<T, E: ExecutionSpace> {
    pub(super) matrix: Applied<T, E>,
    pub(super) smoother: Smoother<T, E::Memory>,
    pub(super) transfer: Option<Transfer<T, E>>,
    work: View<T, 1, E::Memory>,
}

/// The transfer operators between a level and the next coarser level, with the coarser level's
/// vectors.
pub(super) struct Transfer<T, E: ExecutionSpace> {
    prolongation: Applied<T, E>,
    pub(super) restriction: Applied<T, E>,
    residual: View<T, 1, E::Memory>,
    correction: View<T, 1, E::Memory>,
    /// The correction from the second visit, if the coarser level is visited twice.
    second: Option<View<T, 1, E::Memory>>,
    /// All work on the coarser levels, if it has been recorded as a graph.
    graph: Option<Graph>,
}

impl<T: Field, E: ExecutionSpace> Smoothed<T, E> {
    pub(super) fn new(
        exec: &E,
        matrix: Applied<T, E>,
        smoother: Smoother<T, E::Memory>,
        to_next: Option<&Matrices<T, E::Memory>>,
    ) -> Result<Self, Error> {
        let transfer = to_next.map(|Matrices { prolongation, restriction, coarse }| {
            Ok::<_, Error>(Transfer {
                prolongation: Applied::new(exec, prolongation.clone())?,
                restriction: Applied::new(exec, restriction.clone())?,
                residual: exec.new_view("coarse residual", coarse.matrix.rows())?,
                correction: exec.new_view("coarse correction", coarse.matrix.rows())?,
                second: None,
                graph: None,
            })
        });
        let work = exec.new_view("smoother's iterate", matrix.share.matrix.rows())?;
        Ok(Self { matrix, smoother, transfer: transfer.transpose()?, work })
    }
}

/// Chooses the shape of the cycle. On a device with a single rank, also records the work on the
/// coarse levels as a graph.
///
/// A level is visited twice for each visit to the next finer level, as in a W-cycle, if all its
/// visits together still cost less than one visit to the finest level. The cost of the cycle
/// therefore stays linear in the size of the problem.
pub(super) fn prepare<E: ExecutionSpace, T: Field>(
    exec: &E,
    levels: &mut [Level<T, E>],
    sizes: &[LevelSize],
) -> Result<(), Error> {
    let mut visits = 1;
    for next in 1..levels.len() {
        if let [Level::Smoothed(level), Level::Smoothed(_)] = &mut levels[next - 1..=next]
            && let Some(transfer) = &mut level.transfer
            && visits < MOST_VISITS
            && 2 * visits * sizes[next].entries < sizes[0].entries
        {
            transfer.second = Some(exec.new_view("coarse correction", transfer.residual.len())?);
            visits *= 2;
        }
    }
    if let [Level::Smoothed(finest), coarser @ ..] = levels
        && let Some(transfer) = &mut finest.transfer
        && E::BACKEND != BackendId::HOST
        && !finest.matrix.share.columns.partition.is_shared()
    {
        let graph =
            exec.try_record("coarse levels", |exec| solve_coarse(exec, transfer, coarser))?;
        transfer.graph = Some(graph);
    }
    Ok(())
}

/// Sets `x` to an approximate solution of `A x = b` on the first of `levels`.
pub(super) fn cycle<E: ExecutionSpace, T: Field>(
    exec: &E,
    levels: &mut [Level<T, E>],
    b: &ConstView<T, 1, E::Memory>,
    x: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    let (level, coarser) = levels.split_first_mut().expect("a transfer leads to a level");
    let Smoothed { matrix, smoother, transfer, work } = match level {
        Level::Direct(inverse) => return inverse.apply(exec, b, x),
        Level::Smoothed(level) => &mut **level,
    };
    // Pre-smoothing and post-smoothing together swap the vectors an odd number of times, so the
    // result ends up in `x`.
    let mut iterates = Iterates { present: work, spare: x };
    smooth(exec, matrix, smoother, b, &mut iterates, true)?;
    if let Some(transfer) = transfer {
        let Iterates { present, spare } = &mut iterates;
        let residual = kernel!(|(i, sum, _): Row<T>| b[i] - sum);
        matrix.apply_then(exec, "residual", present, spare, residual)?;
        transfer.restriction.apply(exec, spare, &mut transfer.residual)?;
        match &transfer.graph {
            Some(graph) => graph.launch()?,
            None => solve_coarse(exec, transfer, coarser)?,
        }
        transfer.prolongation.add(exec, T::Real::ONE, &transfer.correction, present)?;
    }
    smooth(exec, matrix, smoother, b, &mut iterates, false)
}

fn solve_coarse<E: ExecutionSpace, T: Field>(
    exec: &E,
    Transfer { residual, correction, second, .. }: &mut Transfer<T, E>,
    levels: &mut [Level<T, E>],
) -> Result<(), Error> {
    cycle(exec, levels, residual, correction)?;
    if let (Some(second), Level::Smoothed(level)) = (second, &mut levels[0]) {
        level.matrix.add(exec, -T::Real::ONE, correction, residual)?;
        cycle(exec, levels, residual, second)?;
        vector::axpy(exec, T::from_real(SECOND_VISIT.cast()), second, correction)?;
    }
    Ok(())
}
