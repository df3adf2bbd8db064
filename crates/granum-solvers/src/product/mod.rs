//! Sparse matrix-matrix multiplication (SpGEMM), including the Galerkin triple product.

mod plan;
mod rows;
mod sort;
mod table;

use std::fmt;

use granum::prelude::*;

pub(crate) use self::plan::{Counted, Plan};
pub(crate) use self::rows::Factors;
use crate::csr::transpose::transposed_values;
use crate::sparse::sealed::Internal;
use crate::{AssembledMatrix, CsrMatrix, Error, Field, SparseMatrix, SparsityPattern};

/// A reusable plan for the product `A B` or the Galerkin product `Pᴴ A P` of matrices with given
/// sparsity patterns.
///
/// The constructors run the symbolic phase, which finds the pattern of the result.
/// [`compute`](Self::compute) runs the numeric phase, which fills in the values and can be
/// repeated. An entry whose terms cancel stays in the pattern. The values are summed without
/// atomics, so on a given device they are bitwise reproducible.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{AssembledMatrix, CsrMatrix, SparseProduct};
///
/// let exec = Threads::new()?;
/// let a = CsrMatrix::new(&exec, [2, 2], &[0, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0])?;
/// let square = SparseProduct::new(&exec, a.pattern(), a.pattern())?;
/// let mut c = AssembledMatrix::new(&exec, square.pattern())?;
/// square.compute(&exec, &a, &a, &mut c)?;
/// assert_eq!(c.values().to_vec()?, [1.0, 8.0, 9.0]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct SparseProduct<M> {
    operands: [SparsityPattern<M>; 2],
    /// The pattern of `Pᴴ`, in a Galerkin product.
    restriction: Option<SparsityPattern<M>>,
    plan: Plan<M>,
    pattern: SparsityPattern<M>,
}

impl<M: MemorySpace> SparseProduct<M> {
    /// Runs the symbolic phase of `A B`.
    ///
    /// # Errors
    ///
    /// - [`Error::ShapeMismatch`] unless `a` has as many columns as `b` has rows.
    /// - [`Error::TooManyEntries`] if the product has more than [`u32::MAX`] entries.
    /// - [`Error::InvalidParameter`] if a row of the product needs a hash table of more than 2³¹
    ///   slots.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        a: &SparsityPattern<M>,
        b: &SparsityPattern<M>,
    ) -> Result<Self, Error> {
        check_shapes(a, b)?;
        Self::analysed(exec, None, [a, b])
    }

    /// Runs the symbolic phase of `Pᴴ A P`. The intermediate products `A P` and `Pᴴ A` are never
    /// stored.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NotSquare`] if `a` is not square, and otherwise the same errors as
    /// [`new`](Self::new).
    pub fn galerkin(
        exec: &impl ExecutionSpace<Memory = M>,
        a: &SparsityPattern<M>,
        p: &SparsityPattern<M>,
    ) -> Result<Self, Error> {
        a.check_square()?;
        check_shapes(a, p)?;
        Self::analysed(exec, Some(p.transpose(exec)?), [a, p])
    }

    fn analysed(
        exec: &impl ExecutionSpace<Memory = M>,
        restriction: Option<SparsityPattern<M>>,
        operands: [&SparsityPattern<M>; 2],
    ) -> Result<Self, Error> {
        let all: Vec<_> =
            restriction.iter().chain(operands).map(SparsityPattern::indices).collect();
        let factors = Factors::symbolic(exec, &all, operands[1].columns())?;
        let plan = Plan::count(exec, &factors)?.plan;
        let pattern = plan.pattern(exec, &factors)?;
        Ok(Self { operands: operands.map(Clone::clone), restriction, plan, pattern })
    }

    /// The pattern of the result.
    pub fn pattern(&self) -> &SparsityPattern<M> {
        &self.pattern
    }

    /// Runs the numeric phase, which sets `result` to `A B`. In a Galerkin product, `b` is `P`, and
    /// `result` is set to `Pᴴ A P`.
    ///
    /// The method does not wait for the device if the three matrices have clones of the patterns
    /// that this product stores. Other patterns must be compared on the device, which waits.
    ///
    /// # Errors
    ///
    /// - [`Error::PatternMismatch`] if `a`, `b` or `result` has a different pattern from the
    ///   symbolic phase. `result` is then unchanged.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn compute<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        a: &impl SparseMatrix<T, M>,
        b: &impl SparseMatrix<T, M>,
        result: &mut AssembledMatrix<T, M>,
    ) -> Result<(), Error> {
        let a = a.as_csr(Internal);
        let b = b.as_csr(Internal);
        self.operands[0].check_same(exec, "the first factor of a product", a.pattern())?;
        self.operands[1].check_same(exec, "the second factor of a product", b.pattern())?;
        self.pattern.check_same(exec, "the result of a product", result.pattern())?;
        let factors = match &self.restriction {
            Some(pattern) => Factors::new(&[&transposed_values(exec, b, pattern, 0, true)?, a, b]),
            None => Factors::new(&[a, b]),
        };
        Ok(self.plan.values(exec, &factors, &self.pattern, result.change())?)
    }
}

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Returns the product of this matrix with `other`. For repeated products with the same
    /// patterns, use a [`SparseProduct`].
    ///
    /// # Errors
    ///
    /// Returns [`Error::NonFiniteEntry`] if an entry of the product is infinite or NaN, and
    /// otherwise the same errors as [`SparseProduct::new`].
    pub fn multiply(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        other: &impl SparseMatrix<T, M>,
    ) -> Result<Self, Error> {
        check_shapes(self.pattern(), other.as_csr(Internal).pattern())?;
        checked_product(exec, &[self, other.as_csr(Internal)])
    }

    /// Returns the Galerkin product `Pᴴ A P`, where `A` is this matrix.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NotSquare`] if this matrix is not square, and otherwise the same errors as
    /// [`multiply`](Self::multiply).
    pub fn galerkin(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        p: &impl SparseMatrix<T, M>,
    ) -> Result<Self, Error> {
        let p = p.as_csr(Internal);
        self.check_square()?;
        check_shapes(self.pattern(), p.pattern())?;
        checked_product(exec, &[&p.adjoint(exec)?, self, p])
    }
}

fn checked_product<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrices: &[&CsrMatrix<T, E::Memory>],
) -> Result<CsrMatrix<T, E::Memory>, Error> {
    let factors = Factors::new(matrices);
    let Counted { plan, stash } = Plan::count(exec, &factors)?;
    let product = plan.matrix(exec, &factors, stash)?;
    product.check_finite(exec)?;
    Ok(product)
}

fn check_shapes<M: MemorySpace>(
    left: &SparsityPattern<M>,
    right: &SparsityPattern<M>,
) -> Result<(), Error> {
    if left.columns() == right.rows() {
        return Ok(());
    }
    let [left, right] = [left, right].map(|pattern| [pattern.rows(), pattern.columns()]);
    Err(Error::ShapeMismatch { left, right })
}

impl<M: MemorySpace> fmt::Debug for SparseProduct<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SparseProduct")
            .field("pattern", &self.pattern)
            .finish_non_exhaustive()
    }
}
