//! Incomplete factorizations without fill: ILU(0) and IC(0).

mod elimination;
mod triangles;

use std::fmt;

use granum::prelude::*;

use self::elimination::{Factored, Pivots, factor};
use self::triangles::{Order, Triangles};
use crate::sparse::sealed::Internal;
use crate::{CsrMatrix, Error, Field, Partition, Preconditioner, SparseOperator};

/// The first shift that incomplete Cholesky tries after none. Each later one is twice the last.
const FIRST_SHIFT: f64 = 1.0 / 1024.0;

/// The incomplete LU factorization that keeps the matrix's pattern, ILU(0).
///
/// It suits matrices that are not symmetric, with BiCGStab or GMRES. It does not pivot. The
/// factorization and the triangular solves run the rows that do not depend on each other in
/// parallel. Each rank of a distributed matrix factors its own diagonal block, as in block Jacobi.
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
    /// [`Error::NotSquare`], [`Error::NonFiniteEntry`] or [`Error::ZeroPivot`], on all ranks alike.
    pub fn new(exec: &E, matrix: &(impl SparseOperator<T, E> + ?Sized)) -> Result<Self, Error> {
        let block = matrix.diagonal_block(exec, Internal)?;
        let order = Order::new(exec, block.pattern(), false)?;
        let triangles = lu(exec, &order, block, &matrix.partition())?;
        Ok(Self { order, triangles })
    }

    /// Factors new values of a matrix with the same pattern, and keeps the analysis of that pattern.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and [`Error::PatternMismatch`]. The old factors then stay.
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

/// The incomplete Cholesky factorization that keeps the matrix's pattern, IC(0), as `L D Lᴴ`.
///
/// It suits Hermitian positive definite matrices, with CG, and is parallel as [`Ilu`] is. Even such
/// a matrix may give a pivot that is not positive. The factorization then starts again with a
/// larger diagonal, by Manteuffel's [`shift`](Self::shift).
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
    /// [`Error::NotSquare`], [`Error::NonFiniteEntry`], [`Error::NotSymmetric`],
    /// [`Error::NotHermitian`] or [`Error::NotPositiveDefinite`], on all ranks alike.
    pub fn new(exec: &E, matrix: &(impl SparseOperator<T, E> + ?Sized)) -> Result<Self, Error> {
        let block = matrix.diagonal_block(exec, Internal)?;
        matrix.check_hermitian(exec)?;
        let order = Order::new(exec, block.pattern(), true)?;
        let (factored, shift) = cholesky(exec, &order, block, &matrix.partition())?;
        Ok(Self { triangles: Triangles::new(exec, &order, factored)?, order, shift })
    }

    /// Factors new values of a matrix with the same pattern, and keeps the analysis of that pattern.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and [`Error::PatternMismatch`]. The old factors then stay.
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

    /// The fraction by which the diagonal was enlarged. It is zero unless a pivot needed that.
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
    // No entry of a positive definite matrix exceeds the mean of its two diagonals. So a shift
    // beyond the longest row's length makes the diagonal dominant, and then all pivots are positive.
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
