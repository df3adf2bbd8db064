//! A sparse matrix with a fixed pattern and changing values, as a simulation reassembles it in each
//! step.

mod assembler;
mod coloring;
mod dirichlet;
mod version;

use std::fmt;

use granum::SharedView;
use granum::prelude::*;

pub use self::assembler::{Assembler, AssemblerInKernel};
pub use self::coloring::{Color, ColorInKernel, Coloring};
pub use self::dirichlet::Dirichlet;
use self::version::Counter;
pub(crate) use self::version::Version;
use crate::{CsrMatrix, Error, Field, SparsityPattern};

/// A sparse matrix with a fixed pattern, whose values are assembled by kernels.
///
/// Solvers and preconditioners accept it wherever they accept a [`CsrMatrix`]. Reassembly allocates
/// nothing and does not wait for the device.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{AssembledMatrix, SparsityPattern};
///
/// let exec = Threads::new()?;
/// let springs = exec.view_from_slice("springs", &[0, 1, 1, 2])?.reshape([2, 2])?;
/// let pattern = SparsityPattern::from_elements(&exec, 3, &springs, 1)?;
/// let mut matrix = AssembledMatrix::new(&exec, &pattern)?;
/// for k in [1.0, 5.0] {
///     matrix.zero(&exec)?;
///     let sums = matrix.assembler();
///     exec.parallel_for("springs", 0..2, kernel!(|e| {
///         sums.sum_element_into([springs[[e, 0]], springs[[e, 1]]], [[k, -k], [-k, k]]);
///     }))?;
///     assert_eq!(matrix.values().to_vec()?, [k, -k, -k, 2.0 * k, -k, -k, k]);
/// }
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct AssembledMatrix<T, M> {
    /// The same matrix as a `CsrMatrix`. It aliases `values`, and a user expects a `CsrMatrix` to
    /// be immutable, so it must never be exposed.
    pub(crate) csr: CsrMatrix<T, M>,
    values: View<T, 1, M>,
    /// An empty View, which an assembler captures in the access mode that it does not use.
    unused: View<T, 1, M>,
    /// The pattern's table of element entries, or an empty View if the pattern was not built from
    /// elements.
    element_entries: ConstView<u32, 3, M>,
    /// A GPU always uses atomic additions. It does not wait for an atomic addition to complete,
    /// whereas a plain addition must wait for its load.
    is_on_gpu: bool,
    changes: Counter,
}

impl<T: Field, M: MemorySpace> AssembledMatrix<T, M> {
    /// Creates a matrix of zeros, which shares the index arrays of `pattern`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if memory runs out.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        pattern: &SparsityPattern<M>,
    ) -> Result<Self, Error> {
        let values = exec.new_view("values", pattern.entry_count())?;
        let csr = CsrMatrix::from_parts(pattern.clone(), values.clone());
        let element_entries = match &pattern.element_entries {
            Some(entries) => entries.clone(),
            None => exec.new_view("entries of elements", [0; 3])?.into(),
        };
        let unused = exec.new_view("unused", 0)?;
        Ok(Self {
            csr,
            values,
            unused,
            element_entries,
            is_on_gpu: is_gpu(exec),
            changes: Counter::default(),
        })
    }

    /// The sparsity pattern.
    pub fn pattern(&self) -> &SparsityPattern<M> {
        self.csr.pattern()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.csr.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.csr.columns()
    }

    /// The value of each entry of the pattern.
    pub fn values(&self) -> &ConstView<T, 1, M> {
        &self.values
    }

    /// Returns the values in shared mode, so that a kernel can read and write them without atomics.
    /// They are indexed in the order of the pattern's entries.
    pub fn values_mut(&mut self) -> SharedView<'_, T, 1, M> {
        self.change().shared()
    }

    /// Sets all values to zero.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if [`ExecutionSpace::fill`] fails.
    pub fn zero(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<(), Error> {
        Ok(exec.fill(self.change(), T::zero())?)
    }

    /// Returns an assembler with which a kernel adds atomically to entries, given their rows and
    /// columns.
    ///
    /// The order of the additions may change from run to run, and so may the last bits of each sum.
    pub fn assembler(&mut self) -> Assembler<'_, T, M> {
        self.changes.advance();
        Assembler::new(
            self.csr.pattern(),
            &self.element_entries,
            self.values.atomic(),
            self.unused.shared(),
        )
    }

    /// Returns an assembler that does not use atomics on a CPU. On a GPU it is the same as
    /// [`assembler`](Self::assembler).
    ///
    /// Use it in a kernel in which no two work items add to the same entry, such as a launch over
    /// one [`Color`]. If two items do, an addition may be lost, and [`Checked`](granum::Checked)
    /// reports the race.
    pub fn exclusive_assembler(&mut self) -> Assembler<'_, T, M> {
        if self.is_on_gpu {
            return self.assembler();
        }
        self.changes.advance();
        Assembler::new(
            self.csr.pattern(),
            &self.element_entries,
            self.unused.atomic(),
            self.values.shared(),
        )
    }

    /// Computes `y = A x`, in the same way as [`CsrMatrix::spmv`].
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`CsrMatrix::spmv`].
    pub fn spmv(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
    ) -> Result<(), Error> {
        spmv(exec, &self.csr, x, y)
    }

    /// Returns a [`CsrMatrix`] that has a copy of the current values and shares the pattern.
    ///
    /// # Errors
    ///
    /// - [`Error::NonFiniteEntry`] if a value is infinite or NaN.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn to_csr(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<CsrMatrix<T, M>, Error> {
        CsrMatrix::from_pattern(exec, self.pattern(), &self.values)
    }

    /// Records that the values are about to change, and returns them for writing.
    pub(crate) fn change(&mut self) -> &mut View<T, 1, M> {
        self.changes.advance();
        &mut self.values
    }

    pub(crate) fn version(&self) -> Version {
        self.changes.version()
    }
}

fn is_gpu<E: ExecutionSpace>(exec: &E) -> bool {
    exec.device().lanes > 1 && E::BACKEND != <granum::Checked as ExecutionSpace>::BACKEND
}

fn spmv<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
    x: &ConstView<T, 1, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    matrix.spmv(exec, x, y)
}

impl<T: Field, M: MemorySpace> fmt::Debug for AssembledMatrix<T, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("AssembledMatrix").field(self.pattern()).finish()
    }
}
