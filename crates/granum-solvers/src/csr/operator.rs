//! Implements [`Operator`] for the matrices that are not distributed.

use std::sync::atomic::Ordering::Relaxed;

use granum::prelude::*;

use super::entries::{diagonal, first_asymmetry, refuse_asymmetry};
use crate::sparse::sealed::{Internal, Whole};
use crate::{AssembledMatrix, CsrMatrix, Error, Field, Operator};

macro_rules! operator {
    ($matrix:ident, may_change: $may_change:literal) => {
        impl<T: Field, E: ExecutionSpace> Operator<T, E> for $matrix<T, E::Memory> {
            fn rows(&self) -> usize {
                self.rows()
            }

            fn apply(
                &self,
                exec: &E,
                x: &ConstView<T, 1, E::Memory>,
                y: &mut View<T, 1, E::Memory>,
            ) -> Result<(), Error> {
                self.as_csr(Internal).spmv(exec, x, y)
            }

            fn apply_dot(
                &self,
                exec: &E,
                x: &ConstView<T, 1, E::Memory>,
                y: &mut View<T, 1, E::Memory>,
                dot: &mut View<T, 0, E::Memory>,
            ) -> Result<(), Error> {
                self.as_csr(Internal).spmv_dot(exec, x, y, dot)
            }

            fn diagonal(&self, exec: &E) -> Result<View<T, 1, E::Memory>, Error> {
                diagonal(exec, self.as_csr(Internal))
            }

            fn check_square(&self) -> Result<(), Error> {
                self.pattern().check_square()
            }

            fn check_hermitian(&self, exec: &E) -> Result<(), Error> {
                let matrix = self.as_csr(Internal);
                if !matrix.is_hermitian.load(Relaxed) {
                    let diagonal = diagonal(exec, matrix)?;
                    refuse_asymmetry::<T>(first_asymmetry(exec, matrix, &diagonal, 0)?)?;
                    matrix.is_hermitian.store(!$may_change, Relaxed);
                }
                Ok(())
            }

            fn is_recordable(&self) -> bool {
                true
            }
        }
    };
}

operator!(CsrMatrix, may_change: false);
operator!(AssembledMatrix, may_change: true);
