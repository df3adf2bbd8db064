//! The Cholesky factorisation.

use space_core::{Value, device};

use crate::{Matrix, RealField, Vector};

/// The Cholesky factorisation `A = L Lᵀ` of a symmetric positive definite matrix, as returned by
/// [`Matrix::cholesky`].
///
/// ```
/// # use granum_math::{Matrix, Vector};
/// let factors = Matrix([[4.0, 2.0], [2.0, 5.0]]).cholesky().expect("positive definite");
/// assert_eq!(factors.lower(), Matrix([[2.0, 0.0], [1.0, 2.0]]));
/// assert_eq!(factors.solve(Vector([8.0, 12.0])), Vector([1.0, 2.0]));
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct Cholesky<T, const N: usize> {
    lower: [[T; N]; N],
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Matrix<T, N, N> {
    /// Computes the Cholesky factorisation of a symmetric matrix. Only the lower triangle of `self`
    /// is read.
    ///
    /// Returns `None` unless the symmetric matrix is finite and positive definite.
    pub fn cholesky(self) -> Option<Cholesky<T, N>> {
        let mut lower = [[T::ZERO; N]; N];
        let mut is_definite = true;
        for i in 0..N {
            for j in 0..i + 1 {
                let rest = (0..j).fold(self.0[i][j], |rest, k| rest - lower[i][k] * lower[j][k]);
                if i == j {
                    is_definite &= rest > T::ZERO && rest.is_finite();
                    lower[i][j] = if is_definite { rest.sqrt() } else { T::ONE };
                } else {
                    lower[i][j] = rest / lower[j][j];
                }
            }
        }
        is_definite.then_some(Cholesky { lower })
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Cholesky<T, N> {
    /// Returns the lower triangular factor `L`.
    pub fn lower(self) -> Matrix<T, N, N> {
        Matrix(self.lower)
    }

    /// Solves `A x = b` for `x`, by forward and back substitution.
    pub fn solve(self, b: Vector<T, N>) -> Vector<T, N> {
        let mut x = b.0;
        for i in 0..N {
            x[i] = (0..i).fold(x[i], |rest, j| rest - self.lower[i][j] * x[j]) / self.lower[i][i];
        }
        for i in (0..N).rev() {
            x[i] =
                (i + 1..N).fold(x[i], |rest, j| rest - self.lower[j][i] * x[j]) / self.lower[i][i];
        }
        Vector(x)
    }

    /// Returns the determinant of `A`.
    pub fn determinant(self) -> T {
        (0..N).map(|k| self.lower[k][k] * self.lower[k][k]).product()
    }
}
