//! Sealed traits for the matrix types whose stored entries this crate can read.

use granum::prelude::*;

use crate::assembled::Version;
use crate::share::Share;
use crate::{AssembledMatrix, CsrMatrix, Error, Field, Operator};

/// A matrix that is stored entirely in one process: a [`CsrMatrix`] or an [`AssembledMatrix`].
pub trait SparseMatrix<T: Field, M: MemorySpace>: sealed::Whole<T, M> {}

/// An [`Operator`] with stored entries: a [`CsrMatrix`], an [`AssembledMatrix`] or a
/// `DistributedMatrix`. Multigrid and the incomplete factorizations are built from such an
/// operator.
pub trait SparseOperator<T: Field, E: ExecutionSpace>:
    Operator<T, E> + sealed::Stored<T, E>
{
}

pub(crate) mod sealed {
    use super::*;

    pub trait Whole<T: Field, M: MemorySpace> {
        /// Returns the matrix as a `CsrMatrix`. Its values may change later, so it must not be
        /// exposed to users.
        #[doc(hidden)]
        fn as_csr(&self, _: Internal) -> &CsrMatrix<T, M>;
    }

    pub trait Stored<T: Field, E: ExecutionSpace> {
        /// Returns the entries whose rows and columns this process both owns, after checking that
        /// they are finite.
        #[doc(hidden)]
        fn diagonal_block(&self, exec: &E, _: Internal) -> Result<&CsrMatrix<T, E::Memory>, Error>;

        /// Returns all entries of this process's owned rows, after checking that they are finite.
        #[doc(hidden)]
        fn entries(&self, exec: &E, _: Internal) -> Result<Entries<T, E::Memory>, Error> {
            let share = Share::whole(self.diagonal_block(exec, Internal)?.clone());
            Ok(Entries { share, version: Version::default() })
        }
    }

    /// A token that keeps the methods above private. Generic code outside this crate can name those
    /// methods, but cannot construct this argument.
    pub struct Internal;

    pub struct Entries<T, M> {
        pub(crate) share: Share<T, M>,
        pub(crate) version: Version,
    }
}

use self::sealed::{Entries, Internal, Stored, Whole};

impl<T: Field, M: MemorySpace> SparseMatrix<T, M> for CsrMatrix<T, M> {}
impl<T: Field, M: MemorySpace> SparseMatrix<T, M> for AssembledMatrix<T, M> {}
impl<T: Field, E: ExecutionSpace> SparseOperator<T, E> for CsrMatrix<T, E::Memory> {}
impl<T: Field, E: ExecutionSpace> SparseOperator<T, E> for AssembledMatrix<T, E::Memory> {}

impl<T: Field, M: MemorySpace> Whole<T, M> for CsrMatrix<T, M> {
    fn as_csr(&self, _: Internal) -> &Self {
        self
    }
}

impl<T: Field, M: MemorySpace> Whole<T, M> for AssembledMatrix<T, M> {
    fn as_csr(&self, _: Internal) -> &CsrMatrix<T, M> {
        &self.csr
    }
}

impl<T: Field, E: ExecutionSpace> Stored<T, E> for CsrMatrix<T, E::Memory> {
    fn diagonal_block(&self, _: &E, _: Internal) -> Result<&Self, Error> {
        self.check_square()?;
        Ok(self)
    }
}

impl<T: Field, E: ExecutionSpace> Stored<T, E> for AssembledMatrix<T, E::Memory> {
    fn diagonal_block(&self, exec: &E, _: Internal) -> Result<&CsrMatrix<T, E::Memory>, Error> {
        self.csr.check_square()?;
        self.csr.check_finite(exec)?;
        Ok(&self.csr)
    }

    fn entries(&self, exec: &E, _: Internal) -> Result<Entries<T, E::Memory>, Error> {
        let share = Share::whole(self.diagonal_block(exec, Internal)?.clone());
        Ok(Entries { share, version: self.version() })
    }
}
