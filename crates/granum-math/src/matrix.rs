//! Small dense matrices whose size is fixed at compile time.

use std::ops::{Index, IndexMut};

use space_core::{Arithmetic, Plain, Value, device};

use crate::{One, RealField, Vector, Zero};

/// A matrix of `R` rows and `C` columns, stored as an array of rows. It can be the element of a
/// View.
///
/// The element in row `i` and column `j` is `a[[i, j]]` or `a[(i, j)]`.
///
/// ```
/// # use granum_math::{Matrix, Vector};
/// let a = Matrix([[4.0, 2.0], [2.0, 5.0]]);
/// let b = Vector([8.0, 12.0]);
/// let x = a.solve(b).expect("not singular");
/// assert_eq!(x, Vector([1.0, 2.0]));
/// assert_eq!(a * x, b);
/// assert_eq!(a.determinant(), 16.0);
/// ```
#[device(crate = space_core)]
#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[granum(crate = space_core)]
#[repr(transparent)]
pub struct Matrix<T, const R: usize, const C: usize>(pub [[T; C]; R]);

// SAFETY: `Zeroable` requires that all-zero bytes are a valid value. The struct is a transparent
// wrapper of `[[T; C]; R]`, and `T` is `Zeroable`.
unsafe impl<T: bytemuck::Zeroable, const R: usize, const C: usize> bytemuck::Zeroable
    for Matrix<T, R, C>
{
}
// SAFETY: `Pod` requires a defined layout without padding, in which every bit pattern is valid. The
// struct is a transparent wrapper of `[[T; C]; R]`, and an array of `Pod` values is `Pod`.
unsafe impl<T: bytemuck::Pod, const R: usize, const C: usize> bytemuck::Pod for Matrix<T, R, C> {}

impl<T: Zero, const R: usize, const C: usize> Zero for Matrix<T, R, C> {
    const ZERO: Self = Self([[T::ZERO; C]; R]);
}

impl<T: Zero + One, const N: usize> One for Matrix<T, N, N> {
    const ONE: Self = {
        let mut rows = [[T::ZERO; N]; N];
        let mut k = 0;
        while k < N {
            rows[k][k] = T::ONE;
            k += 1;
        }
        Self(rows)
    };
}

#[device(crate = space_core)]
impl<T: Plain, const R: usize, const C: usize> Matrix<T, R, C> {
    /// Creates the matrix whose element in row `i` and column `j` is `element(i, j)`.
    pub fn from_fn(mut element: impl FnMut(usize, usize) -> T) -> Self {
        Self(std::array::from_fn(|i| std::array::from_fn(|j| element(i, j))))
    }

    /// Creates a matrix from its rows.
    pub fn from_rows(rows: [Vector<T, C>; R]) -> Self {
        Self::from_fn(|i, j| rows[i].0[j])
    }

    /// Creates a matrix from its columns.
    pub fn from_columns(columns: [Vector<T, R>; C]) -> Self {
        Self::from_fn(|i, j| columns[j].0[i])
    }

    /// Returns a copy of row `i`.
    pub fn row(self, i: usize) -> Vector<T, C> {
        Vector(self.0[i])
    }

    /// Returns a copy of column `j`.
    pub fn column(self, j: usize) -> Vector<T, R> {
        Vector::from_fn(|i| self.0[i][j])
    }

    /// The transpose.
    pub fn transpose(self) -> Matrix<T, C, R> {
        Matrix::from_fn(|i, j| self.0[j][i])
    }

    /// Applies a function to each element.
    pub fn map<U: Plain>(self, mut function: impl FnMut(T) -> U) -> Matrix<U, R, C> {
        Matrix::from_fn(|i, j| function(self.0[i][j]))
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic + Zero, const R: usize, const C: usize> Matrix<T, R, C> {
    /// The matrix of zeros.
    pub fn zeros() -> Self {
        Self::ZERO
    }

    /// The sum of the products of corresponding elements: the Frobenius inner product, or double
    /// contraction `A : B`.
    pub fn dot(self, other: Self) -> T {
        (0..R).map(|i| self.row(i).dot(other.row(i))).sum()
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic + Zero + One, const N: usize> Matrix<T, N, N> {
    /// The identity matrix.
    pub fn identity() -> Self {
        Self::from_diagonal(Vector([T::ONE; N]))
    }

    /// Creates the diagonal matrix that has `diagonal` on its diagonal.
    pub fn from_diagonal(diagonal: Vector<T, N>) -> Self {
        Self::from_fn(|i, j| if i == j { diagonal.0[i] } else { T::ZERO })
    }

    /// Returns the diagonal elements.
    pub fn diagonal(self) -> Vector<T, N> {
        Vector::from_fn(|k| self.0[k][k])
    }

    /// The sum of the diagonal elements.
    pub fn trace(self) -> T {
        self.diagonal().0.iter().sum()
    }
}

#[device(crate = space_core)]
impl<T: RealField, const R: usize, const C: usize> Matrix<T, R, C> {
    /// The Frobenius norm.
    pub fn norm(self) -> T {
        self.dot(self).sqrt()
    }
}

#[device(crate = space_core)]
impl<T: Zero, const R: usize, const C: usize> Default for Matrix<T, R, C> {
    fn default() -> Self {
        Self::ZERO
    }
}

#[device(crate = space_core)]
impl<T: Plain, const R: usize, const C: usize> From<[[T; C]; R]> for Matrix<T, R, C> {
    fn from(rows: [[T; C]; R]) -> Self {
        Self(rows)
    }
}

#[device(crate = space_core)]
impl<T: Plain, const R: usize, const C: usize> From<Matrix<T, R, C>> for [[T; C]; R] {
    fn from(matrix: Matrix<T, R, C>) -> Self {
        matrix.0
    }
}

macro_rules! indices {
    ($($pattern:tt: $ty:ty => $i:ident $j:ident;)*) => {$(
        #[device(crate = space_core)]
        impl<T: Plain, const R: usize, const C: usize> Index<$ty> for Matrix<T, R, C> {
            type Output = T;

            fn index(&self, $pattern: $ty) -> &T {
                &self.0[$i][$j]
            }
        }

        #[device(crate = space_core)]
        impl<T: Plain, const R: usize, const C: usize> IndexMut<$ty> for Matrix<T, R, C> {
            fn index_mut(&mut self, $pattern: $ty) -> &mut T {
                &mut self.0[$i][$j]
            }
        }
    )*};
}

indices! {
    [i, j]: [usize; 2] => i j;
    (i, j): (usize, usize) => i j;
}
