//! A sparse matrix whose values change, as they do in each step of a simulation.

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

/// A sparse matrix with a fixed pattern, into whose values kernels add.
///
/// Solvers and preconditioners take it as they take a [`CsrMatrix`]. Assembling it again allocates
/// nothing and does not wait.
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
    /// It shares `values`, so it must never reach a user.
    pub(crate) csr: CsrMatrix<T, M>,
    values: View<T, 1, M>,
    /// An assembler has this empty View in place of the mode that it does not use.
    unused: View<T, 1, M>,
    /// Those of the pattern, or none.
    element_entries: ConstView<u32, 3, M>,
    /// A GPU does not wait for an atomic addition, as it does for the load of a plain one.
    is_on_gpu: bool,
    changes: Counter,
}

impl<T: Field, M: MemorySpace> AssembledMatrix<T, M> {
    /// A matrix of zeros, which shares the memory of `pattern`.
    ///
    /// # Errors
    ///
    /// [`Error::Granum`] if memory runs out.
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

    /// Where it has entries.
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

    /// Lets a kernel read and write the values by their places in the pattern, without atomics.
    pub fn values_mut(&mut self) -> SharedView<'_, T, 1, M> {
        self.change().shared()
    }

    /// Sets all values to zero.
    ///
    /// # Errors
    ///
    /// Those of [`ExecutionSpace::fill`].
    pub fn zero(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<(), Error> {
        Ok(exec.fill(self.change(), T::zero())?)
    }

    /// Lets a kernel add to entries by their rows and columns, atomically. The order of the
    /// additions, and with it the last bits of a sum, may change from run to run.
    pub fn assembler(&mut self) -> Assembler<'_, T, M> {
        self.changes.advance();
        Assembler::new(
            self.csr.pattern(),
            &self.element_entries,
            self.values.atomic(),
            self.unused.shared(),
        )
    }

    /// The same without atomics on a processor, for a kernel in which no two items add to one entry, such as that of
    /// a [`Color`]. If two do, an addition may be lost, and [`Checked`](granum::Checked) reports the race.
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

    /// `y = A x`, as [`CsrMatrix::spmv`] takes it.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] or [`Error::SameVector`].
    pub fn spmv(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
    ) -> Result<(), Error> {
        spmv(exec, &self.csr, x, y)
    }

    /// A matrix with a copy of the present values, which shares the pattern.
    ///
    /// # Errors
    ///
    /// [`Error::NonFiniteEntry`].
    pub fn to_csr(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<CsrMatrix<T, M>, Error> {
        CsrMatrix::from_pattern(exec, self.pattern(), &self.values)
    }

    /// The values, for an operation that writes them.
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
