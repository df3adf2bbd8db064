//! The matrices whose entries this crate can read.

use granum::prelude::*;

use crate::assembled::Version;
use crate::share::Share;
use crate::{AssembledMatrix, CsrMatrix, Error, Field, Operator};

/// A [`CsrMatrix`] or an [`AssembledMatrix`]: a matrix that one process holds whole.
pub trait SparseMatrix<T: Field, M: MemorySpace>: sealed::Whole<T, M> {}

/// An [`Operator`] with stored entries, from which multigrid and the incomplete factorizations are
/// built: a [`CsrMatrix`], an [`AssembledMatrix`] or a `DistributedMatrix`.
pub trait SparseOperator<T: Field, E: ExecutionSpace>:
    Operator<T, E> + sealed::Stored<T, E>
{
}

pub(crate) mod sealed {
    use super::*;

    pub trait Whole<T: Field, M: MemorySpace> {
        /// Its values may change later, so a user must not get it.
        #[doc(hidden)]
        fn as_csr(&self, _: Internal) -> &CsrMatrix<T, M>;
    }

    pub trait Stored<T: Field, E: ExecutionSpace> {
        /// The entries whose rows and columns are both this process's, checked to be finite.
        #[doc(hidden)]
        fn diagonal_block(&self, exec: &E, _: Internal) -> Result<&CsrMatrix<T, E::Memory>, Error>;

        /// All entries of this process's rows, checked likewise.
        #[doc(hidden)]
        fn entries(&self, exec: &E, _: Internal) -> Result<Entries<T, E::Memory>, Error> {
            let share = Share::whole(self.diagonal_block(exec, Internal)?.clone());
            Ok(Entries { share, version: Version::default() })
        }
    }

    /// Generic code outside this crate can name the methods above, but cannot make this argument.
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
