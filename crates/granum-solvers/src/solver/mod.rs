//! The iterative solvers: their checks, and when they stop.

mod bicgstab;
mod cg;
mod gmres;
mod iterations;
mod log;
mod options;
mod outcome;
mod recurrence;
mod single_reduction;

use std::fmt;

use granum::prelude::*;

use self::iterations::Iterations;
pub use self::options::Options;
pub use self::outcome::{Outcome, Progress, Status};
use self::recurrence::{Recurrence, System};
use self::single_reduction::SingleReduction;
use crate::vector::{check_distinct, check_length};
use crate::{Error, Field, Operator, Preconditioner};

/// After a breakdown the method starts anew if it had brought the residual below this fraction.
const WORTH_RESUMING: f64 = 0.99;
/// Up to this many rows a rank, a second sum over the ranks costs CG more than two more vectors do.
const MOST_ROWS_FOR_ONE_SUM: usize = 1 << 13;

/// An iterative method for `A x = b`, with its work vectors, for any number of right-hand sides.
///
/// It takes the matrix and the preconditioner, or references to them. If the matrix is distributed,
/// all ranks make the same calls, each with its own rows, and get the same [`Outcome`].
///
/// Each constructor gives [`Error::NotSquare`], or [`Error::InvalidParameter`] if the
/// preconditioner is of another size.
pub struct Solver<'a, T: Field, E: ExecutionSpace> {
    exec: E,
    iterations: Iterations<'a, T, E>,
}

impl<'a, T: Field, E: ExecutionSpace> Solver<'a, T, E> {
    /// Conjugate gradients, for a symmetric or Hermitian positive definite matrix. It holds four
    /// vectors. An indefinite matrix is not refused, and may converge.
    ///
    /// If ranks share the matrix and have at most 8,192 rows each on average, this is
    /// [`single_reduction_cg`](Self::single_reduction_cg).
    ///
    /// # Errors
    ///
    /// [`Error::NotSymmetric`] or [`Error::NotHermitian`], if by more than rounding.
    pub fn cg(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Self, Error> {
        let partition = matrix.partition();
        if partition.is_shared() && partition.mean_rows() <= MOST_ROWS_FOR_ONE_SUM {
            return Self::single_reduction_cg(exec, matrix, preconditioner);
        }
        matrix.check_hermitian(exec)?;
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        Ok(Self::new(exec, Box::new(cg::Cg::new(exec, system.rows())?), system))
    }

    /// Conjugate gradients with one all-reduce an iteration, where the usual form has two. It
    /// holds six vectors, and pays where ranks wait for each other longer than they compute.
    ///
    /// # Errors
    ///
    /// As for [`cg`](Self::cg).
    pub fn single_reduction_cg(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Self, Error> {
        matrix.check_hermitian(exec)?;
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        Ok(Self::new(exec, Box::new(SingleReduction::new(exec, system.rows())?), system))
    }

    /// BiCGStab, for any square matrix, with the preconditioner on the right. It holds seven
    /// vectors, and an iteration applies the matrix twice.
    pub fn bicgstab(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Self, Error> {
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        Ok(Self::new(exec, Box::new(bicgstab::BiCgStab::new(exec, system.rows())?), system))
    }

    /// GMRES, for any square matrix, with the preconditioner on the right. It starts anew after
    /// `restart` iterations, and holds `restart + 3` vectors.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidParameter`] if `restart` is zero.
    pub fn gmres(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
        restart: usize,
    ) -> Result<Self, Error> {
        if restart == 0 {
            return Err(Error::parameter("the restart length", "at least 1", restart));
        }
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        let restart = restart.min(system.partition.total_rows());
        Ok(Self::new(exec, Box::new(gmres::Gmres::new(exec, system.rows(), restart)?), system))
    }

    fn new(exec: &E, recurrence: Box<dyn Recurrence<T, E>>, system: System<'a, T, E>) -> Self {
        Self { exec: exec.clone(), iterations: Iterations::new(recurrence, system) }
    }

    /// Solves for `x`, which holds the first guess. Not converging is an [`Outcome`], not an error.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`], [`Error::InvalidTolerance`] or [`Error::SameVector`], which
    /// leave `x` as it was.
    pub fn solve(
        &mut self,
        b: &ConstView<T, 1, E::Memory>,
        x: &mut View<T, 1, E::Memory>,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.solve_with_progress(b, x, options, |_| ())
    }

    /// Like [`solve`](Self::solve), and calls `progress` once for each iteration.
    pub fn solve_with_progress(
        &mut self,
        b: &ConstView<T, 1, E::Memory>,
        x: &mut View<T, 1, E::Memory>,
        options: &Options,
        mut progress: impl FnMut(Progress),
    ) -> Result<Outcome, Error> {
        let exec = &self.exec;
        let system = &self.iterations.system;
        options.validate()?;
        check_length("a solve", b, system.rows())?;
        check_length("a solve", x, system.rows())?;
        check_distinct("a solve", b, x)?;
        let end = |status, iterations, relative_residual| {
            Ok(Outcome { status, iterations, relative_residual })
        };

        let b_norm: f64 = system.partition.norm(exec, b)?.cast();
        if !b_norm.is_finite() {
            return end(Status::NotFinite, 0, f64::NAN);
        }
        if b_norm == 0.0 {
            exec.fill(x, T::zero())?;
            return end(Status::ZeroRightHandSide, 0, 0.0);
        }

        // A recurrence drifts from the true residual, so only a recomputed one ends the solve.
        let first = self.iterations.system.measure(&self.exec, b, Some(x))?;
        let mut residual = first;
        let mut previous = f64::INFINITY;
        let mut iterations = 0;
        let mut failure = None;
        loop {
            let relative_residual = residual / b_norm;
            let has_fallen = residual < WORTH_RESUMING * previous;
            let verdict = match failure {
                _ if relative_residual <= options.tolerance => Some(Status::Converged),
                _ if !residual.is_finite() => Some(Status::NotFinite),
                Some(Status::Breakdown) if !has_fallen && residual > first => {
                    Some(Status::ResidualGrew)
                }
                Some(status) if status != Status::Breakdown || !has_fallen => Some(status),
                _ if iterations < options.max_iterations => None,
                _ if residual > first => Some(Status::ResidualGrew),
                _ => Some(Status::IterationLimit),
            };
            if let Some(status) = verdict {
                return end(status, iterations, relative_residual);
            }

            // The recurrence counts in this unit, which keeps its dot products within range.
            let unit = power_of_two_near(residual).max(T::Real::MIN_POSITIVE.cast());
            // An estimate that has fallen below the rounding error of its start says nothing.
            let floor = residual / unit * T::Real::EPSILON.cast::<f64>();
            let target = (options.tolerance * (b_norm / unit)).max(floor);
            let allowed = options.max_iterations - iterations;
            let before = iterations;
            self.iterations.system.begin(&self.exec, unit.cast())?;
            failure = self.iterations.run(&self.exec, target.cast(), allowed, &mut |estimate| {
                iterations += 1;
                progress(Progress { iterations, relative_residual: estimate * (unit / b_norm) });
            })?;
            previous = residual;
            if failure != Some(Status::NotFinite) {
                // The residual of CG or BiCGStab may rise on its way, and the iterate still be of use.
                let may_rise = failure.is_none() && !self.iterations.minimises_residual();
                let limit = if may_rise { f64::INFINITY } else { first.max(residual) };
                let is_sound;
                (residual, is_sound) =
                    self.correct(b, x, unit.cast(), iterations - before, limit)?;
                failure = failure.or((!is_sound).then_some(Status::Breakdown));
            }
        }
    }

    /// Adds the correction of `steps` steps to `x`, unless that would take the residual above `limit`.
    /// GMRES then tries fewer steps. Gives the residual, and whether none was refused for more than rounding.
    fn correct(
        &mut self,
        b: &ConstView<T, 1, E::Memory>,
        x: &mut View<T, 1, E::Memory>,
        unit: T::Real,
        mut steps: usize,
        limit: f64,
    ) -> Result<(f64, bool), Error> {
        let exec = &self.exec;
        let mut is_sound = true;
        let mut dropped = 1;
        while steps > 0 {
            self.iterations.finish(exec, steps)?;
            let system = &mut self.iterations.system;
            let trial = &mut system.correction;
            exec.parallel_for(
                "correct",
                0..x.len(),
                kernel!(|i| trial[i] = x[i] + trial[i].times(unit)),
            )?;
            let residual = system.measure(exec, b, None)?;
            if residual <= limit || !residual.is_finite() {
                exec.deep_copy(x, &system.correction)?;
                return Ok((residual, is_sound));
            }
            is_sound &= WORTH_RESUMING * residual <= limit;
            steps = if self.iterations.minimises_residual() {
                steps.saturating_sub(dropped)
            } else {
                0
            };
            dropped *= 2;
        }
        Ok((self.iterations.system.measure(exec, b, Some(x))?, is_sound))
    }
}

/// Scaling by a power of two rounds nothing.
fn power_of_two_near(value: f64) -> f64 {
    let exponent_bits = f64::INFINITY.to_bits();
    f64::from_bits(value.to_bits() & exponent_bits)
}

impl<T: Field, E: ExecutionSpace> fmt::Debug for Solver<'_, T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partition = &self.iterations.system.partition;
        formatter.debug_struct("Solver").field("partition", partition).finish_non_exhaustive()
    }
}
