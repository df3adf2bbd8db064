//! The Krylov solvers: their argument checks, restarts and stopping criteria.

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

/// After a breakdown, the method restarts if it has reduced the residual below this fraction of its
/// value at the previous start.
const WORTH_RESUMING: f64 = 0.99;
/// The most rows on each rank for which `cg` uses the single-reduction variant. Up to this size, a
/// second all-reduce costs more than updating two more vectors.
const MOST_ROWS_FOR_ONE_SUM: usize = 1 << 13;

/// An iterative solver for `A x = b`. It keeps its work vectors, so it can be reused for any number
/// of right-hand sides.
///
/// A solver takes its matrix and its preconditioner either by value or by reference. If the matrix
/// is distributed, all ranks must make the same calls, each with its own rows, and all ranks get
/// the same [`Outcome`].
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{CsrMatrix, Jacobi, Options, Solver, Status};
///
/// // The matrix [[2, 1], [0, 4]].
/// let exec = Threads::new()?;
/// let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 2, 3], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
/// let b = exec.view_from_slice("b", &[4.0, 8.0])?;
/// let mut x = exec.new_view::<f64, 1>("x", 2)?;
///
/// let mut options = Options::default();
/// options.tolerance = 1e-12;
/// let mut gmres = Solver::gmres(&exec, &matrix, Jacobi::new(&exec, &matrix)?, 30)?;
/// assert_eq!(gmres.solve(&b, &mut x, &options)?.status, Status::Converged);
/// assert!((x.to_vec()?[1] - 2.0).abs() < 1e-10);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Solver<'a, T: Field, E: ExecutionSpace> {
    exec: E,
    iterations: Iterations<'a, T, E>,
}

impl<'a, T: Field, E: ExecutionSpace> Solver<'a, T, E> {
    /// Creates a conjugate gradient (CG) solver, for a symmetric or Hermitian positive definite
    /// matrix. The solver stores four vectors. An indefinite matrix is not rejected, and the solve
    /// may still converge.
    ///
    /// If the matrix is distributed with an average of at most 8,192 rows on each rank, this
    /// function returns [`single_reduction_cg`](Self::single_reduction_cg).
    ///
    /// # Errors
    ///
    /// - [`Error::NotSymmetric`] or [`Error::NotHermitian`] if the matrix differs from its
    ///   conjugate transpose by more than rounding.
    /// - [`Error::NotSquare`] if the matrix is not square.
    /// - [`Error::InvalidParameter`] if the preconditioner and the matrix have different numbers of
    ///   rows.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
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

    /// Creates a CG solver in the variant of Chronopoulos and Gear, which needs one all-reduce in
    /// each iteration instead of two.
    ///
    /// The solver stores six vectors. It is faster when the ranks spend more time waiting for each
    /// other than computing.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`cg`](Self::cg).
    pub fn single_reduction_cg(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Self, Error> {
        matrix.check_hermitian(exec)?;
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        Ok(Self::new(exec, Box::new(SingleReduction::new(exec, system.rows())?), system))
    }

    /// Creates a right-preconditioned BiCGStab solver, for any square matrix. The solver stores
    /// seven vectors, and applies the matrix twice in each iteration.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] if the matrix is not square.
    /// - [`Error::InvalidParameter`] if the preconditioner and the matrix have different numbers of
    ///   rows.
    /// - [`Error::Granum`] if the work vectors cannot be allocated.
    pub fn bicgstab(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Self, Error> {
        let system = System::new(exec, Box::new(matrix), Box::new(preconditioner))?;
        Ok(Self::new(exec, Box::new(bicgstab::BiCgStab::new(exec, system.rows())?), system))
    }

    /// Creates a right-preconditioned GMRES solver, for any square matrix. The solver restarts
    /// after every `restart` iterations, and stores `restart + 3` vectors.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidParameter`] if `restart` is zero, and otherwise the same errors as
    /// [`bicgstab`](Self::bicgstab).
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

    /// Solves `A x = b`. On entry, `x` holds the initial guess.
    ///
    /// A failure to converge is not an error. It is reported in the [`Outcome`].
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidTolerance`] unless the tolerance is positive and finite.
    /// - [`Error::LengthMismatch`] unless `b` and `x` have one element for each owned row.
    /// - [`Error::SameVector`] if `b` and `x` overlap.
    /// - Any error from [`Operator::apply`] or [`Preconditioner::apply`].
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
    ///
    /// After any of the first three errors, `x` is unchanged.
    pub fn solve(
        &mut self,
        b: &ConstView<T, 1, E::Memory>,
        x: &mut View<T, 1, E::Memory>,
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.solve_with_progress(b, x, options, |_| ())
    }

    /// Like [`solve`](Self::solve), but also calls `progress` once for each iteration.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`solve`](Self::solve).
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

        // The recursively updated residual drifts from the true residual, so only a recomputed
        // residual can end the solve.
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

            // The method solves for the residual divided by `unit`, which keeps its dot products
            // from overflowing or underflowing.
            let unit = power_of_two_near(residual).max(T::Real::MIN_POSITIVE.cast());
            // An estimate below the rounding error of the initial residual is meaningless, so the
            // method stops there and restarts.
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
                // The residual of CG or BiCGStab is not monotonic, so an iterate with a larger
                // residual can still be useful.
                let may_rise = failure.is_none() && !self.iterations.minimises_residual();
                let limit = if may_rise { f64::INFINITY } else { first.max(residual) };
                let is_sound;
                (residual, is_sound) =
                    self.correct(b, x, unit.cast(), iterations - before, limit)?;
                failure = failure.or((!is_sound).then_some(Status::Breakdown));
            }
        }
    }

    /// Adds the correction from `steps` steps to `x`, unless that would raise the residual norm
    /// above `limit`. In that case, GMRES retries with fewer steps.
    ///
    /// Returns the residual norm, and a flag that is false if a correction was rejected for
    /// exceeding `limit` by more than about 1%.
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

/// Rounds `value` down to a power of two. Scaling by a power of two causes no rounding error.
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
