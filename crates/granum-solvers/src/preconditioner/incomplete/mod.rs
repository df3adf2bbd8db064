//! Incomplete factorizations with zero fill-in: ILU(0) and IC(0).

mod elimination;
mod triangles;

use std::fmt;

use granum::prelude::*;

use self::elimination::{Factored, Pivots, factor};
use self::triangles::{Order, Triangles};
use crate::sparse::sealed::Internal;
use crate::{CsrMatrix, Error, Field, Partition, Preconditioner, SparseOperator};

/// The first nonzero diagonal shift that incomplete Cholesky tries. Each further attempt doubles
/// the shift.
const FIRST_SHIFT: f64 = 1.0 / 1024.0;

/// ILU(0): the incomplete LU factorization whose factors have the sparsity pattern of the matrix.
///
/// It suits nonsymmetric matrices, with BiCGStab or GMRES. It does not pivot. The factorization and
/// the triangular solves use level scheduling, which processes independent rows in parallel. With a
/// distributed matrix, each rank factors its own diagonal block, which makes this a block Jacobi
/// preconditioner.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{CsrMatrix, Ilu, Options, Solver};
///
/// let exec = Threads::new()?;
/// let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 2, 4], &[0, 1, 0, 1], &[2.0, 1.0, 4.0, 3.0])?;
/// let b = exec.view_from_slice("b", &[3.0, 7.0])?;
/// let mut x = exec.new_view("x", 2)?;
/// let mut gmres = Solver::gmres(&exec, &matrix, Ilu::new(&exec, &matrix)?, 30)?;
/// assert_eq!(gmres.solve(&b, &mut x, &Options::default())?.iterations, 1);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Ilu<T, E: ExecutionSpace> {
    order: Order<E>,
    triangles: Triangles<T, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> Ilu<T, E> {
    /// Factors a copy of the matrix's values.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] if the matrix is not square.
    /// - [`Error::NonFiniteEntry`] if an assembled matrix has an infinite or NaN value.
    /// - [`Error::ZeroPivot`], on all ranks, if a pivot is not stored, is zero to within rounding,
    ///   or is not finite.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
    pub fn new(exec: &E, matrix: &(impl SparseOperator<T, E> + ?Sized)) -> Result<Self, Error> {
        let block = matrix.diagonal_block(exec, Internal)?;
        let order = Order::new(exec, block.pattern(), false)?;
        let triangles = lu(exec, &order, block, &matrix.partition())?;
        Ok(Self { order, triangles })
    }

    /// Factors a matrix that has new values and the same pattern. The dependency analysis of the
    /// pattern is reused.
    ///
    /// # Errors
    ///
    /// Returns [`Error::PatternMismatch`] if the pattern has changed, and otherwise the same errors
    /// as [`new`](Self::new). After an error, the preconditioner keeps its old factors.
    pub fn update(
        &mut self,
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
    ) -> Result<(), Error> {
        let block = self.order.block_of(exec, matrix)?;
        self.triangles = lu(exec, &self.order, block, &matrix.partition())?;
        Ok(())
    }
}

fn lu<E: ExecutionSpace, T: Field>(
    exec: &E,
    order: &Order<E>,
    block: &CsrMatrix<T, E::Memory>,
    partition: &Partition,
) -> Result<Triangles<T, E::Memory>, Error> {
    let factored = factor(exec, order, block, Pivots::Any, 0.0)?;
    match factored.first_failure(exec, partition)? {
        Some(row) => Err(Error::ZeroPivot { row }),
        None => Triangles::new(exec, order, factored),
    }
}

/// IC(0): the incomplete Cholesky factorization `L D Lᴴ` whose factors have the sparsity pattern of
/// the matrix.
///
/// It suits Hermitian positive definite matrices, with CG, and is parallelized in the same way as
/// [`Ilu`]. Even a positive definite matrix can produce a pivot that is not positive. The
/// factorization then restarts with a larger diagonal, which is Manteuffel's
/// [`shift`](Self::shift).
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{IncompleteCholesky, Options, Solver, poisson};
///
/// let exec = Threads::new()?;
/// let matrix = poisson(&exec, 4)?;
/// let b = exec.view_from_slice("b", &[1.0; 64])?;
/// let mut x = exec.new_view("x", 64)?;
/// let cholesky = IncompleteCholesky::new(&exec, &matrix)?;
/// assert_eq!(cholesky.shift(), 0.0);
/// assert!(Solver::cg(&exec, &matrix, cholesky)?.solve(&b, &mut x, &Options::default())?.converged());
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct IncompleteCholesky<T, E: ExecutionSpace> {
    order: Order<E>,
    triangles: Triangles<T, E::Memory>,
    shift: f64,
}

impl<T: Field, E: ExecutionSpace> IncompleteCholesky<T, E> {
    /// Factors a copy of the matrix's values.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] if the matrix is not square.
    /// - [`Error::NonFiniteEntry`] if an assembled matrix has an infinite or NaN value.
    /// - [`Error::NotSymmetric`] or [`Error::NotHermitian`], on all ranks, if the matrix differs
    ///   from its conjugate transpose by more than rounding.
    /// - [`Error::NotPositiveDefinite`], on all ranks, if a pivot is not positive even with a shift
    ///   that suffices for any positive definite matrix.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
    pub fn new(exec: &E, matrix: &(impl SparseOperator<T, E> + ?Sized)) -> Result<Self, Error> {
        let block = matrix.diagonal_block(exec, Internal)?;
        matrix.check_hermitian(exec)?;
        let order = Order::new(exec, block.pattern(), true)?;
        let (factored, shift) = cholesky(exec, &order, block, &matrix.partition())?;
        Ok(Self { triangles: Triangles::new(exec, &order, factored)?, order, shift })
    }

    /// Factors a matrix that has new values and the same pattern. The dependency analysis of the
    /// pattern is reused.
    ///
    /// # Errors
    ///
    /// Returns [`Error::PatternMismatch`] if the pattern has changed, and otherwise the same errors
    /// as [`new`](Self::new). After an error, the preconditioner keeps its old factors.
    pub fn update(
        &mut self,
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
    ) -> Result<(), Error> {
        let block = self.order.block_of(exec, matrix)?;
        matrix.check_hermitian(exec)?;
        let (factored, shift) = cholesky(exec, &self.order, block, &matrix.partition())?;
        self.triangles = Triangles::new(exec, &self.order, factored)?;
        self.shift = shift;
        Ok(())
    }

    /// The fraction by which the diagonal was enlarged. It is zero if all pivots were positive
    /// without a shift.
    pub fn shift(&self) -> f64 {
        self.shift
    }
}

fn cholesky<E: ExecutionSpace, T: Field>(
    exec: &E,
    order: &Order<E>,
    block: &CsrMatrix<T, E::Memory>,
    partition: &Partition,
) -> Result<(Factored<T, E::Memory>, f64), Error> {
    // In a positive definite matrix, no entry exceeds the geometric mean of the diagonal entries of
    // its row and its column. A shift greater than the length of the longest row therefore makes
    // the matrix diagonally dominant after scaling to a unit diagonal, and all pivots are then
    // positive.
    let indices = block.pattern().indices();
    let longest =
        exec.parallel_reduce("longest row", 0..block.rows(), Max, kernel!(|i| indices.length(i)))?;
    let enough = partition.max(longest.into())?;
    let mut shift = 0.0;
    loop {
        let factored = factor(exec, order, block, Pivots::Positive, shift)?;
        match factored.first_failure(exec, partition)? {
            None => return Ok((factored, shift)),
            Some(row) if shift > enough => return Err(Error::NotPositiveDefinite { row }),
            Some(_) => shift = FIRST_SHIFT.max(2.0 * shift),
        }
    }
}

macro_rules! preconditioner {
    ($factorization:ident) => {
        impl<T: Field, E: ExecutionSpace> Preconditioner<T, E> for $factorization<T, E> {
            fn rows(&self) -> usize {
                self.order.rows()
            }

            fn apply(
                &self,
                exec: &E,
                r: &ConstView<T, 1, E::Memory>,
                z: &mut View<T, 1, E::Memory>,
            ) -> Result<(), Error> {
                triangles::solve(exec, &self.order, &self.triangles, r, z)
            }
        }

        impl<T, E: ExecutionSpace> fmt::Debug for $factorization<T, E> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = formatter.debug_struct(stringify!($factorization));
                fields.field("rows", &self.order.rows()).finish_non_exhaustive()
            }
        }
    };
}

preconditioner!(Ilu);
preconditioner!(IncompleteCholesky);
