//! The preconditioned conjugate gradient method (CG).

use granum::prelude::*;

use super::log::{is_running, report, step_length};
use super::recurrence::{Recurrence, System};
use crate::vector::{dot_and_square_into, dot_into, norm};
use crate::{Error, Field};

/// A residual norm below this fraction of the target meets the target in any order of summation.
const SAFELY_BELOW: f64 = 0.99;

/// The state of CG. The preconditioned residual `z` is not stored if the preconditioner is
/// diagonal.
pub(super) struct Cg<T, E: ExecutionSpace> {
    /// The search direction.
    p: View<T, 1, E::Memory>,
    /// `A p`, and then `z`.
    q: View<T, 1, E::Memory>,
    pq: View<T, 0, E::Memory>,
    rz: View<T, 0, E::Memory>,
    /// `rᴴ z` and `rᴴ r` after the step.
    sums: View<[T; 2], 0, E::Memory>,
    alpha: View<T, 0, E::Memory>,
    beta: View<T, 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> Cg<T, E> {
    pub(super) fn new(exec: &E, rows: usize) -> Result<Self> {
        Ok(Self {
            p: exec.new_view("CG p", rows)?,
            q: exec.new_view("CG q", rows)?,
            pq: exec.new_view("CG p.q", [])?,
            rz: exec.new_view("CG r.z", [])?,
            sums: exec.new_view("CG sums", [])?,
            alpha: exec.new_view("CG alpha", [])?,
            beta: exec.new_view("CG beta", [])?,
        })
    }
}

impl<T: Field, E: ExecutionSpace> Recurrence<T, E> for Cg<T, E> {
    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error> {
        system.preconditioner.apply(exec, &system.residual, &mut self.p)?;
        dot_into(exec, &system.residual, &self.p, &mut self.rz)?;
        system.partition.add_up(exec, &mut self.rz)
    }

    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        _: usize,
        slot: usize,
    ) -> Result<(), Error> {
        let System { matrix, preconditioner, partition, residual: r, correction, log } = system;
        let Self { p, q, pq, rz, sums, alpha, beta } = self;
        let surely_enough = log.target * SAFELY_BELOW.cast();
        let rows = r.len();
        let log = log.entries.shared();
        let weights = preconditioner.as_diagonal();

        matrix.apply_dot(exec, p, q, pq)?;
        partition.add_up(exec, pq)?;
        let length = alpha.shared();
        let choose = kernel!(|_| length[[]] = step_length(log, slot, rz[[]], pq[[]]));
        exec.parallel_for("CG alpha", 0..1, choose)?;

        if let Some(weights) = weights {
            let advance = kernel!(|i| {
                let next = r[i] - alpha[[]] * q[i];
                r[i] = next;
                [next.conjugate() * (weights[i] * next), T::from_real(next.squared_magnitude())]
            });
            exec.parallel_reduce_into("CG advance", 0..rows, Sum, sums, advance)?;
        } else {
            exec.parallel_for("CG advance", 0..rows, kernel!(|i| r[i] -= alpha[[]] * q[i]))?;
            // If the preconditioner is not recordable, the host waits after every step anyway. It
            // can then test for convergence here, and skip an expensive preconditioner in the last
            // step.
            let may_look = !preconditioner.is_recordable() && !partition.is_shared();
            if !(may_look && norm(exec, r)? < surely_enough) {
                preconditioner.apply(exec, r, q)?;
            }
            dot_and_square_into(exec, r, q, sums)?;
        }
        partition.add_up(exec, sums)?;

        let kept = beta.shared();
        let rz = rz.shared();
        let conclude = kernel!(|_| {
            let [next_rz, squares] = sums[[]];
            if is_running(log) {
                report(log, slot, squares.real().sqrt());
            }
            kept[[]] = if is_running(log) { next_rz.over(rz[[]]) } else { T::zero() };
            rz[[]] = next_rz;
        });
        exec.parallel_for("CG beta", 0..1, conclude)?;

        if let Some(weights) = weights {
            let turn = kernel!(|i| {
                let direction = p[i];
                correction[i] += alpha[[]] * direction;
                p[i] = weights[i] * r[i] + beta[[]] * direction;
            });
            return Ok(exec.parallel_for("CG turn", 0..rows, turn)?);
        }
        let turn = kernel!(|i| {
            let direction = p[i];
            correction[i] += alpha[[]] * direction;
            p[i] = q[i] + beta[[]] * direction;
        });
        Ok(exec.parallel_for("CG turn", 0..rows, turn)?)
    }
}
