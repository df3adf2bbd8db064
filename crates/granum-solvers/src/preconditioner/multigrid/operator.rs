//! SpMV with a rank's local part of a matrix, including the update of the ghost entries.

use granum::prelude::*;
use granum::{Body, Kernel, RunsOn};

use crate::csr::Row;
use crate::share::{Extension, Share};
use crate::{Error, Field};

/// A rank's local part of a matrix, with the buffers and the communication plan that its SpMV
/// needs.
pub(super) struct Applied<T, E: ExecutionSpace> {
    pub(super) share: Share<T, E::Memory>,
    extension: Extension<T, E>,
}

impl<T: Field, E: ExecutionSpace> Applied<T, E> {
    pub(super) fn new(exec: &E, share: Share<T, E::Memory>) -> Result<Self, Error> {
        Ok(Self { extension: Extension::new(exec, &share.columns)?, share })
    }

    /// Computes `y = A x`.
    pub(super) fn apply(
        &mut self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        self.share.matrix.spmv(exec, self.extension.extend(exec, x)?, y)
    }

    /// Computes `y = y + factor A x`.
    pub(super) fn add(
        &mut self,
        exec: &E,
        factor: T::Real,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        let add = kernel!(|(_, sum, old): Row<T>| old + sum.times(factor));
        self.apply_then(exec, "spmv and add", x, y, add)
    }

    /// Computes `A x` with a fused epilogue; see
    /// [`CsrMatrix::spmv_then`](crate::CsrMatrix::spmv_then).
    pub(super) fn apply_then(
        &mut self,
        exec: &E,
        label: &str,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
        finish: Kernel<Row<T>, T, impl Body<Row<T>, T> + RunsOn<E> + Copy>,
    ) -> Result<(), Error> {
        self.share.matrix.spmv_then(exec, label, self.extension.extend(exec, x)?, y, finish)
    }
}
