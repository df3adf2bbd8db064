//! The interface between a solver and its matrix.

use granum::prelude::*;

use crate::{Error, Field, Partition, vector};

/// A square linear operator: a stored matrix, or matrix-free code that applies one.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{Error, Jacobi, Operator, Options, Solver};
///
/// /// The second-difference operator on this many points.
/// struct Rod(usize);
///
/// impl<E: ExecutionSpace> Operator<f64, E> for Rod {
///     fn rows(&self) -> usize {
///         self.0
///     }
///
///     fn apply(
///         &self,
///         exec: &E,
///         x: &ConstView<f64, 1, E::Memory>,
///         y: &mut View<f64, 1, E::Memory>,
///     ) -> Result<(), Error> {
///         Ok(exec.parallel_for("rod", 0..x.len(), kernel!(|i| {
///             let left = if i > 0 { x[i - 1] } else { 0.0 };
///             let right = if i + 1 < x.len() { x[i + 1] } else { 0.0 };
///             y[i] = 2.0 * x[i] - left - right;
///         }))?)
///     }
/// }
///
/// let exec = Threads::new()?;
/// let b = exec.view_from_slice("b", &[2.0; 3])?;
/// let mut x = exec.new_view("x", 3)?;
/// let mut cg = Solver::cg(&exec, Rod(3), Jacobi::identity(&exec, 3)?)?;
/// assert!(cg.solve(&b, &mut x, &Options::default())?.converged());
/// assert!((x.to_vec()?[1] - 4.0).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
pub trait Operator<T: Field, E: ExecutionSpace> {
    /// The number of rows that this process owns, which is the local length of the vectors.
    fn rows(&self) -> usize;

    /// Computes `y = A x`. The result must not depend on the previous contents of `y`.
    ///
    /// # Errors
    ///
    /// The library's matrices return the errors of [`CsrMatrix::spmv`](crate::CsrMatrix::spmv), and
    /// a distributed matrix also returns `Error::Mpi` if communication fails. Your own operator can
    /// wrap any error in [`Error::Other`].
    fn apply(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error>;

    /// Computes `y = A x`, and `dot = xᴴ y` over this process's rows only. Override this method to
    /// fuse both operations into one pass.
    ///
    /// # Errors
    ///
    /// By default, returns the errors of [`apply`](Self::apply) and [`vector::dot_into`].
    fn apply_dot(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
        dot: &mut View<T, 0, E::Memory>,
    ) -> Result<(), Error> {
        self.apply(exec, x, y)?;
        vector::dot_into(exec, x, y, dot)
    }

    /// Returns the partition that says which rows this process owns. By default, the process owns
    /// all rows.
    fn partition(&self) -> Partition {
        Partition::whole(self.rows())
    }

    /// Returns a new vector with the diagonal entries of this process's rows.
    ///
    /// # Errors
    ///
    /// By default, returns [`Error::NoDiagonal`]. The library's matrices return
    /// [`Error::NotSquare`] if they are rectangular, or [`Error::Granum`] if an allocation, a copy
    /// or a kernel fails.
    fn diagonal(&self, _exec: &E) -> Result<View<T, 1, E::Memory>, Error> {
        Err(Error::NoDiagonal)
    }

    /// Checks that the operator is square. A type that can be rectangular overrides this method.
    ///
    /// # Errors
    ///
    /// An implementation returns [`Error::NotSquare`] if the operator is rectangular. The default
    /// never fails.
    fn check_square(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Checks that the operator equals its conjugate transpose, to within rounding. By default, the
    /// operator is assumed to be Hermitian.
    ///
    /// # Errors
    ///
    /// The library's matrices return [`Error::NotSymmetric`] (real) or [`Error::NotHermitian`]
    /// (complex) if the check fails, and the errors of [`diagonal`](Self::diagonal). The default
    /// never fails.
    fn check_hermitian(&self, _exec: &E) -> Result<(), Error> {
        Ok(())
    }

    /// Whether `apply` can be [recorded](ExecutionSpace::record) once as a graph and then replayed.
    /// That requires that `apply` never waits for the device, and that its kernels capture the same
    /// values in every call. The default is `false`.
    fn is_recordable(&self) -> bool {
        false
    }
}

impl<T: Field, E: ExecutionSpace, A: Operator<T, E> + ?Sized> Operator<T, E> for &A {
    fn rows(&self) -> usize {
        A::rows(self)
    }

    fn apply(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        A::apply(self, exec, x, y)
    }

    fn apply_dot(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
        dot: &mut View<T, 0, E::Memory>,
    ) -> Result<(), Error> {
        A::apply_dot(self, exec, x, y, dot)
    }

    fn partition(&self) -> Partition {
        A::partition(self)
    }

    fn diagonal(&self, exec: &E) -> Result<View<T, 1, E::Memory>, Error> {
        A::diagonal(self, exec)
    }

    fn check_square(&self) -> Result<(), Error> {
        A::check_square(self)
    }

    fn check_hermitian(&self, exec: &E) -> Result<(), Error> {
        A::check_hermitian(self, exec)
    }

    fn is_recordable(&self) -> bool {
        A::is_recordable(self)
    }
}
