//! Restarted GMRES, with right preconditioning.
//!
//! Classical Gram-Schmidt with reorthogonalization (CGS2) keeps the Krylov basis orthogonal with
//! two all-reduces in each step. Givens rotations reduce the Hessenberg matrix to triangular form.

use granum::prelude::*;

use super::log::{is_running, report, report_breakdown};
use super::recurrence::{Recurrence, System};
use crate::vector::{dot_into, multi_axpy, multi_dot};
use crate::{Error, Field};

/// The method breaks down if the pivot of a new column is at most this many machine epsilons times
/// the column's largest other entry. The column is then linearly dependent on the earlier columns.
const ROUNDING_ERRORS: u32 = 4;

pub(super) struct Gmres<T: Field, E: ExecutionSpace> {
    /// The Krylov basis, with one vector in each row.
    basis: View<T, 2, E::Memory>,
    /// The projection coefficients of the newest vector from the first pass of Gram-Schmidt. After
    /// the last step, this View is reused for the coefficients of the correction.
    first_pass: View<T, 1, E::Memory>,
    /// The projection coefficients from the second pass, followed by the squared norm of the vector
    /// before that pass.
    second_pass: View<T, 1, E::Memory>,
    /// The triangular factor of the Hessenberg matrix, stored transposed: each row holds one
    /// column.
    triangle: View<T, 2, E::Memory>,
    cosines: View<T, 1, E::Memory>,
    sines: View<T::Real, 1, E::Memory>,
    /// The right-hand side of the least-squares problem, after the Givens rotations.
    projected: View<T, 1, E::Memory>,
    /// The reciprocal of the norm of the newest basis vector.
    factor: View<T::Real, 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> Gmres<T, E> {
    pub(super) fn new(exec: &E, rows: usize, restart: usize) -> Result<Self> {
        let by_rows = |label, extents: [usize; 2]| {
            View::builder(label, extents).layout(Layout::Right).on(exec).zeroed()
        };
        Ok(Self {
            basis: by_rows("GMRES basis", [restart + 1, rows])?,
            first_pass: exec.new_view("GMRES first pass", restart)?,
            second_pass: exec.new_view("GMRES second pass", restart + 1)?,
            triangle: by_rows("GMRES triangle", [restart, restart])?,
            cosines: exec.new_view("GMRES cosines", restart)?,
            sines: exec.new_view("GMRES sines", restart)?,
            projected: exec.new_view("GMRES residual", restart + 1)?,
            factor: exec.new_view("GMRES factor", [])?,
        })
    }

    fn normalize(&self, exec: &E, number: usize) -> Result<(), Error> {
        let mut vector = self.basis.subview((number, ..))?;
        let factor = &self.factor;
        let rows = 0..vector.len();
        let scale = kernel!(|i| vector[i] = vector[i].times(factor[[]]));
        Ok(exec.parallel_for("GMRES normalize", rows, scale)?)
    }

    /// Adds column `j` to the triangular factor, and logs the norm of the remaining residual.
    fn rotate(
        &mut self,
        exec: &E,
        log: &mut View<T::Real, 1, E::Memory>,
        j: usize,
        slot: usize,
    ) -> Result<()> {
        let Self { first_pass, second_pass, triangle, cosines, sines, projected, factor, .. } =
            self;
        let triangle = triangle.shared();
        let cosines = cosines.shared();
        let sines = sines.shared();
        let log = log.shared();
        let projected = projected.shared();
        let factor = factor.shared();
        let negligible = T::Real::EPSILON * ROUNDING_ERRORS.cast();
        let rotate = kernel!(|_| {
            factor[[]] = T::Real::ZERO;
            if !is_running(log) {
                return;
            }
            let mut square = second_pass[j + 1].real() - second_pass[0].squared_magnitude();
            let mut upper = first_pass[0] + second_pass[0];
            let mut largest = T::Real::ZERO;
            for k in 0..j {
                let lower = first_pass[k + 1] + second_pass[k + 1];
                let rotated = cosines[k].conjugate() * upper + lower.times(sines[k]);
                triangle[[j, k]] = rotated;
                largest = largest.max(rotated.magnitude());
                upper = cosines[k] * lower - upper.times(sines[k]);
                square -= second_pass[k + 1].squared_magnitude();
            }
            let length = if square < T::Real::ZERO { T::Real::ZERO } else { square.sqrt() };
            let pivot = upper.magnitude().hypot(length);
            if !pivot.is_finite() {
                report(log, slot, pivot);
            } else if pivot <= negligible * largest {
                report_breakdown(log, slot);
            } else {
                let cosine = upper.divided_by(pivot);
                let sine = length / pivot;
                let left = projected[j];
                triangle[[j, j]] = T::from_real(pivot);
                cosines[j] = cosine;
                sines[j] = sine;
                projected[j] = cosine.conjugate() * left;
                projected[j + 1] = -left.times(sine);
                report(log, slot, left.magnitude() * sine);
                if is_running(log) {
                    factor[[]] = length.recip();
                }
            }
        });
        exec.parallel_for("GMRES rotate", 0..1, rotate)
    }
}

impl<T: Field, E: ExecutionSpace> Recurrence<T, E> for Gmres<T, E> {
    fn cycle(&self) -> Option<usize> {
        Some(self.sines.len())
    }

    fn minimises_residual(&self) -> bool {
        true
    }

    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error> {
        let r = &system.residual;
        let mut square = self.projected.subview(0)?;
        exec.deep_copy(&mut self.basis.subview((0, ..))?, r)?;
        dot_into(exec, r, r, &mut square)?;
        system.partition.add_up(exec, &mut square)?;
        let first = square.shared();
        let factor = self.factor.shared();
        let root = kernel!(|_| {
            let length = first[[]].real().sqrt();
            first[[]] = T::from_real(length);
            factor[[]] = length.recip();
        });
        exec.parallel_for("GMRES start", 0..1, root)?;
        self.normalize(exec, 0)
    }

    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        j: usize,
        slot: usize,
    ) -> Result<(), Error> {
        let System { matrix, preconditioner, partition, residual: z, log, .. } = system;
        let earlier = self.basis.subview((..j + 1, ..))?;
        let mut w = self.basis.subview((j + 1, ..))?;
        preconditioner.apply(exec, &*self.basis.subview((j, ..))?, z)?;
        matrix.apply(exec, z, &mut w)?;

        for (pass, count) in [(&self.first_pass, j + 1), (&self.second_pass, j + 2)] {
            let mut products = pass.subview(..count)?;
            multi_dot(exec, &*self.basis.subview((..count, ..))?, &w, &mut products)?;
            partition.add_up(exec, &mut products)?;
            multi_axpy(exec, -T::one(), &*pass.subview(..j + 1)?, &earlier, &mut w)?;
        }
        self.rotate(exec, &mut log.entries, j, slot)?;
        self.normalize(exec, j + 1)
    }

    fn finish(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        steps: usize,
    ) -> Result<(), Error> {
        let triangle = &self.triangle;
        let projected = &self.projected;
        let y = self.first_pass.shared();
        let substitute = kernel!(|_| {
            for done in 0..steps {
                let k = steps - 1 - done;
                let mut sum = projected[k];
                for later in k + 1..steps {
                    sum -= triangle[[later, k]] * y[later];
                }
                y[k] = sum.divided_by(triangle[[k, k]].real());
            }
        });
        exec.parallel_for("GMRES substitute", 0..1, substitute)?;

        let System { preconditioner, residual: z, correction, .. } = system;
        let y = self.first_pass.subview(..steps)?;
        let basis = self.basis.subview((..steps, ..))?;
        exec.fill(z, T::zero())?;
        multi_axpy(exec, T::one(), &y, &basis, z)?;
        preconditioner.apply(exec, z, correction)
    }
}
