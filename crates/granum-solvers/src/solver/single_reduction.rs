//! Conjugate gradients with one sum over the ranks an iteration, after Chronopoulos and Gear.
//!
//! The product is taken of the preconditioned residual `u`, not of the direction `p`. `A p` and
//! `pᴴ A p` then follow by recurrences, and all three dot products can be summed together.

use granum::prelude::*;

use super::log::{is_running, report, step_length};
use super::recurrence::{Recurrence, System};
use crate::{Error, Field};

pub(super) struct SingleReduction<T, E: ExecutionSpace> {
    /// The preconditioned residual, and its product with the matrix.
    u: View<T, 1, E::Memory>,
    w: View<T, 1, E::Memory>,
    /// The search direction, and its product with the matrix.
    p: View<T, 1, E::Memory>,
    s: View<T, 1, E::Memory>,
    /// `rᴴ u`, `uᴴ w` and `rᴴ r`.
    sums: View<[T; 3], 0, E::Memory>,
    /// `alpha` and `beta` of the next step, and the `rᴴ u` and `pᴴ A p` whose quotient `alpha` is.
    scalars: View<[T; 4], 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> SingleReduction<T, E> {
    pub(super) fn new(exec: &E, rows: usize) -> Result<Self> {
        Ok(Self {
            u: exec.new_view("CG u", rows)?,
            w: exec.new_view("CG w", rows)?,
            p: exec.new_view("CG p", rows)?,
            s: exec.new_view("CG s", rows)?,
            sums: exec.new_view("CG sums", [])?,
            scalars: exec.new_view("CG scalars", [])?,
        })
    }

    /// Reports the step that has just moved the residual to its `slot`, and prepares the next.
    fn look_ahead(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        slot: Option<usize>,
    ) -> Result<(), Error> {
        let System { matrix, partition, residual: r, log, .. } = system;
        let Self { u, w, sums, scalars, .. } = self;
        matrix.apply(exec, u, w)?;
        let terms = kernel!(|i| {
            [
                r[i].conjugate() * u[i],
                u[i].conjugate() * w[i],
                T::from_real(r[i].squared_magnitude()),
            ]
        });
        exec.parallel_reduce_into("CG sums", 0..r.len(), Sum, sums, terms)?;
        partition.add_up(exec, sums)?;

        let (log, scalars) = (log.entries.shared(), scalars.shared());
        let conclude = kernel!(|_| {
            let [ru, uw, squares] = sums[[]];
            let [alpha, _, last_ru, last_pap] = scalars[[]];
            let mut beta = T::zero();
            let mut pap = uw;
            if let Some(slot) = slot {
                // A step that could not be taken has changed nothing, and only now reports why.
                step_length(log, slot, last_ru, last_pap);
                if is_running(log) {
                    report(log, slot, squares.real().sqrt());
                }
                beta = ru.over(last_ru);
                pap -= beta * ru.over(alpha);
            }
            let alpha = ru.over(pap);
            let moves = is_running(log) && alpha.has_finite_parts();
            scalars[[]] =
                if moves { [alpha, beta, ru, pap] } else { [T::zero(), T::zero(), ru, pap] };
        });
        Ok(exec.parallel_for("CG scalars", 0..1, conclude)?)
    }
}

impl<T: Field, E: ExecutionSpace> Recurrence<T, E> for SingleReduction<T, E> {
    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error> {
        exec.fill(&mut self.p, T::zero())?;
        exec.fill(&mut self.s, T::zero())?;
        system.preconditioner.apply(exec, &system.residual, &mut self.u)?;
        self.look_ahead(exec, system, None)
    }

    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        _: usize,
        slot: usize,
    ) -> Result<(), Error> {
        let System { preconditioner, residual: r, correction, .. } = system;
        let Self { u, w, p, s, scalars, .. } = self;
        let rows = 0..r.len();
        let is_diagonal = preconditioner.as_diagonal().is_some();
        let weights = preconditioner.as_diagonal().unwrap_or(w);
        let advance = kernel!(|i| {
            let [alpha, beta, ..] = scalars[[]];
            let direction = u[i] + beta * p[i];
            let product = w[i] + beta * s[i];
            let residual = r[i] - alpha * product;
            p[i] = direction;
            s[i] = product;
            correction[i] += alpha * direction;
            r[i] = residual;
            if is_diagonal {
                u[i] = weights[i] * residual;
            }
        });
        exec.parallel_for("CG advance", rows, advance)?;
        if !is_diagonal {
            preconditioner.apply(exec, r, u)?;
        }
        self.look_ahead(exec, system, Some(slot))
    }
}
