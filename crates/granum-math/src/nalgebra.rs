//! Conversions to and from nalgebra's fixed-size vectors and matrices. They work on the host only.

use nalgebra::{SMatrix, SVector, Scalar};

use crate::{Matrix, Vector};

impl<T: Scalar + Copy, const N: usize> From<SVector<T, N>> for Vector<T, N> {
    fn from(vector: SVector<T, N>) -> Self {
        Self(vector.into())
    }
}

impl<T: Scalar + Copy, const N: usize> From<Vector<T, N>> for SVector<T, N> {
    fn from(vector: Vector<T, N>) -> Self {
        vector.0.into()
    }
}

impl<T: Scalar + Copy, const R: usize, const C: usize> From<SMatrix<T, R, C>> for Matrix<T, R, C> {
    fn from(matrix: SMatrix<T, R, C>) -> Self {
        // nalgebra converts a matrix to an array of columns, so the transpose yields the rows.
        Self(matrix.transpose().into())
    }
}

impl<T: Scalar + Copy, const R: usize, const C: usize> From<Matrix<T, R, C>> for SMatrix<T, R, C> {
    fn from(matrix: Matrix<T, R, C>) -> Self {
        Self::from_fn(|i, j| matrix.0[i][j])
    }
}
