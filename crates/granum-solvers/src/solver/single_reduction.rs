//! The Chronopoulos-Gear variant of CG, which needs one all-reduce in each iteration.
//!
//! The matrix is applied to the preconditioned residual `u` instead of the search direction `p`.
//! `A p` and `pᴴ A p` then follow from recurrences, so all three dot products can be reduced
//! together. The host must wait for that reduction, so the scalars are kept on the host.

use granum::prelude::*;

use super::recurrence::{Recurrence, System};
use crate::{Error, Field, Status};

pub(super) struct SingleReduction<T, E: ExecutionSpace> {
    /// The preconditioned residual. `w` is `A u`.
    u: View<T, 1, E::Memory>,
    w: View<T, 1, E::Memory>,
    /// The search direction. `s` is `A p`.
    p: View<T, 1, E::Memory>,
    s: View<T, 1, E::Memory>,
    /// `rᴴ u`. The fields `pap` (`pᴴ A p`) and `beta` are for the next step.
    ru: T,
    pap: T,
    beta: T,
}

impl<T: Field, E: ExecutionSpace> SingleReduction<T, E> {
    pub(super) fn new(exec: &E, rows: usize) -> Result<Self> {
        Ok(Self {
            u: exec.new_view("CG u", rows)?,
            w: exec.new_view("CG w", rows)?,
            p: exec.new_view("CG p", rows)?,
            s: exec.new_view("CG s", rows)?,
            ru: T::zero(),
            pap: T::zero(),
            beta: T::zero(),
        })
    }

    /// Sets `w = A u`, and returns `rᴴ u`, `uᴴ w` and `rᴴ r`, summed over all ranks.
    fn sums(&mut self, exec: &E, system: &System<'_, T, E>) -> Result<[T; 3], Error> {
        let Self { u, w, .. } = self;
        let r = &system.residual;
        system.matrix.apply(exec, u, w)?;
        let terms = kernel!(|i| {
            [
                r[i].conjugate() * u[i],
                u[i].conjugate() * w[i],
                T::from_real(r[i].squared_magnitude()),
            ]
        });
        system.partition.sum(exec.parallel_reduce("CG sums", 0..r.len(), Sum, terms)?)
    }
}

impl<T: Field, E: ExecutionSpace> Recurrence<T, E> for SingleReduction<T, E> {
    fn waits(&self) -> bool {
        true
    }

    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error> {
        exec.fill(&mut self.p, T::zero())?;
        exec.fill(&mut self.s, T::zero())?;
        system.preconditioner.apply(exec, &system.residual, &mut self.u)?;
        [self.ru, self.pap, _] = self.sums(exec, system)?;
        self.beta = T::zero();
        Ok(())
    }

    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        _: usize,
        _: usize,
    ) -> Result<(), Error> {
        let System { preconditioner, residual: r, correction, log, .. } = system;
        let alpha = self.ru.over(self.pap);
        let beta = self.beta;
        if alpha.vanishes() || !alpha.has_finite_parts() {
            let divides_by_zero = self.ru.vanishes() || self.pap.vanishes();
            log.tell(Err(if divides_by_zero { Status::Breakdown } else { Status::NotFinite }));
            return Ok(());
        }

        let Self { u, w, p, s, .. } = self;
        let rows = 0..r.len();
        let is_diagonal = preconditioner.as_diagonal().is_some();
        let weights = preconditioner.as_diagonal().unwrap_or(w);
        let advance = kernel!(|i| {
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

        let [ru, uw, squares] = self.sums(exec, system)?;
        self.beta = ru.over(self.ru);
        self.pap = uw - self.beta * ru.over(alpha);
        self.ru = ru;
        let norm = squares.real().sqrt();
        system.log.tell(if norm.is_finite() { Ok(norm) } else { Err(Status::NotFinite) });
        Ok(())
    }
}
