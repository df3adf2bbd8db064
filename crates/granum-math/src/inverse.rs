//! The determinant and the inverse of a matrix, by cofactor expansion up to 3 x 3 and by Gaussian
//! elimination for larger sizes.

use space_core::device;

use crate::lu::eliminate;
use crate::{Matrix, RealField};

/// The largest size for which cofactors take fewer operations than elimination.
const BY_COFACTORS: usize = 3;

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Matrix<T, N, N> {
    /// Returns the determinant.
    pub fn determinant(self) -> T {
        if N == 0 || N > BY_COFACTORS {
            let determinant = eliminate(self).determinant();
            // Elimination skips a column whose values are all zero, and so loses the derivatives in
            // that column.
            let is_lost = T::HAS_DERIVATIVES && determinant == T::ZERO;
            return if is_lost { without_division(self) } else { determinant };
        }
        (0..N).map(|j| self.0[0][j] * cofactor(self, 0, j)).sum()
    }

    /// Returns the inverse, or `None` if it cannot be computed.
    ///
    /// Up to 3 x 3, the result is `None` if the determinant or its reciprocal is not finite. That
    /// happens for a singular matrix, and also if products of the elements overflow or underflow.
    /// For larger sizes, the result is `None` if [`lu`](Self::lu) returns `None`.
    pub fn inverse(self) -> Option<Self> {
        if N > BY_COFACTORS {
            return self.lu().map(|lu| lu.inverse());
        }
        let determinant = self.determinant();
        let scale = determinant.recip();
        let inverse = Self::from_fn(|i, j| cofactor(self, j, i) * scale);
        (determinant.is_finite() & scale.is_finite()).then_some(inverse)
    }
}

/// Returns the cofactor (the signed minor) of element `(i, j)`. `N` must be 1, 2 or 3.
#[device(crate = space_core)]
fn cofactor<T: RealField, const N: usize>(matrix: Matrix<T, N, N>, i: usize, j: usize) -> T {
    let at = |down: usize, across: usize| matrix.0[(i + down) % N][(j + across) % N];
    match N {
        1 => T::ONE,
        2 if i == j => at(1, 1),
        2 => -at(1, 1),
        _ => at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1),
    }
}

/// Computes the determinant by Bird's division-free algorithm. It takes on the order of `N⁴`
/// operations, but evaluates a polynomial in the elements, and so preserves their derivatives.
#[device(crate = space_core)]
fn without_division<T: RealField, const N: usize>(matrix: Matrix<T, N, N>) -> T {
    let mut x = matrix;
    for _ in 1..N {
        let mut upper = Matrix::<T, N, N>::from_fn(|i, j| if i < j { x.0[i][j] } else { T::ZERO });
        for i in (1..N).rev() {
            upper.0[i - 1][i - 1] = upper.0[i][i] - x.0[i][i];
        }
        x = upper * matrix;
    }
    if N % 2 == 1 { x.0[0][0] } else { -x.0[0][0] }
}
