//! Approximate inverses, with which a solver takes fewer iterations.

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

/// A fixed linear map `M` that is near the inverse of a matrix. For CG it must be Hermitian.
pub trait Preconditioner<T: Field, E: ExecutionSpace> {
    /// The length of its vectors in this process.
    fn rows(&self) -> usize;

    /// `z = M r`. What `z` held must not matter.
    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error>;

    /// The diagonal of `M`, if it has no other entries. CG then applies it inside its own kernels.
    fn as_diagonal(&self) -> Option<&ConstView<T, 1, E::Memory>> {
        None
    }

    /// As [`Operator::is_recordable`](crate::Operator::is_recordable).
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
