//! The levels of a hierarchy, and the cycle over them.

use granum::prelude::*;
use granum::{BackendId, Graph};

use super::LevelSize;
use super::coarsening::Matrices;
use super::operator::Applied;
use super::smoother::{Iterates, Smoother, smooth};
use crate::csr::Row;
use crate::{Error, Field, vector};

/// The most visits of a level in one cycle, which bounds the launches and messages of a deep hierarchy.
const MOST_VISITS: usize = 8;
/// The factor of a second visit's correction. A cycle corrects smooth errors too little, and up to a
/// factor of two this keeps it positive definite.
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

/// The way to the next level and back, with that level's vectors.
pub(super) struct Transfer<T, E: ExecutionSpace> {
    prolongation: Applied<T, E>,
    pub(super) restriction: Applied<T, E>,
    residual: View<T, 1, E::Memory>,
    correction: View<T, 1, E::Memory>,
    /// The correction of the second visit, if there is one.
    second: Option<View<T, 1, E::Memory>>,
    /// All work on the coarser levels, if it is recorded.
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

/// Decides the shape of the cycle, and on a device records its coarse part.
///
/// A level is visited twice for each visit of the one above, as in a W-cycle, wherever all its visits
/// together still cost less than the finest level. So the cycle's work stays linear.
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
    // The two smoothings exchange the vectors an odd number of times, so the result is in `x`.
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
