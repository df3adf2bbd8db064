//! The LU factorisation with partial pivoting.
//!
//! To swap two rows, the code loops over all candidate rows and selects, instead of indexing with
//! the pivot. After unrolling, no index then depends on the data, so a device can keep the matrix
//! in registers.

use space_core::{Plain, Value, device};

use crate::{Matrix, RealField, Vector};

/// The LU factorisation `P A = L U` of a square matrix, as returned by [`Matrix::lu`].
///
/// Factorise once to solve for several right-hand sides:
///
/// ```
/// # use granum_math::{Matrix, Vector};
/// let lu = Matrix([[0.0, 2.0], [4.0, 1.0]]).lu().expect("not singular");
/// assert_eq!(lu.solve(Vector([4.0, 6.0])), Vector([1.0, 2.0]));
/// assert_eq!(lu.solve(Vector([2.0, 1.0])), Vector([0.0, 1.0]));
/// assert_eq!(lu.determinant(), -8.0);
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct Lu<T, const N: usize> {
    /// `L` below the diagonal, and `U` on and above it.
    factors: [[T; N]; N],
    /// Step `k` of the elimination swapped row `k` with row `pivots[k]`.
    pivots: [u32; N],
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Matrix<T, N, N> {
    /// Computes the LU factorisation with partial pivoting.
    ///
    /// Returns `None` if a pivot is zero or not finite. A matrix that is singular only to within
    /// rounding error is still factorised.
    pub fn lu(self) -> Option<Lu<T, N>> {
        let lu = eliminate(self);
        (0..N).all(|k| lu.factors[k][k] != T::ZERO && lu.factors[k][k].is_finite()).then_some(lu)
    }

    /// Solves `A x = b` for `x`, where `A` is `self`. Returns `None` if [`lu`](Self::lu) does.
    pub fn solve(self, b: Vector<T, N>) -> Option<Vector<T, N>> {
        self.lu().map(|lu| lu.solve(b))
    }
}

/// Gaussian elimination with partial pivoting. A column without a nonzero pivot is skipped.
#[device(crate = space_core)]
pub(crate) fn eliminate<T: RealField, const N: usize>(matrix: Matrix<T, N, N>) -> Lu<T, N> {
    let mut a = matrix.0;
    let mut pivots = [0u32; N];
    for k in 0..N {
        let mut pivot = k as u32;
        let mut largest = a[k][k].abs();
        for i in k + 1..N {
            if a[i][k].abs() > largest {
                largest = a[i][k].abs();
                pivot = i as u32;
            }
        }
        pivots[k] = pivot;
        exchange(&mut a, k, pivot);
        for i in k + 1..N {
            let factor = if largest == T::ZERO { T::ZERO } else { a[i][k] / a[k][k] };
            a[i][k] = factor;
            for j in k + 1..N {
                a[i][j] -= factor * a[k][j];
            }
        }
    }
    Lu { factors: a, pivots }
}

/// Swaps row `k` with row `pivot`, without using `pivot` as an index.
#[device(crate = space_core)]
fn exchange<T: Plain, const N: usize>(rows: &mut [T; N], k: usize, pivot: u32) {
    for i in k + 1..N {
        let upper = rows[k];
        let lower = rows[i];
        let is_pivot = i as u32 == pivot;
        rows[k] = if is_pivot { lower } else { upper };
        rows[i] = if is_pivot { upper } else { lower };
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Lu<T, N> {
    /// Solves `A x = b` for `x`.
    pub fn solve(self, b: Vector<T, N>) -> Vector<T, N> {
        let mut x = b.0;
        for k in 0..N {
            exchange(&mut x, k, self.pivots[k]);
        }
        for i in 0..N {
            for j in 0..i {
                x[i] -= self.factors[i][j] * x[j];
            }
        }
        for i in (0..N).rev() {
            for j in i + 1..N {
                x[i] -= self.factors[i][j] * x[j];
            }
            x[i] /= self.factors[i][i];
        }
        Vector(x)
    }

    /// Solves `A X = B` for `X`, one column at a time.
    pub fn solve_matrix<const C: usize>(self, b: Matrix<T, N, C>) -> Matrix<T, N, C> {
        let mut columns = b.transpose().0;
        for column in columns.iter_mut() {
            *column = self.solve(Vector(*column)).0;
        }
        Matrix(columns).transpose()
    }

    /// Returns the inverse of `A`.
    pub fn inverse(self) -> Matrix<T, N, N> {
        self.solve_matrix(Matrix::<T, N, N>::identity())
    }

    /// Returns the determinant of `A`.
    pub fn determinant(self) -> T {
        let mut product = T::ONE;
        for k in 0..N {
            let pivot = self.factors[k][k];
            product *= if self.pivots[k] == k as u32 { pivot } else { -pivot };
        }
        product
    }
}
