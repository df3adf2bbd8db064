//! The eigenvalues and eigenvectors of a symmetric matrix, by the cyclic Jacobi method.
//!
//! Unlike the closed-form solution for 3 x 3 matrices, the Jacobi method stays accurate when
//! eigenvalues are close, and its eigenvectors are orthonormal even when eigenvalues are equal.

use space_core::{Value, device};

use crate::{Matrix, RealField, Vector};

/// The limit on the number of Jacobi sweeps. The method converges quadratically, so only a matrix
/// that is not finite reaches the limit.
const MOST_SWEEPS: u32 = 32;

/// The eigendecomposition `A = V diag(λ) Vᵀ` of a symmetric matrix, as returned by
/// [`Matrix::symmetric_eigen`].
///
/// ```
/// # use granum_math::Matrix;
/// let a = Matrix([[2.0, 1.0], [1.0, 2.0]]);
/// let eigen = a.symmetric_eigen();
/// assert_eq!(eigen.values.0, [1.0, 3.0]);
///
/// let v = eigen.vectors.column(1);
/// assert!((a * v - v * 3.0).norm() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct SymmetricEigen<T, const N: usize> {
    /// The eigenvalues, in ascending order.
    pub values: Vector<T, N>,
    /// The orthonormal eigenvectors. Column `k` belongs to `values[k]`.
    pub vectors: Matrix<T, N, N>,
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Matrix<T, N, N> {
    /// Returns the eigenvalues of a symmetric matrix, in ascending order. Only the lower triangle
    /// of `self` is read.
    pub fn symmetric_eigenvalues(self) -> Vector<T, N> {
        self.symmetric_eigen().values
    }

    /// Returns the eigenvalues and eigenvectors of a symmetric matrix. Only the lower triangle of
    /// `self` is read.
    ///
    /// The error of each eigenvalue is a small multiple of `T::EPSILON` times the norm of the
    /// matrix. If an element is NaN, some of the results are NaN.
    pub fn symmetric_eigen(self) -> SymmetricEigen<T, N> {
        let mut a = Self::from_fn(|i, j| self.0[i.max(j)][i.min(j)]).0;
        // The rows of `v` become the eigenvectors.
        let mut v = Self::identity().0;
        for _ in 0..MOST_SWEEPS {
            // One more sweep follows convergence, so that the derivatives of dual numbers converge
            // too.
            let is_last = is_diagonal(a);
            for p in 0..N {
                for q in p + 1..N {
                    rotate(&mut a, &mut v, p, q);
                }
            }
            if is_last {
                break;
            }
        }
        let mut values = Matrix(a).diagonal().0;
        for p in 0..N {
            for q in p + 1..N {
                if values[q] < values[p] {
                    values.swap(p, q);
                    v.swap(p, q);
                }
            }
        }
        SymmetricEigen { values: Vector(values), vectors: Matrix(v).transpose() }
    }
}

/// Whether every off-diagonal element is within the rounding error of the largest diagonal element.
#[device(crate = space_core)]
fn is_diagonal<T: RealField, const N: usize>(a: [[T; N]; N]) -> bool {
    let mut on = T::ZERO;
    let mut off = T::ZERO;
    for i in 0..N {
        on = on.max(a[i][i].abs());
        off = (0..i).fold(off, |off, j| off.max(a[i][j].abs()));
    }
    off <= T::EPSILON * on
}

/// Applies the Jacobi rotation, of at most 45 degrees, that makes `a[p][q]` zero, and accumulates
/// it in `v`.
#[device(crate = space_core)]
fn rotate<T: RealField, const N: usize>(
    a: &mut [[T; N]; N],
    v: &mut [[T; N]; N],
    p: usize,
    q: usize,
) {
    let half = T::from_f64(0.5);
    let coupling = a[p][q];
    let gap = a[q][q] * half - a[p][p] * half;
    let radius = gap.hypot(coupling);
    let tangent = match radius == T::ZERO {
        true => T::ZERO,
        false => coupling / (gap + if gap < T::ZERO { -radius } else { radius }),
    };
    let cosine = (T::ONE + tangent * tangent).sqrt().recip();
    let sine = tangent * cosine;
    a[p][p] -= tangent * coupling;
    a[q][q] += tangent * coupling;
    a[p][q] = T::ZERO;
    a[q][p] = T::ZERO;
    let turned = |x: T, y: T| (cosine * x - sine * y, sine * x + cosine * y);
    for k in 0..N {
        if k != p && k != q {
            let (x, y) = turned(a[p][k], a[q][k]);
            a[p][k] = x;
            a[k][p] = x;
            a[q][k] = y;
            a[k][q] = y;
        }
        let (x, y) = turned(v[p][k], v[q][k]);
        v[p][k] = x;
        v[q][k] = y;
    }
}
