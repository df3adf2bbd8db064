//! The Jacobi preconditioner.

use std::fmt;

use granum::prelude::*;

use crate::{Error, Field, Operator, Partition, Preconditioner, vector};

/// The Jacobi preconditioner, which divides a residual by the diagonal of the matrix.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{CsrMatrix, Jacobi};
///
/// let exec = Threads::new()?;
/// let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 1, 2], &[0, 1], &[2.0, 4.0])?;
/// assert_eq!(Jacobi::new(&exec, &matrix)?.inverse_diagonal().to_vec()?, [0.5, 0.25]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Jacobi<T, M> {
    inverse_diagonal: ConstView<T, 1, M>,
}

impl<T: Field, M: MemorySpace> Jacobi<T, M> {
    /// Inverts the diagonal of `matrix`.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] if the matrix is not square.
    /// - [`Error::NoDiagonal`] if the operator does not provide its diagonal.
    /// - [`Error::LengthMismatch`] if the operator's diagonal does not have one element for each
    ///   owned row.
    /// - [`Error::ZeroDiagonal`], on all ranks, if a diagonal entry is zero or is not stored.
    /// - [`Error::TinyDiagonal`], on all ranks, if the reciprocal of a diagonal entry is not
    ///   finite.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
    pub fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        matrix: &(impl Operator<T, E> + ?Sized),
    ) -> Result<Self, Error> {
        let inverse = invert(exec, &matrix.diagonal(exec)?, &matrix.partition())?;
        Ok(Self { inverse_diagonal: inverse.into() })
    }

    /// Returns the identity preconditioner, for solving without preconditioning. `rows` is the
    /// number of rows that this process owns.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if the diagonal cannot be allocated or filled.
    pub fn identity(exec: &impl ExecutionSpace<Memory = M>, rows: usize) -> Result<Self, Error> {
        let mut ones = exec.new_view("diagonal", rows)?;
        exec.fill(&mut ones, T::one())?;
        Ok(Self { inverse_diagonal: ones.into() })
    }

    /// The reciprocal of each diagonal entry.
    pub fn inverse_diagonal(&self) -> &ConstView<T, 1, M> {
        &self.inverse_diagonal
    }
}

fn invert<E: ExecutionSpace, T: Field>(
    exec: &E,
    diagonal: &View<T, 1, E::Memory>,
    partition: &Partition,
) -> Result<View<T, 1, E::Memory>, Error> {
    let own = partition.own_rows();
    let none = u64::MAX;
    vector::check_length("Jacobi", diagonal, own.len())?;
    let first = own.start;
    let mut inverse = exec.new_view("inverse diagonal", own.len())?;
    let invert = kernel!(|i| {
        let row = (first + i) as u64;
        let reciprocal = T::one().over(diagonal[i]);
        inverse[i] = reciprocal;
        let is_zero = diagonal[i].vanishes();
        (
            is_zero as u64,
            if is_zero { row } else { none },
            if reciprocal.has_finite_parts() { none } else { row },
        )
    });
    let (zeros, first_zero, first_tiny) =
        exec.parallel_reduce("invert diagonal", 0..own.len(), (Sum, Min, Min), invert)?;
    let count = partition.count(zeros)? as usize;
    if count > 0 {
        return Err(Error::ZeroDiagonal { row: partition.min(first_zero)? as usize, count });
    }
    match partition.min(first_tiny)? {
        u64::MAX => Ok(inverse),
        row => Err(Error::TinyDiagonal { row: row as usize }),
    }
}

impl<T: Field, E: ExecutionSpace> Preconditioner<T, E> for Jacobi<T, E::Memory> {
    fn rows(&self) -> usize {
        self.inverse_diagonal.len()
    }

    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        vector::multiply(exec, &self.inverse_diagonal, r, z)
    }

    fn as_diagonal(&self) -> Option<&ConstView<T, 1, E::Memory>> {
        Some(&self.inverse_diagonal)
    }

    fn is_recordable(&self) -> bool {
        true
    }
}

impl<T, M> Clone for Jacobi<T, M> {
    fn clone(&self) -> Self {
        Self { inverse_diagonal: self.inverse_diagonal.clone() }
    }
}

impl<T: Field, M: MemorySpace> fmt::Debug for Jacobi<T, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Jacobi").field(&self.inverse_diagonal).finish()
    }
}
