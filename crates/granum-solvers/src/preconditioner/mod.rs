//! Preconditioners: approximate inverses that reduce the number of iterations of a solver.

mod chebyshev;
mod incomplete;
mod jacobi;
mod multigrid;

use granum::prelude::*;

pub use self::chebyshev::Chebyshev;
pub use self::incomplete::{Ilu, IncompleteCholesky};
pub use self::jacobi::Jacobi;
pub use self::multigrid::{
    CoarsestSolve, LevelSize, Multigrid, MultigridOptions, rigid_body_modes,
};
use crate::{Error, Field};

/// A fixed linear operator `M` that approximates the inverse of a matrix. For CG, `M` must be
/// Hermitian.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{CsrMatrix, Jacobi, Preconditioner};
///
/// let exec = Threads::new()?;
/// let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 1, 2], &[0, 1], &[2.0, 4.0])?;
/// let r = exec.view_from_slice("r", &[2.0, 2.0])?;
/// let mut z = exec.new_view("z", 2)?;
/// Jacobi::new(&exec, &matrix)?.apply(&exec, &r, &mut z)?;
/// assert_eq!(z.to_vec()?, [1.0, 0.5]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub trait Preconditioner<T: Field, E: ExecutionSpace> {
    /// The number of rows that this process owns, which is the local length of the vectors.
    fn rows(&self) -> usize;

    /// Computes `z = M r`. The result must not depend on the previous contents of `z`.
    ///
    /// # Errors
    ///
    /// Your own preconditioner can wrap any error in [`Error::Other`]. The library's
    /// preconditioners return:
    ///
    /// - [`Error::LengthMismatch`] unless `r` and `z` have one element for each owned row.
    /// - [`Error::SameVector`] if `r` and `z` overlap, except for [`Jacobi`], which can work in
    ///   place.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    /// - `Error::Mpi` if communication fails.
    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error>;

    /// Returns the diagonal of `M`, if `M` is a diagonal matrix. CG then fuses the preconditioner
    /// into its own kernels.
    fn as_diagonal(&self) -> Option<&ConstView<T, 1, E::Memory>> {
        None
    }

    /// Whether `apply` can be recorded as a graph; see
    /// [`Operator::is_recordable`](crate::Operator::is_recordable). The default is `false`.
    fn is_recordable(&self) -> bool {
        false
    }
}

impl<T: Field, E: ExecutionSpace, P: Preconditioner<T, E> + ?Sized> Preconditioner<T, E> for &P {
    fn rows(&self) -> usize {
        P::rows(self)
    }

    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        P::apply(self, exec, r, z)
    }

    fn as_diagonal(&self) -> Option<&ConstView<T, 1, E::Memory>> {
        P::as_diagonal(self)
    }

    fn is_recordable(&self) -> bool {
        P::is_recordable(self)
    }
}
