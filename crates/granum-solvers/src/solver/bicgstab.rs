//! The biconjugate gradient stabilized method (BiCGStab), with right preconditioning.

use granum::prelude::*;

use super::log::{is_running, report, step_length};
use super::recurrence::{Recurrence, System};
use crate::vector::{dot_and_square_into, dot_into};
use crate::{Error, Field};

pub(super) struct BiCgStab<T, E: ExecutionSpace> {
    /// The shadow residual, which is a copy of the initial residual.
    shadow: View<T, 1, E::Memory>,
    /// The search direction.
    p: View<T, 1, E::Memory>,
    /// `M p`, and then `M r`.
    z: View<T, 1, E::Memory>,
    /// `A M p`.
    v: View<T, 1, E::Memory>,
    /// `A M r`.
    t: View<T, 1, E::Memory>,
    /// The dot product of the shadow residual with `r`. `sigma` is its dot product with `v`.
    rho: View<T, 0, E::Memory>,
    sigma: View<T, 0, E::Memory>,
    sums: View<[T; 2], 0, E::Memory>,
    alpha: View<T, 0, E::Memory>,
    omega: View<T, 0, E::Memory>,
    beta: View<T, 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> BiCgStab<T, E> {
    pub(super) fn new(exec: &E, rows: usize) -> Result<Self> {
        Ok(Self {
            shadow: exec.new_view("BiCGStab shadow", rows)?,
            p: exec.new_view("BiCGStab p", rows)?,
            z: exec.new_view("BiCGStab z", rows)?,
            v: exec.new_view("BiCGStab v", rows)?,
            t: exec.new_view("BiCGStab t", rows)?,
            rho: exec.new_view("BiCGStab rho", [])?,
            sigma: exec.new_view("BiCGStab sigma", [])?,
            sums: exec.new_view("BiCGStab sums", [])?,
            alpha: exec.new_view("BiCGStab alpha", [])?,
            omega: exec.new_view("BiCGStab omega", [])?,
            beta: exec.new_view("BiCGStab beta", [])?,
        })
    }
}

impl<T: Field, E: ExecutionSpace> Recurrence<T, E> for BiCgStab<T, E> {
    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error> {
        exec.deep_copy(&mut self.shadow, &system.residual)?;
        exec.deep_copy(&mut self.p, &system.residual)?;
        dot_into(exec, &self.shadow, &system.residual, &mut self.rho)?;
        system.partition.add_up(exec, &mut self.rho)
    }

    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        _: usize,
        slot: usize,
    ) -> Result<(), Error> {
        let System { matrix, preconditioner, partition, residual: r, correction, log } = system;
        let Self { shadow, p, z, v, t, rho, sigma, sums, alpha, omega, beta } = self;
        let rows = r.len();
        let log = log.entries.shared();

        preconditioner.apply(exec, p, z)?;
        matrix.apply(exec, z, v)?;
        dot_into(exec, shadow, v, sigma)?;
        partition.add_up(exec, sigma)?;
        let length = alpha.shared();
        let choose = kernel!(|_| length[[]] = step_length(log, slot, rho[[]], sigma[[]]));
        exec.parallel_for("BiCGStab alpha", 0..1, choose)?;
        let advance = kernel!(|i| {
            correction[i] += alpha[[]] * z[i];
            r[i] -= alpha[[]] * v[i];
        });
        exec.parallel_for("BiCGStab advance", 0..rows, advance)?;

        preconditioner.apply(exec, r, z)?;
        matrix.apply(exec, z, t)?;
        dot_and_square_into(exec, t, r, sums)?;
        partition.add_up(exec, sums)?;
        let length = omega.shared();
        // `t` is zero if the first half of the step has solved the system.
        let choose = kernel!(|_| {
            let [tr, tt] = sums[[]];
            let moves = is_running(log) && !tt.vanishes();
            length[[]] = if moves { tr.divided_by(tt.real()) } else { T::zero() };
        });
        exec.parallel_for("BiCGStab omega", 0..1, choose)?;
        let stabilize = kernel!(|i| {
            let next = r[i] - omega[[]] * t[i];
            correction[i] += omega[[]] * z[i];
            r[i] = next;
            [shadow[i].conjugate() * next, T::from_real(next.squared_magnitude())]
        });
        exec.parallel_reduce_into("BiCGStab stabilize", 0..rows, Sum, sums, stabilize)?;
        partition.add_up(exec, sums)?;

        // If `omega` is zero, there is no next search direction. `rho` is then set to zero, so that
        // the next step reports a breakdown.
        let kept = beta.shared();
        let rho = rho.shared();
        let conclude = kernel!(|_| {
            let [next_rho, squares] = sums[[]];
            if is_running(log) {
                report(log, slot, squares.real().sqrt());
            }
            if is_running(log) && !omega[[]].vanishes() {
                kept[[]] = next_rho.over(rho[[]]) * alpha[[]].over(omega[[]]);
                rho[[]] = next_rho;
            } else {
                kept[[]] = T::zero();
                rho[[]] = T::zero();
            }
        });
        exec.parallel_for("BiCGStab beta", 0..1, conclude)?;
        let turn = kernel!(|i| p[i] = r[i] + beta[[]] * (p[i] - omega[[]] * v[i]));
        Ok(exec.parallel_for("BiCGStab turn", 0..rows, turn)?)
    }
}
